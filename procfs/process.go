package procfs

import (
	"bytes"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

var errHidden = errors.New("this procfs does not show the node's processes")

// processView is how the caller stands to the procfs that it reads.
type processView struct {
	// samePIDs says that the pids in cgroup.procs, which are the caller's, are also those of the procfs.
	samePIDs bool
	// confined says that the procfs is a container's, whose PID 1 is not the host's.
	confined      bool
	inHostNetwork bool
	kernel        bool
}

func (f *FS) processView() processView {
	if f.view.OK {
		return f.view.Value
	}
	self, err := os.Readlink(f.proc("self"))
	view := processView{
		samePIDs: err != nil || self == strconv.Itoa(os.Getpid()),
		kernel:   isFileSystem(f.paths.Proc, unix.PROC_SUPER_MAGIC),
	}
	// The root cgroup holds the kernel's threads, which are listed as 0 to a reader in a pid namespace.
	rootPIDs, err := f.listedPIDs("/")
	// A node can be nested in one, as under WSL, and then its PID 1 is systemd.
	initCgroup, _ := parseFile(f, f.processFile(1, "cgroup"), smallFile, parseProcessCgroup)
	view.confined = view.kernel && view.samePIDs && slices.Contains(rootPIDs, 0) && filepath.Base(initCgroup) != "init.scope"
	own, ownErr := inodeOf(f.proc("self/net/dev"))
	host, hostErr := f.Namespace(1)
	view.inHostNetwork = !view.kernel || !view.confined && ownErr == nil && hostErr == nil && own == host
	f.view = Maybe[processView]{Value: view, OK: err == nil || errors.Is(err, fs.ErrNotExist)}
	return view
}

// HostNamespace identifies the network namespace of the host's PID 1, and fails where the node's processes
// cannot be seen. It is zero for a plain directory without a PID 1.
func (f *FS) HostNamespace() (uint64, error) {
	view := f.processView()
	if view.confined {
		return 0, readError(f.paths.Proc, errHidden)
	}
	namespace, err := f.Namespace(1)
	if !view.kernel && errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	return namespace, err
}

// ProcessStart reads when a process started, in ticks since boot. With its pid that identifies it for good.
func (f *FS) ProcessStart(pid int) (Maybe[uint64], error) {
	stat, err := f.ProcessStat(pid)
	return Maybe[uint64]{Value: stat.Start, OK: err == nil}, err
}

// Processes returns some pids from the highest level, at or below a cgroup, that has any. It looks at a few
// cgroups only, and finds nothing from inside a pid namespace: ScanProcesses is for those cases.
func (f *FS) Processes(cgroup string) []int {
	const maxCgroups, maxPIDs = 64, 64
	if !f.processView().samePIDs {
		return nil
	}
	var pids []int
	for level, room := []string{cgroup}, maxCgroups; len(level) > 0; {
		for _, dir := range level {
			// A threaded cgroup refuses the read. Its processes are listed in its parent.
			listed, _ := f.listedPIDs(dir)
			listed = slices.DeleteFunc(listed, func(pid int) bool { return pid == 0 })
			pids = append(pids, listed[:min(len(listed), maxPIDs)]...)
		}
		if len(pids) > 0 {
			return pids
		}
		var below []string
		for _, dir := range level {
			children, _ := f.Children(dir, room)
			below, room = append(below, children...), room-len(children)
		}
		level = below
	}
	return nil
}

// HasProcesses reports whether any are in the cgroup itself, rather than below it. It is false if that cannot be read.
func (f *FS) HasProcesses(cgroup string) bool {
	pids, _ := f.listedPIDs(cgroup)
	return len(pids) > 0
}

// listedPIDs reads the start of cgroup.procs, which lists processes in the order in which they joined.
func (f *FS) listedPIDs(cgroup string) ([]int, error) {
	text, err := f.readFile(filepath.Join(f.paths.Cgroup, cgroup, "cgroup.procs"), reading{limit: 4 << 10})
	if errors.Is(err, ErrTooLarge) {
		text, err = text[:bytes.LastIndexByte(text, '\n')+1], nil
	}
	return parsePIDs(text), err
}

func parsePIDs(text []byte) []int {
	var pids []int
	for field, rest := nextField(text); len(field) > 0; field, rest = nextField(rest) {
		if pid := number(field); pid.OK && pid.Value <= math.MaxInt32 {
			pids = append(pids, int(pid.Value))
		}
	}
	return pids
}

func (f *FS) processFile(pid int, name string) string {
	return f.paths.Proc + "/" + strconv.Itoa(pid) + "/" + name
}
