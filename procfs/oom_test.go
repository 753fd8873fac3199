package procfs

import "testing"

func TestFilesAboutOOMKills(t *testing.T) {
	f, root := tree(t, map[string]string{
		"proc/vmstat":                  "nr_free_pages 9\noom_kill 3\n",
		"cgroup/a/memory.events.local": "low 0\nhigh 1\nmax 2\noom 3\noom_kill 4\n",
		"cgroup/a/cgroup.events":       "populated 1\nfrozen 1\n",
	})
	yields(t, "vmstat", f.OOMKills, n(3))
	yields(t, "memory.events.local", open(t, f, "/a").LocalMemoryEvents, MemoryEvents{High: n(1), Max: n(2), OOM: n(3), OOMKill: n(4)})
	yields(t, "cgroup.events", open(t, f, "/a").Events, CgroupEvents{Populated: true, Frozen: true})
	for mounts, local := range map[string]bool{
		"proc /proc proc rw 0 0\nnone /sys/fs/cgroup cgroup2 rw,memory_localevents,nsdelegate 0 0\n":  true,
		"x /memory_localevents tmpfs memory_localevents 0 0\ncgroup2 /sys/fs/cgroup cgroup2 rw 0 0\n": false,
	} {
		write(t, root+"/proc/self/mounts", mounts)
		yields(t, mounts, f.MemoryEventsAreLocal, local)
	}
}
