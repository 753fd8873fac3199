package workload

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
)

func TestZFSGivesBackItsCacheDownToItsFloor(t *testing.T) {
	const arcstats = "proc/spl/kstat/zfs/arcstats"
	const format = "13 1 0x01 147 39984 2764 1830\nname type data\nc_min                4    %d\nsize   4    %d\nl2_size 4 7\n"
	r := newRig(t, only(MemorySignal))
	r.WriteMemory(simnode.Memory{Total: 16 * gibibyte, Available: 900 * mebibyte})
	r.add("large", using(100, 12_000))
	r.add("small", using(100, 300))
	for _, c := range []struct {
		text  string
		node  procfs.Maybe[uint64]
		large string
	}{
		{fmt.Sprintf(format, gibibyte/2, 10*gibibyte), n(10_628 * mebibyte), "10628 of the node"},
		{fmt.Sprintf(format, gibibyte/2, mebibyte), n(900 * mebibyte), "900 of the node"},
		{fmt.Sprintf(format, 0, procfs.Unlimited), n(16 * gibibyte), "11900 of 12000"},
		{"size 4 many\n", noCount, "unknown"},
	} {
		r.Write(arcstats, c.text)
		node := r.step().Node
		equal(t, "the node", node.MemoryHeadroom, c.node)
		equal(t, "a gap", slices.ContainsFunc(node.Gaps, func(g Gap) bool { return strings.Contains(g.Reason, arcstats) }), !c.node.OK)
		equal(t, "under a large limit", headroomOf(r.get("large")), c.large)
		equal(t, "under a small limit", headroomOf(r.get("small")), "200 of 300")
	}
}

func cached(anon, limit uint64) simnode.Cgroup {
	const cache = 500
	return simnode.Cgroup{Anon: anon * mebibyte, File: cache * mebibyte, MemoryMax: limit * mebibyte}
}

func (r *rig) protect(cgroup string, memoryMin uint64) {
	r.WriteCgroupFile(cgroup, "memory.min", fmt.Sprintln(memoryMin*mebibyte))
}

func TestANeighboursProtectedCacheIsNoHeadroom(t *testing.T) {
	r := newRig(t, only(MemorySignal))
	r.WriteCgroup("/s.slice", cached(480, 1000))
	r.add("db", cached(100, 0))
	r.add("web", using(380, 0))
	for memoryMin, want := range map[uint64]int{0: 520, 50: 520, 300: 320, 600: 20, 900: 20} {
		r.protect(cgroupOf("db"), memoryMin)
		equal(t, fmt.Sprint("web, beside a memory.min of ", memoryMin), headroomOf(r.stepTo("web")), fmt.Sprint(want, " of 1000 /s.slice"))
		equal(t, "db, whose own cache gives way to it", headroomOf(r.get("db")), "520 of 1000 /s.slice")
	}
	r.protect(cgroupOf("db"), 600)
	r.unlist("db")
	equal(t, "beside a cgroup that is no workload", headroomOf(r.stepTo("web")), "20 of 1000 /s.slice")
	r.WriteCgroupFile(cgroupOf("db"), "memory.min", "?")
	equal(t, "beside a garbled memory.min", headroomOf(r.stepTo("web")), "unknown")
	r.RemoveCgroup(cgroupOf("db"))
	equal(t, "once it has gone", headroomOf(r.stepTo("web")), "520 of 1000 /s.slice")
}

func TestProtectionReachesOnlyAsFarAsItIsHandedDown(t *testing.T) {
	const inner = "/s.slice/inner.slice"
	r := newRig(t, only(MemorySignal))
	r.WriteMemory(simnode.Memory{Total: 4 * gibibyte, Available: 2000 * mebibyte})
	r.WriteCgroup("/s.slice", cached(480, 1000))
	r.WriteCgroup(inner, cached(480, 0))
	r.addAt(inner+"/db", cached(100, 0))
	r.addAt(inner+"/web", using(380, 0))
	r.addAt("/other.slice/batch", using(1, 3000))
	r.protect(inner+"/db", 600)
	equal(t, "not handed down", headroomOf(r.stepTo("web")), "520 of 1000 /s.slice")
	r.protect(inner, 600)
	equal(t, "handed down", headroomOf(r.stepTo("web")), "20 of 1000 /s.slice")
	equal(t, "the node, with none at the top", r.step().Node.MemoryHeadroom, n(2000*mebibyte))
	r.protect("/s.slice", 980)
	equal(t, "the node", r.step().Node.MemoryHeadroom, n(1500*mebibyte))
	equal(t, "a workload that the node binds", headroomOf(r.get("batch")), "1500 of the node")
}
