package workload

import (
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
)

const gibibyte = 1 << 30

func (r *rig) hasLimits(cores procfs.Maybe[float64], memory, pids procfs.Maybe[uint64]) {
	r.t.Helper()
	w := r.stepTo("a")
	equal(r.t, "cpu limit", w.CPU.LimitCores, cores)
	equal(r.t, "memory limit", w.Memory.Limit, memory)
	equal(r.t, "pids limit", w.PIDs.Limit, pids)
}

func TestEffectiveLimits(t *testing.T) {
	unlimited := n(procfs.Unlimited)
	r := newRig(t)
	r.addAt("/top/mid/a", simnode.Cgroup{Periods: 5})
	r.hasLimits(f(simnode.CPUs), unlimited, unlimited)

	r.WriteCgroup("/top", simnode.Cgroup{Quota: 200_000, MemoryMax: gibibyte})
	r.WriteCgroup("/top/mid", simnode.Cgroup{Quota: 300_000, MemoryMax: 2 * gibibyte, TasksMax: 50})
	r.hasLimits(f(2), n(gibibyte), n(50))
	equal(t, "own memory limit", r.get("a").Memory.Max, unlimited)
	equal(t, "periods without a quota of its own", r.get("a").CPU.Periods, noCount)

	r.WriteCgroupFile("/top/mid", "cpuset.cpus.effective", "2\n")
	r.hasLimits(f(1), n(gibibyte), n(50))

	// A partition's CPUs are no longer in its parent's effective set.
	r.WriteCgroup("/top/mid/a", simnode.Cgroup{CPUSet: "0-1", MemoryMax: 4096, TasksMax: 3})
	r.hasLimits(f(2), n(4096), n(3))

	r.WriteCgroupFile("/top", "memory.max", "garbage")
	r.WriteCgroupFile("/top", "cpu.max", "")
	r.hasLimits(noFloat, noCount, n(3))
}

func TestARecreatedAncestorIsReadAnew(t *testing.T) {
	r := newRig(t)
	r.add("a", simnode.Cgroup{})
	r.step()
	r.RemoveCgroup("/s.slice")
	r.WriteCgroup("/s.slice", simnode.Cgroup{MemoryMax: gibibyte})
	r.set("a", simnode.Cgroup{})
	equal(t, "memory limit", r.stepTo("a").Memory.Limit, n(gibibyte))
}

func TestWithoutTheCPUControllerTheQuotaIsTheNode(t *testing.T) {
	r := newRig(t, only(EruSignal))
	r.add("a", simnode.Cgroup{Procs: []int{1}})
	r.RemoveCgroupFile(cgroupOf("a"), "cpu.max")
	r.step()
	r.WriteCgroupFile(cgroupOf("a"), "cpu.stat", "usage_usec 10000000\nuser_usec 10000000\nsystem_usec 0\n")
	equal(t, "share of the quota", r.stepTo("a").CPU.Rates.OfQuota, f(0.25))
	r.logged("level=", 0)
}

func TestCrunsChildCountsAsTheContainer(t *testing.T) {
	r := newRig(t)
	r.add("a", simnode.Cgroup{Anon: 4096})
	r.step()
	r.WriteNamespace("a", nic("eth0", 7))
	r.process("a", 50, 500, "a")
	r.set("a/container", simnode.Cgroup{Procs: []int{50}, Quota: 50_000, MemoryMax: gibibyte, TasksMax: 9, Periods: 10, ThrottledPeriods: 4})
	r.hasLimits(f(0.5), n(gibibyte), n(9))
	w := r.get("a")
	equal(t, "own limit", w.Memory.Max, n(gibibyte))
	equal(t, "throttled", w.CPU.ThrottledPeriods, n(4))
	equal(t, "received", w.NICs[0].Total.Received.Bytes, 7)

	r.change("a", func(t *Target) { t.Kind = Process })
	equal(t, "a unit's limit", r.stepTo("a").Memory.Max, n(procfs.Unlimited))
}

func TestTheWorkingSetIsNeverNegative(t *testing.T) {
	r := newRig(t)
	r.add("a", simnode.Cgroup{Anon: 100, File: 50, InactiveFile: 30})
	r.add("b", simnode.Cgroup{File: 50, InactiveFile: 60})
	equal(t, "a", r.stepTo("a").Memory.WorkingSet, n(120))
	equal(t, "b", r.get("b").Memory.WorkingSet, n(0))
}
