package workload

import (
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
)

// group returns a group of the latest snapshot.
func (r *rig) group(cgroup string) Group {
	r.t.Helper()
	for _, g := range r.sampler.Snapshot().Groups {
		if g.Cgroup == cgroup {
			return g
		}
	}
	r.t.Fatalf("%s is no group", cgroup)
	return Group{}
}

func groupNames(s *Snapshot) (names []string) {
	for _, g := range s.Groups {
		names = append(names, strings.TrimSpace(g.Cgroup+" "+g.Namespace+" "+g.Pod))
	}
	return names
}

func TestAnECSTasksThrottlingShowsAsItsGroups(t *testing.T) {
	const task = "/ecstasks.slice/ecstasks-1f3c.slice"
	r := newRig(t)
	r.WriteCgroup("/ecstasks.slice", simnode.Cgroup{})
	r.WriteCgroup(task, simnode.Cgroup{Quota: 25_000})
	r.addAt(task+"/a", simnode.Cgroup{})
	r.step()
	r.WriteCgroup(task, simnode.Cgroup{Quota: 25_000, User: 2 * second, Periods: 100, ThrottledPeriods: 80, ThrottledTime: 7 * second, Anon: 30, File: 20, InactiveFile: 5})
	equal(t, "groups", groupNames(r.step()), []string{task})

	g, w := r.group(task), r.get("a")
	equal(t, "counters", []procfs.Maybe[uint64]{g.CPU.Usage, g.CPU.Periods, g.CPU.ThrottledPeriods, g.CPU.ThrottledTime}, []procfs.Maybe[uint64]{n(2 * second), n(100), n(80), n(7 * second)})
	equal(t, "quota and throttled share", []procfs.Maybe[float64]{g.QuotaCores, g.Throttled}, []procfs.Maybe[float64]{f(0.25), f(0.8)})
	near(t, "cores", g.Cores, f(0.2))
	equal(t, "working set", g.WorkingSet, n(45))
	equal(t, "whose limits", []string{w.CPU.LimitGroup, w.Memory.LimitGroup}, []string{task, ""})
	equal(t, "the container's own throttling", w.CPU.ThrottledPeriods, noCount)
}

func TestAPodIsAGroupWithItsNames(t *testing.T) {
	for _, pod := range []string{
		"/kubepods/pod0c5a1b9e-7d52", "/kubepods/burstable/pod0c5a1b9e-7d52",
		"/kubepods.slice/kubepods-pod0c5a1b9e_7d52.slice",
		"/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-besteffort.slice/kubelet-kubepods-besteffort-pod0c5a1b9e_7d52.slice",
	} {
		r := newRig(t)
		r.WriteCgroup(pod, simnode.Cgroup{File: 42 << 20, Shmem: 42 << 20, Periods: 3})
		r.addAt(pod+"/a", simnode.Cgroup{}).Orchestrator = kubernetes
		equal(t, "before it has names", groupNames(r.step()), []string{pod})
		r.change("a", func(t *Target) { t.Appname, t.Pod, t.Namespace = "api", "api-0", "prod" })
		equal(t, "groups", groupNames(r.step()), []string{pod + " prod api-0"})
		equal(t, "memory that no container has", r.group(pod).WorkingSet, n(42<<20))
		equal(t, "periods without a quota", r.group(pod).CPU.Periods, noCount)
	}
}

func TestWhoseLimitIsEffective(t *testing.T) {
	for name, c := range map[string]struct {
		top, mid, own simnode.Cgroup
		cpu, memory   string
	}{
		"no limit":        {},
		"its own":         {mid: simnode.Cgroup{Quota: 20_000, MemoryMax: 2}, own: simnode.Cgroup{Quota: 10_000, MemoryMax: 1}},
		"one each":        {top: simnode.Cgroup{Quota: 10_000, MemoryMax: 2}, mid: simnode.Cgroup{Quota: 20_000, MemoryMax: 1}, cpu: "/top", memory: "/top/mid"},
		"a tie":           {mid: simnode.Cgroup{Quota: 10_000, MemoryMax: 1}, own: simnode.Cgroup{Quota: 10_000, MemoryMax: 1}, cpu: "/top/mid", memory: "/top/mid"},
		"a lesser cpuset": {mid: simnode.Cgroup{Quota: 200_000}, own: simnode.Cgroup{CPUSet: "0"}},
	} {
		r := newRig(t, only(GroupsSignal))
		r.WriteCgroup("/top", c.top)
		r.WriteCgroup("/top/mid", c.mid)
		r.addAt("/top/mid/a", c.own)
		w := r.stepTo("a")
		equal(t, name, []string{w.CPU.LimitGroup, w.Memory.LimitGroup}, []string{c.cpu, c.memory})
	}
}

func TestAGroupLastsAsLongAsItsLimitAndItsWorkloads(t *testing.T) {
	r := newRig(t)
	r.WriteCgroup("/s.slice", simnode.Cgroup{MemoryMax: gibibyte})
	r.add("a", simnode.Cgroup{})
	r.step()
	r.WriteCgroupFile("/s.slice", "memory.max", "?")
	r.WriteCgroupFile("/s.slice", "cpu.stat", "?")
	s := r.step()
	equal(t, "while it cannot be read", groupNames(s), []string{"/s.slice"})
	equal(t, "the gap of its counters", len(s.Node.Gaps) == 1 && strings.Contains(s.Node.Gaps[0].Reason, "/s.slice/cpu.stat"), true)

	r.WriteCgroup("/s.slice", simnode.Cgroup{})
	equal(t, "without a limit", groupNames(r.step()), nil)
	r.WriteCgroup("/s.slice", simnode.Cgroup{MemoryMax: gibibyte})
	r.set("a", simnode.Cgroup{Empty: true})
	equal(t, "without a running workload", groupNames(r.step()), nil)
}

func TestTheLimitsOfTheRuntimesChildAreTheWorkloads(t *testing.T) {
	for child, adjust := range map[string]func(*Target){
		"libvirt": func(t *Target) { t.Kind, t.Orchestrator = VM, "libvirt" },
		"payload": func(t *Target) { t.Payload = "payload" },
	} {
		r := newRig(t)
		adjust(r.add("a", simnode.Cgroup{Anon: gibibyte / 4}))
		r.set("a/"+child, simnode.Cgroup{Quota: 50_000, MemoryMax: gibibyte, MemoryHigh: gibibyte / 2, Periods: 10, ThrottledPeriods: 4})
		r.hasLimits(f(0.5), n(gibibyte), n(procfs.Unlimited))
		w := r.get("a")
		equal(t, child, []procfs.Maybe[uint64]{w.CPU.ThrottledPeriods, w.Memory.Max, w.Memory.High, w.Memory.Headroom},
			[]procfs.Maybe[uint64]{n(4), n(gibibyte), n(gibibyte / 2), n(gibibyte / 4 * 3)})
		equal(t, "groups", groupNames(r.sampler.Snapshot()), nil)
	}
}
