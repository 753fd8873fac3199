package workload

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
)

// restOf is the zero value for a cgroup that the snapshot lacks.
func restOf(s *Snapshot, cgroup string) Rest {
	if i := slices.IndexFunc(s.Rest, func(r Rest) bool { return r.Cgroup == cgroup }); i >= 0 {
		return s.Rest[i]
	}
	return Rest{}
}

func inSeconds(count int) procfs.Maybe[time.Duration] {
	return procfs.Some(time.Duration(count) * time.Second)
}

func (r *rig) busyFor(seconds uint64) {
	r.WriteStat(simnode.Stat{CPUs: simnode.CPUs, User: 100 * seconds, Idle: 1e6, BootTime: simnode.BootTime})
}

func (r *rig) usesMemory(workingSet uint64) {
	const total, inactive = simnode.MemoryBytes, gibibyte
	r.WriteMemory(simnode.Memory{Total: total, Free: total - inactive - workingSet, InactiveFile: inactive, Available: total - workingSet})
}

func TestTheRestIsWhatNoWorkloadHas(t *testing.T) {
	r := newRig(t)
	r.busyFor(1000)
	r.WriteCgroup("/s.slice", simnode.Cgroup{User: 500 * second})
	r.add("a", simnode.Cgroup{User: 100 * second})
	equal(t, "the past", restOf(r.step(), "/s.slice").CPUTime, inSeconds(0))

	r.busyFor(1020)
	r.usesMemory(1000 * mebibyte)
	r.WriteCgroup("/s.slice", simnode.Cgroup{User: 510 * second, Anon: 300 * mebibyte})
	r.set("a", simnode.Cgroup{User: 107 * second, Anon: 100 * mebibyte})
	r.WriteCgroup("/user.slice", simnode.Cgroup{User: 6 * second, Anon: 50 * mebibyte, File: 30 * mebibyte, InactiveFile: 20 * mebibyte})
	equal(t, "rest", r.step().Rest, []Rest{
		{"/", inSeconds(4), f(0.4), n(640 * mebibyte)},
		{"/s.slice", inSeconds(3), f(0.3), n(200 * mebibyte)},
		{"/user.slice", inSeconds(6), noFloat, n(60 * mebibyte)},
	})
}

func TestReadsThatRaceGiveNoFallAndNoSecondTwice(t *testing.T) {
	r := newRig(t)
	r.add("a", simnode.Cgroup{})
	for i, step := range []struct {
		slice, workload uint64
		want            int
	}{{0, 0, 0}, {5, 0, 5}, {5, 4, 5}, {8, 4, 5}, {11, 4, 7}} {
		r.WriteCgroup("/s.slice", simnode.Cgroup{User: step.slice * second, Anon: 10})
		r.set("a", simnode.Cgroup{User: step.workload * second, Anon: 11})
		got := restOf(r.step(), "/s.slice")
		equal(t, fmt.Sprint("cpu at step ", i), got.CPUTime, inSeconds(step.want))
		equal(t, "memory", got.WorkingSet, n(0))
	}
}

func TestAnOldDriftDoesNotHideTheKernel(t *testing.T) {
	r := newRig(t, only(RestSignal))
	r.WriteCgroup("/s.slice", simnode.Cgroup{})
	r.step()
	r.WriteCgroup("/s.slice", simnode.Cgroup{User: 30 * second})
	r.step()
	r.stepAfter(6 * time.Minute)
	r.busyFor(2)
	equal(t, "the kernel's time", restOf(r.step(), "/").CPUTime, inSeconds(2))
}

func TestPast64TopLevelCgroupsTheOthersAreTheRoots(t *testing.T) {
	r := newRig(t, only(RestSignal))
	write := func(seconds uint64) {
		for i := range 70 {
			r.WriteCgroup(fmt.Sprint("/c", i), simnode.Cgroup{User: seconds * second, Anon: mebibyte})
		}
		r.WriteCgroup("/z", simnode.Cgroup{User: seconds * second, Anon: mebibyte})
		r.WriteCgroup("/z/a", simnode.Cgroup{User: seconds * second, Anon: mebibyte})
		r.busyFor(71 * seconds)
	}
	r.usesMemory(71 * mebibyte)
	r.WriteCgroup("/user.slice", simnode.Cgroup{})
	r.addAt("/z/a", simnode.Cgroup{})
	write(100)
	r.step()
	write(101)
	s := r.step()
	equal(t, "series", len(s.Rest), 65)
	equal(t, "a slice keeps its place", restOf(s, "/user.slice").CPUTime, inSeconds(0))
	equal(t, "the root", s.Rest[0], Rest{"/", inSeconds(7), f(0.7), n(7 * mebibyte)})

	r.RemoveCgroup("/c0")
	s = r.step()
	equal(t, "series once one has gone", len(s.Rest), 65)
	equal(t, "the past of the one that took its place", restOf(s, "/c66").CPUTime, inSeconds(0))
}

func TestTheLargestCgroupsOfTheRest(t *testing.T) {
	r := newRig(t)
	r.add("a", simnode.Cgroup{Anon: 8 * gibibyte})
	r.set("a/inner", simnode.Cgroup{Anon: 8 * gibibyte})
	r.set("build", simnode.Cgroup{Anon: 900 * mebibyte})
	r.set("small", simnode.Cgroup{Anon: mebibyte})
	r.set("ended", simnode.Cgroup{Empty: true, Anon: 4 * gibibyte})
	r.WriteCgroup("/job", simnode.Cgroup{Procs: []int{7}, Anon: 500 * mebibyte})
	r.WriteCgroup("/job/step", simnode.Cgroup{})
	r.WriteCgroup("/user.slice", simnode.Cgroup{Anon: 2 * gibibyte})
	const session = "/user.slice/user-0.slice/session-1.scope"
	r.WriteCgroup(session, simnode.Cgroup{})
	r.step()
	r.WriteCgroup(session, simnode.Cgroup{User: 10 * second})
	equal(t, "largest", r.step().Node.LargestInRest, []Unreported{
		{session, session, f(1), n(0)}, {"/s.slice/build", "/s.slice/build", f(0), n(900 * mebibyte)}, {"/job", "/job", f(0), n(500 * mebibyte)},
	})
}

// addPods gives the node pods of three cgroups each: the pod's own, its sandbox's and a container's.
func (r *rig) addPods(count int, limit uint64) {
	const class = "/kubepods.slice/kubepods-burstable.slice"
	r.WriteCgroup("/kubepods.slice", simnode.Cgroup{CPUSet: "0-3", MemoryMax: 100 * limit})
	r.WriteCgroup(class, simnode.Cgroup{CPUSet: "0-3"})
	for i := range 2 * count {
		pod, name := fmt.Sprint(class, "/kubepods-burstable-pod", i/2, ".slice"), fmt.Sprint("pod", i/2)
		c := simnode.Cgroup{CPUSet: "0-3", Quota: 50_000, Anon: mebibyte, MemoryMax: limit, Disks: []simnode.Disk{disk(0, 1)}}
		r.WriteCgroup(pod, c)
		c.Procs = []int{50 + i}
		target := r.addAt(fmt.Sprint(pod, "/w", i), c)
		target.Appname, target.Namespace, target.Orchestrator, target.Sandbox = name, "shop", kubernetes, i%2 == 0
		r.WriteNamespace(name, nic("lo", 0), nic("eth0", 1))
		r.WriteProcess(simnode.Process{PID: 50 + i, Started: 500, Cgroup: target.Cgroup, Namespace: name})
	}
}

func TestAnAncestorIsReadOnceAndHasOneSetOfSeries(t *testing.T) {
	r := newRig(t)
	r.addPods(3, gibibyte)
	r.step()
	counts := r.opened(func() { r.step() })
	for file, count := range counts {
		equal(t, file, count, 1)
	}
	equal(t, "what the group, the rest and six headrooms need", counts["/kubepods.slice/memory.stat"], 1)
	equal(t, "groups and rests", []int{len(r.sampler.Snapshot().Groups), len(r.sampler.Snapshot().Rest)}, []int{4, 2})
}

// BenchmarkPods takes turns between two nodes of 110 pods, and reports the ratio of their steps' CPU time. One has
// groups, the rest and memory limits. The other has none of these, and so no headroom.
func BenchmarkPods(b *testing.B) {
	usual := []Signal{
		EruSignal, InfoSignal, CPUSignal, MemorySignal, PressureSignal, PIDsSignal, NetworkSignal, IOSignal, LifecycleSignal,
		WatermarksSignal, NodeSignal, StateSignal, ExporterSignal,
	}
	rigs := []*rig{newRig(b, only(usual...)), newRig(b, only(append(usual, GroupsSignal, RestSignal)...))}
	for i, r := range rigs {
		r.addPods(110, uint64(i)*gibibyte)
		r.steps(2)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	threadTime := func() float64 {
		var now unix.Timespec
		must(b, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now))
		return float64(now.Nano())
	}
	var spent [2]float64
	for b.Loop() {
		for i, r := range rigs {
			before := threadTime()
			r.step()
			spent[i] += threadTime() - before
		}
	}
	b.ReportMetric(spent[1]/spent[0], "with/without")
}
