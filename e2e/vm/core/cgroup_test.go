//go:build guest

package core

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

const allControllers = "+cpu +memory +io +pids"

// A cgroup is the directory of one that a test made by hand, which is far quicker than asking systemd.
type cgroup string

// newSlice makes NAME.slice below the root, with the given controllers on for its children.
func newSlice(t *testing.T, name, controllers string) cgroup {
	t.Helper()
	root := cgroup(inguest.CgroupRoot)
	root.write(t, "cgroup.subtree_control", allControllers)
	slice := root.child(t, name+".slice")
	t.Cleanup(func() { slice.remove(t) })
	slice.write(t, "cgroup.subtree_control", controllers)
	return slice
}

// newService makes NAME.slice/NAME.service, with one sleeping process.
func newService(t *testing.T, name string) cgroup {
	t.Helper()
	service := newSlice(t, name, allControllers).child(t, name+".service")
	service.sleep(t)
	return service
}

func (c cgroup) name() string { return filepath.Base(string(c)) }

func (c cgroup) file(name string) string { return filepath.Join(string(c), name) }

func (c cgroup) child(t *testing.T, name string) cgroup {
	t.Helper()
	harness.Must(t, os.Mkdir(c.file(name), 0o755))
	return cgroup(c.file(name))
}

func (c cgroup) write(t *testing.T, file, text string) {
	t.Helper()
	inguest.WriteFile(t, c.file(file), text)
}

// start starts a command in the cgroup. It ends when the cgroup is removed.
func (c cgroup) start(t *testing.T, namespaces uintptr, command ...string) *os.Process {
	t.Helper()
	cmd, dir := c.command(t, namespaces, command)
	defer dir.Close()
	harness.Must(t, cmd.Start())
	go cmd.Wait() //nolint:errcheck // It is killed.
	return cmd.Process
}

// run runs a shell script in the cgroup, to its end.
func (c cgroup) run(t *testing.T, script string) {
	t.Helper()
	cmd, dir := c.command(t, 0, []string{"sh", "-ec", script})
	defer dir.Close()
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

func (c cgroup) command(t *testing.T, namespaces uintptr, command []string) (*exec.Cmd, *os.File) {
	t.Helper()
	dir, err := os.Open(string(c))
	harness.Must(t, err)
	cmd := exec.Command(command[0], command[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(dir.Fd()), Cloneflags: namespaces}
	return cmd, dir
}

var (
	sleepForever = []string{"busybox", "sleep", "99999"}
	spinForever  = []string{"busybox", "sh", "-c", "while :; do :; done"}
)

func (c cgroup) sleep(t *testing.T) {
	t.Helper()
	c.start(t, 0, sleepForever...)
}

// sleepInNewNetwork starts a process in a network namespace of its own, where nothing sends by itself.
func (c cgroup) sleepInNewNetwork(t *testing.T) *os.Process {
	t.Helper()
	process := c.start(t, syscall.CLONE_NEWNET, sleepForever...)
	inNetwork(t, process, "echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6")
	return process
}

func inNetwork(t *testing.T, process *os.Process, script string) {
	t.Helper()
	harness.Run(t, "nsenter", "--net", "--target", strconv.Itoa(process.Pid), "sh", "-ec", script)
}

// remove kills every process at and below the cgroup, and removes the tree.
func (c cgroup) remove(t *testing.T) {
	t.Helper()
	c.write(t, "cgroup.kill", "1")
	harness.Eventually(t, func() error { return removeTree(string(c)) })
}

func removeTree(dir string) error {
	if err := syscall.Rmdir(dir); !errors.Is(err, syscall.EBUSY) {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !entry.IsDir() }) {
		err = errors.Join(err, removeTree(filepath.Join(dir, entry.Name())))
	}
	return errors.Join(err, syscall.Rmdir(dir))
}

// keyed returns the number after a key in a file such as cpu.stat or /proc/vmstat.
func keyed(t *testing.T, path, key string) float64 {
	t.Helper()
	fields := strings.Fields(inguest.ReadFile(t, path))
	i := slices.Index(fields, key)
	if i < 0 {
		t.Fatalf("%s has no %s", path, key)
	}
	return number(t, fields[i+1])
}

func number(t *testing.T, text string) float64 {
	t.Helper()
	value, err := strconv.ParseFloat(text, 64)
	harness.Must(t, err)
	return value
}
