package procfs

import (
	"errors"
	"io/fs"
	"path"
	"slices"
)

// maxListedCgroups is how many cgroups ListProcesses visits for one answer before a pass over all processes is cheaper.
const maxListedCgroups = 4096

// ListProcesses finds all pids at or below each of the cgroups. It leaves out what is in a lower
// cgroup for which apart is true. It fails where the node's processes cannot be seen.
func (f *FS) ListProcesses(cgroups []string, apart func(cgroup string) bool) (map[string][]int, error) {
	if _, err := f.HostNamespace(); err != nil {
		return nil, err
	}
	// In a pid namespace, cgroup.procs does not have the pids of the host's procfs.
	if !f.processView().samePIDs {
		return f.scanProcesses(cgroups, apart)
	}
	found := make(map[string][]int, len(cgroups))
	for _, cgroup := range cgroups {
		pids, err := f.pidsBelow(cgroup, apart)
		if err != nil {
			return f.scanProcesses(cgroups, apart)
		}
		found[cgroup] = pids
	}
	return found, nil
}

func (f *FS) pidsBelow(cgroup string, apart func(cgroup string) bool) ([]int, error) {
	var pids []int
	for queue, room := []string{cgroup}, maxListedCgroups; len(queue) > 0; queue = queue[1:] {
		listErr := f.scanLines(path.Join(f.paths.Cgroup, queue[0], "cgroup.procs"), func(line []byte) error {
			pids = append(pids, parsePIDs(line)...)
			return nil
		})
		children, childrenErr := f.Children(queue[0], room)
		for _, err := range []error{listErr, childrenErr} {
			// A cgroup may be gone by now. A threaded one refuses the read, and its processes are listed in its parent.
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
		children = slices.DeleteFunc(children, apart)
		queue, room = append(queue, children...), room-len(children)
	}
	// A process that moves while the cgroups are read is listed twice.
	slices.Sort(pids)
	return slices.Compact(pids), nil
}
