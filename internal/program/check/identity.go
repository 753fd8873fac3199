package check

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// An identity is what decides what a process can see. Its system call filter is no part of it, since the kernel
// hands that only to a debugger.
type identity struct {
	procDir    string
	args, env  []string
	credential syscall.Credential
	// bounding and ambient are sets of capabilities. They and the user decide those that a program starts with.
	bounding, ambient uint64
}

func readIdentity(procDir string) (*identity, error) {
	var errs []error
	read := func(name string) string {
		content, err := os.ReadFile(procDir + "/" + name)
		errs = append(errs, err)
		return string(content)
	}
	list := func(name string) []string {
		if content := read(name); content != "" {
			return strings.Split(strings.TrimSuffix(content, "\x00"), "\x00")
		}
		return nil
	}
	number := func(text string, base int) uint64 {
		n, err := strconv.ParseUint(text, base, 64)
		errs = append(errs, err)
		return n
	}

	id := &identity{procDir: procDir, args: list("cmdline"), env: list("environ")}
	status := map[string]string{}
	for line := range strings.Lines(read("status")) {
		key, value, _ := strings.Cut(line, ":")
		status[key] = strings.TrimSpace(value)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	uid, _, _ := strings.Cut(status["Uid"], "\t")
	gid, _, _ := strings.Cut(status["Gid"], "\t")
	id.credential = syscall.Credential{Uid: uint32(number(uid, 10)), Gid: uint32(number(gid, 10))}
	for group := range strings.FieldsSeq(status["Groups"]) {
		id.credential.Groups = append(id.credential.Groups, uint32(number(group, 10)))
	}
	id.bounding, id.ambient = number(status["CapBnd"], 16), number(status["CapAmb"], 16)
	return id, errors.Join(errs...)
}

func (id *identity) String() string {
	return fmt.Sprintf("uid %d, groups %v and the flags %s", id.credential.Uid, id.credential.Groups, strings.Join(id.args[1:], " "))
}

// run runs cmd with this identity, and returns what cmd.Run does.
func (id *identity) run(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &id.credential, Setsid: true}
	for capability := range uintptr(unix.CAP_LAST_CAP + 1) {
		if id.ambient&(1<<capability) != 0 {
			cmd.SysProcAttr.AmbientCaps = append(cmd.SysProcAttr.AmbientCaps, capability)
		}
	}
	done := make(chan error)
	go func() {
		// A child takes after the thread that starts it. This one stays locked, so it ends with the goroutine.
		runtime.LockOSThread()
		if err := errors.Join(id.enterNamespaces(), id.limitCapabilities()); err != nil {
			done <- err
			return
		}
		done <- cmd.Run()
	}()
	return <-done
}

func (id *identity) enterNamespaces() error {
	// Threads that share a root directory cannot change their mount namespace.
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	// The mount namespace is last, since it changes what /proc is.
	for _, name := range []string{"cgroup", "ipc", "net", "uts", "mnt"} {
		namespace, err := os.Open(id.procDir + "/ns/" + name)
		if err != nil {
			return err
		}
		if err := errors.Join(unix.Setns(int(namespace.Fd()), 0), namespace.Close()); err != nil {
			return fmt.Errorf("entering %s: %w", namespace.Name(), err)
		}
	}
	return nil
}

func (id *identity) limitCapabilities() error {
	for capability := range uintptr(64) {
		if id.bounding&(1<<capability) != 0 {
			continue
		}
		// EINVAL is for a capability that this kernel does not have.
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil && !errors.Is(err, unix.EINVAL) {
			return os.NewSyscallError("prctl", err)
		}
	}
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
}
