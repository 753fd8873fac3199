package procfs

import (
	"bytes"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

var (
	errNoCgroup = errors.New("no cgroup v2 line")
	errNotBelow = errors.New("the exporter's own cgroup is not in this tree, so processes cannot be placed in it")
)

// ScanProcesses finds the pids at or below each of the cgroups, in one pass over all processes.
func (f *FS) ScanProcesses(cgroups []string) (map[string][]int, error) {
	return f.scanProcesses(cgroups, func(string) bool { return false })
}

func (f *FS) scanProcesses(cgroups []string, apart func(cgroup string) bool) (map[string][]int, error) {
	pids, err := f.allPIDs()
	if err != nil {
		return nil, err
	}
	found := make(map[string][]int, len(cgroups))
	for _, cgroup := range cgroups {
		found[cgroup] = nil
	}
	if _, err := f.namespaceRoot(); err != nil {
		return nil, err
	}
	for _, pid := range pids {
		// A process that cannot be read has ended, or is not ours to see.
		cgroup, _ := f.ProcessCgroup(pid)
		for ; cgroup != ""; cgroup = path.Dir(cgroup) {
			if list, wanted := found[cgroup]; wanted {
				found[cgroup] = append(list, pid)
			}
			if cgroup == "/" || apart(cgroup) {
				break
			}
		}
	}
	return found, nil
}

// ProcessCgroup returns the path of a process's cgroup, below the cgroup root.
//
//	0::/../docker-4f6c.scope
func (f *FS) ProcessCgroup(pid int) (string, error) {
	return f.cgroupIn(f.processFile(pid, "cgroup"))
}

// OwnCgroup returns the path of the caller's cgroup, below the cgroup root.
func (f *FS) OwnCgroup() (string, error) {
	return f.cgroupIn(f.proc("self/cgroup"))
}

func (f *FS) cgroupIn(file string) (string, error) {
	root, err := f.namespaceRoot()
	if err != nil {
		return "", err
	}
	relative, err := parseFile(f, file, smallFile, parseProcessCgroup)
	if err != nil {
		return "", err
	}
	return path.Join(root, relative), nil
}

func parseProcessCgroup(text []byte) (string, error) {
	for len(text) > 0 {
		var line []byte
		line, text = nextLine(text)
		if bytes.HasPrefix(line, []byte("0::/")) {
			return string(line[len("0::"):]), nil
		}
	}
	return "", errNoCgroup
}

// namespaceRoot returns where in the mounted tree the caller's cgroup namespace begins. The kernel gives every
// process's cgroup relative to that place but does not name it, so it is found from the cgroup that lists the caller.
func (f *FS) namespaceRoot() (string, error) {
	if f.cgroupBase.OK {
		return f.cgroupBase.Value, nil
	}
	own, err := parseFile(f, f.proc("self/cgroup"), smallFile, parseProcessCgroup)
	if err != nil && f.processView().kernel {
		return "", err
	}
	// A plain directory need not have the caller in it.
	if own == "" || f.listsCaller(own) {
		f.cgroupBase = Some("/")
		return "/", nil
	}
	const maxCgroups = 100_000
	for queue, room := []string{"/"}, maxCgroups; len(queue) > 0; queue = queue[1:] {
		if root, fits := strings.CutSuffix(queue[0], strings.TrimSuffix(own, "/")); fits && f.listsCaller(queue[0]) {
			f.cgroupBase = Some(path.Join("/", root))
			return f.cgroupBase.Value, nil
		}
		children, _ := f.Children(queue[0], room)
		queue, room = append(queue, children...), room-len(children)
	}
	return "", readError(f.paths.Cgroup, errNotBelow)
}

func (f *FS) listsCaller(cgroup string) bool {
	text, _ := f.readFile(path.Join(f.paths.Cgroup, cgroup, "cgroup.procs"), listFile)
	return slices.Contains(parsePIDs(text), os.Getpid())
}

func (f *FS) allPIDs() ([]int, error) {
	fd, err := openAt(unix.AT_FDCWD, f.paths.Proc, unix.O_DIRECTORY)
	if err != nil {
		return nil, readError(f.paths.Proc, err)
	}
	defer closeFD(fd)
	var pids []int
	err = Subdirs(fd, f.buf, func(name []byte, _ uint64) bool {
		pids = append(pids, parsePIDs(name)...)
		return true
	})
	return pids, readError(f.paths.Proc, err)
}
