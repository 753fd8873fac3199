package workload

import (
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
)

func TestRefusedForksCountWhereTheKernelCountsThem(t *testing.T) {
	r := newRig(t, only(PIDsSignal, GroupsSignal))
	r.WriteCgroup("/s.slice", simnode.Cgroup{TasksMax: 16, ForksRefused: 7})
	r.add("old", simnode.Cgroup{TasksMax: 8, ForksRefused: 110})
	equal(t, "found at the start", r.stepTo("old").PIDs, PIDs{Current: n(0), Limit: n(8), Max: n(8), Refused: n(110)})
	equal(t, "at the slice's limit", r.sampler.Snapshot().Groups[0].ForksRefused, n(7))

	r.set("old", simnode.Cgroup{TasksMax: 8, ForksRefused: 111})
	r.add("new", simnode.Cgroup{TasksMax: 8, ForksRefused: 179})
	r.add("fine", simnode.Cgroup{TasksMax: 8})
	r.step()
	refusedAt := r.now.Wall
	r.step()
	for name, want := range map[string]time.Time{"old": refusedAt, "new": refusedAt, "fine": {}} {
		equal(t, name, r.get(name).PIDs.LastRefusal, want)
	}
}

func TestAnOlderKernelCostsOnlyTheSeriesOfTheFilesThatItLacks(t *testing.T) {
	r := newRig(t, only(CPUSignal, PIDsSignal, GroupsSignal))
	r.WriteCgroup("/s.slice", simnode.Cgroup{TasksMax: 16})
	r.RemoveCgroupFile("/s.slice", "pids.events.local")
	r.add("lacks it", simnode.Cgroup{User: second})
	r.RemoveCgroupFile(cgroupOf("lacks it"), "cpu.stat.local")
	r.add("has no controller", simnode.Cgroup{User: second})
	r.WriteCgroupFile(cgroupOf("has no controller"), "cpu.stat.local", "")
	r.step()
	snapshot := r.step()
	for _, w := range snapshot.Workloads {
		equal(t, w.ID, []bool{w.CPU.HeldBack.OK, w.CPU.Rates.HeldBack.OK, w.CPU.Rates.Cores.OK, len(w.Gaps) == 0}, []bool{false, false, true, true})
	}
	equal(t, "the slice's refusals are known", snapshot.Groups[0].ForksRefused.OK, false)
	r.logged("level=", 0)
}

func TestTimeHeldBackByAGroupIsEachWorkloadsOwn(t *testing.T) {
	r := newRig(t, only(CPUSignal))
	r.add("busy", simnode.Cgroup{})
	r.add("idle", simnode.Cgroup{})
	r.step()
	r.set("busy", simnode.Cgroup{User: second, HeldBack: 4 * second})
	equal(t, "in all", r.stepTo("busy").CPU.HeldBack, n(4*second))
	equal(t, "the busy one's share", r.get("busy").CPU.Rates.HeldBack, f(0.4))
	equal(t, "the idle one's", r.get("idle").CPU.Rates.HeldBack, f(0))
}
