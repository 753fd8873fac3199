package procfs

import (
	"bytes"
	"errors"
	"slices"
)

var localMemoryEventsFile = &cgroupFile{name: "memory.events.local", controller: memoryController}

// LocalMemoryEvents reads memory.events.local, which leaves out the cgroups below. OOM rises in the cgroup whose limit
// was hit, and OOMKill in the victim's.
func (c *Cgroup) LocalMemoryEvents() (MemoryEvents, error) {
	return parseCgroupFile(c, localMemoryEventsFile, parseMemoryEvents)
}

// OOMKills reads from /proc/vmstat how many processes the OOM killer has ended since the boot, in any cgroup.
//
//	oom_kill 3
func (f *FS) OOMKills() (Maybe[uint64], error) {
	return parseFile(f, f.proc("vmstat"), listFile, func(text []byte) (kills Maybe[uint64], err error) {
		err = parseKeyed(text, []key{required("oom_kill", &kills)})
		return kills, err
	})
}

// MemoryEventsAreLocal reports whether cgroup v2 is mounted with memory_localevents, so that no memory.events covers
// the cgroups below it. The option is the same for every mount, so the first one tells.
//
//	cgroup2 /sys/fs/cgroup cgroup2 rw,nosuid,nodev,noexec,relatime,nsdelegate,memory_localevents 0 0
func (f *FS) MemoryEventsAreLocal() (bool, error) {
	text, err := f.readFile(f.proc("self/mounts"), listFile)
	if err != nil && !errors.Is(err, ErrTooLarge) {
		return false, err
	}
	for line := range bytes.Lines(text) {
		if fields := bytes.Fields(line); len(fields) > 3 && string(fields[2]) == "cgroup2" {
			return slices.ContainsFunc(bytes.Split(fields[3], []byte{','}), func(option []byte) bool {
				return string(option) == "memory_localevents"
			}), nil
		}
	}
	return false, err
}
