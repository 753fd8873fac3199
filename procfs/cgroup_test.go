package procfs

import (
	"errors"
	"os"
	"testing"
)

func TestACgroupNeverReadsItsSuccessor(t *testing.T) {
	f, root := tree(t, map[string]string{"cgroup/a/memory.current": "1\n", "cgroup/a/cgroup.events": "populated 1\n"})
	c := open(t, f, "/a")
	c.Rest()
	must(t, os.Rename(root+"/cgroup/a", root+"/old"))
	write(t, root+"/cgroup/a/memory.current", "2\n")
	if value, err := c.MemoryCurrent(); value.OK || !errors.Is(err, ErrGone) {
		t.Errorf("got %v and %v, want ErrGone", value, err)
	}
	yields(t, "the successor", open(t, f, "/a").MemoryCurrent, n(2))
}

func TestRemovalBetweenTwoReads(t *testing.T) {
	f, root := tree(t, map[string]string{"cgroup/a/cgroup.events": "populated 1\n", "cgroup/b/cpu.stat": ""})
	removed, incomplete := open(t, f, "/a"), open(t, f, "/b")
	must(t, os.RemoveAll(root+"/cgroup/a"))
	if _, err := removed.Populated(); !errors.Is(err, ErrGone) {
		t.Errorf("a removed cgroup gave %v", err)
	}
	if _, err := incomplete.Populated(); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a directory without cgroup.events gave %v", err)
	}
}

func TestHeldDescriptorsStayWithinTheAllowance(t *testing.T) {
	f, root := tree(t, map[string]string{"cgroup/memory.current": "1\n", "cgroup/memory.peak": "1\n", "cgroup/pids.current": "1\n"})
	descriptors := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		must(t, err)
		return len(entries)
	}
	before := descriptors()
	f = New(f.paths, 3)
	c := open(t, f, "/")
	c.kernel = true
	for round := range uint64(3) {
		for name, read := range map[string]func() (Maybe[uint64], error){"memory.current": c.MemoryCurrent, "memory.peak": c.MemoryPeak, "pids.current": c.PIDsCurrent} {
			write(t, root+"/cgroup/"+name, string(rune('0'+round)))
			yields(t, name, read, n(round))
		}
		c.Rest()
		equal(t, "descriptors held", descriptors()-before, 3)
		equal(t, "the directory is one of them", c.dirHeld, true)
	}
	c.Close()
	equal(t, "descriptors left", descriptors()-before, 0)
	equal(t, "allowance", f.freeFDs, 3)
}

func TestFilesOfDisabledControllersAreNotLookedFor(t *testing.T) {
	f, root := tree(t, map[string]string{"cgroup/cgroup.subtree_control": "cpu pids\n", "cgroup/a/memory.current": "1\n", "cgroup/a/pids.current": "2\n"})
	parent, c := open(t, f, "/"), open(t, f, "/a")
	equal(t, "in a plain directory", parent.DisabledBelow(), Disabled{})
	parent.kernel = true
	c.Skip(parent.DisabledBelow())
	yields(t, "pids.current", c.PIDsCurrent, n(2))
	if _, err := c.MemoryCurrent(); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("memory.current gave %v", err)
	}
	write(t, root+"/cgroup/cgroup.subtree_control", "memory\n")
	c.Skip(parent.DisabledBelow())
	yields(t, "memory.current", c.MemoryCurrent, n(1))
}

func TestHeldReadsDoNotAllocate(t *testing.T) {
	c := open(t, New(Paths{Cgroup: "testdata/linux-6.1/cgroup"}, 100), "/")
	c.kernel = true
	var devices []IOStat
	equal(t, "allocations", testing.AllocsPerRun(10, func() {
		var errs [8]error
		_, errs[0] = c.CPUStat()
		_, errs[1] = c.CPUMax()
		_, errs[2] = c.CPUSetSize()
		_, errs[3] = c.MemoryStat()
		_, errs[4] = c.MemoryMax()
		_, errs[5] = c.CPUPressure()
		_, errs[6] = c.Populated()
		devices, errs[7] = c.IOStat(devices)
		if errs != [8]error{} {
			t.Fatal(errs)
		}
	}), 0)
}
