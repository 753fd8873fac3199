package workload

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// newKillRig has taken its first step, at which /s.slice had 40 kills: 3 in the workload "old", and 5 in a cgroup that
// is not reported.
func newKillRig(t failer, adjust ...func(*Config)) *rig {
	r := newRig(t, adjust...)
	r.add("old", simnode.Cgroup{OOMKills: 3, Procs: []int{1}})
	r.set("hidden", simnode.Cgroup{OOMKills: 5})
	r.sliceKills(0)
	r.tell("old", started)
	r.step()
	return r
}

// An event fills in a runtime's report, which has its time in At.
type event func(*runs.Report)

func started(r *runs.Report)     { r.Started = r.At }
func outOfMemory(r *runs.Report) { r.OOMAt = r.At }
func stopAsked(r *runs.Report)   { r.Stop = runs.StopAsked }

var killed = exited(137)

func exited(code int, more ...event) event {
	return func(r *runs.Report) {
		r.Ended, r.ExitCode = r.At, procfs.Some(code)
		for _, e := range more {
			e(r)
		}
	}
}

func result(is runs.Result) event {
	return func(r *runs.Report) { r.Result = is }
}

// tell queues events, which have happened one after another just after the last step.
func (r *rig) tell(name string, events ...event) {
	for _, e := range events {
		r.reported += time.Microsecond
		report := runs.Report{Who: runs.Who{ID: name, App: appOf(name)}, Source: testSource, At: r.now.Wall.Add(r.reported), Cgroup: cgroupOf(name)}
		e(&report)
		r.reports = append(r.reports, report)
	}
}

// sliceKills sets how many more kills /s.slice has counted below it.
func (r *rig) sliceKills(fresh uint64) {
	r.WriteCgroup("/s.slice", simnode.Cgroup{OOMKills: 40 + fresh, OOMKillsBelow: 40 + fresh})
}

func (r *rig) yield(name string) {
	r.unlist(name)
	r.withdrawn = append(r.withdrawn, Withdrawal{Cgroup: cgroupOf(name), Reason: Yielded})
}

// hasCounts checks the apps that have counted anything, each as name=starts/exits/kills.
func (r *rig) hasCounts(want string) {
	r.t.Helper()
	var got []string
	for _, a := range r.sampler.Snapshot().Apps {
		if a.Starts.Value+a.Exits.Value+a.OOMKills.Value > 0 {
			got = append(got, fmt.Sprintf("%s=%d/%d/%d", a.Appname, a.Starts.Value, a.Exits.Value, a.OOMKills.Value))
		}
	}
	equal(r.t, "counts", strings.Join(got, " "), want)
}

func TestEachStartExitAndKillCountsOnce(t *testing.T) {
	for name, test := range map[string]struct {
		happen func(*rig)
		want   string
	}{
		"what was there at the first start": {func(*rig) {}, ""},
		"a kill in a workload that lives on": {func(r *rig) {
			r.set("old", simnode.Cgroup{OOMKills: 4})
			r.sliceKills(1)
			r.tell("old", outOfMemory)
		}, "old=0/0/1"},
		"the workload shows the kill a step before its slice": {func(r *rig) {
			r.set("old", simnode.Cgroup{OOMKills: 4})
			r.step()
			r.sliceKills(1)
		}, "old=0/0/1"},
		"a new workload that already has a kill": {func(r *rig) {
			r.add("a", simnode.Cgroup{OOMKills: 1})
			r.sliceKills(1)
			r.tell("a", started, outOfMemory)
		}, "a=1/0/1"},
		"a workload that leaves the list and comes back": {func(r *rig) {
			r.withoutRuntime()
			r.unlist("old")
			r.step()
			r.add("old", simnode.Cgroup{OOMKills: 3})
		}, "old=1/1/0"},
		"a unit in which a container comes and goes": {func(r *rig) {
			r.yield("old")
			r.add("old/job", simnode.Cgroup{OOMKills: 1})
			r.set("old", simnode.Cgroup{OOMKills: 4, OOMKillsBelow: 1})
			r.sliceKills(1)
			r.steps(2)
			r.restart(func() {})
			r.step()
			r.remove("old/job")
			r.unlist("job")
			r.withdrawn = nil
			r.add("old", simnode.Cgroup{OOMKills: 4, OOMKillsBelow: 1})
		}, "job=1/1/1"},
		"a unit that ends with a container inside": {func(r *rig) {
			r.yield("old")
			r.steps(2)
			r.remove("old")
			r.withdrawn = nil
		}, "old=0/1/0"},
		"a unit that had a container inside from the first": {func(r *rig) {
			r.add("a", simnode.Cgroup{})
			r.yield("a")
			r.step()
			r.withdrawn = nil
			r.add("a", simnode.Cgroup{})
			r.sliceKills(1)
		}, "=0/0/1"},
		"a workload that a filter drops": {func(r *rig) {
			r.unlist("old")
			r.withdrawn = []Withdrawal{{Cgroup: cgroupOf("old"), Reason: Filtered}}
		}, ""},
		"a cgroup that stays behind empty and is used again": {func(r *rig) {
			r.withoutRuntime()
			r.set("old", simnode.Cgroup{OOMKills: 4, Empty: true})
			r.sliceKills(1)
			r.steps(2)
			r.set("old", simnode.Cgroup{OOMKills: 4})
		}, "old=1/1/1"},
		"a kill while the workload's count cannot be read, and a later one": {func(r *rig) {
			r.WriteCgroupFile(cgroupOf("old"), "memory.events", "")
			r.sliceKills(1)
			r.steps(3)
			r.restart(func() { r.set("old", simnode.Cgroup{OOMKills: 4}) })
			r.steps(5)
			r.hasCounts("=0/0/1")
			r.sliceKills(2)
		}, "=0/0/2"},
		"old kills come into view while the slice's count cannot be read": {func(r *rig) {
			r.WriteCgroupFile("/s.slice", "memory.events", "")
			r.add("hidden", simnode.Cgroup{OOMKills: 5})
		}, "hidden=1/0/0"},
		"old kills come into view in the step of a neighbour's kill": {func(r *rig) {
			r.add("hidden", simnode.Cgroup{OOMKills: 5})
			r.set("old", simnode.Cgroup{OOMKills: 4})
			r.sliceKills(1)
		}, "hidden=1/0/0 old=0/0/1"},
		"a life shorter than a step": {func(r *rig) {
			r.sliceKills(1)
			r.tell("a", started, outOfMemory, killed)
		}, "a=1/1/1"},
		"status 137 beside somebody's kill": {func(r *rig) {
			r.sliceKills(1)
			r.tell("a", started, killed)
		}, "=0/0/1 a=1/1/0"},
		"the events come a step late": {func(r *rig) {
			r.sliceKills(1)
			r.tell("a", started, killed, outOfMemory)
			r.deaf = true
			r.step()
			r.deaf = false
		}, "a=1/1/1"},
		"a crash loop within one step": {func(r *rig) {
			r.sliceKills(2)
			r.tell("a", started, outOfMemory, killed, started, outOfMemory, killed, started)
			r.add("a", simnode.Cgroup{})
		}, "a=3/2/2"},
		"an event alone counts no kill": {func(r *rig) { r.tell("a", started, outOfMemory, killed) }, "a=1/1/0"},
		"an old exit names nothing": {func(r *rig) {
			r.tell("a", outOfMemory, killed)
			r.steps(4)
			r.sliceKills(1)
		}, "=0/0/1 a=0/1/0"},
		"two exits and one kill": {func(r *rig) {
			r.sliceKills(1)
			r.tell("a", killed)
			r.tell("b", killed)
		}, "=0/0/1 a=0/1/0 b=0/1/0"},
		"a late OOM event beats a mere exit code": {func(r *rig) {
			r.sliceKills(1)
			r.tell("a", killed)
			r.step()
			r.tell("b", outOfMemory, killed)
		}, "a=0/1/0 b=0/1/1"},
		"an exit that its own file explains": {func(r *rig) {
			r.set("old", simnode.Cgroup{OOMKills: 4, Empty: true})
			r.sliceKills(2)
			r.tell("old", outOfMemory, killed)
		}, "=0/0/1 old=0/1/1"},
		"an exit in another slice": {func(r *rig) {
			r.WriteCgroup("/user.slice", simnode.Cgroup{OOMKills: 1})
			r.remove("old")
			r.tell("old", killed)
		}, "=0/0/1 old=0/1/0"},
		"a restart in a new cgroup": {func(r *rig) {
			r.RemoveCgroup(cgroupOf("old"))
			r.set("old", simnode.Cgroup{OOMKills: 1})
			r.sliceKills(1)
		}, "old=1/1/1"},
		"a workload that waits for its name": {func(r *rig) {
			target := r.add("a", simnode.Cgroup{OOMKills: 1})
			target.App, target.Pending = appOf("4f6c0a"), true
			r.sliceKills(1)
			r.step()
			r.remove("a")
			r.tell("a", killed)
		}, "a=1/1/1"},
		"a workload at the top of the tree": {func(r *rig) {
			r.addAt("/lxc", simnode.Cgroup{OOMKills: 1})
			r.step()
			r.WriteCgroup("/lxc", simnode.Cgroup{OOMKills: 2})
		}, "lxc=1/0/2"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newKillRig(t)
			test.happen(r)
			r.steps(8)
			r.hasCounts(test.want)
		})
	}
}

func TestANewAppIsHeldAtZeroAndKeptAfterItsEnd(t *testing.T) {
	r := newKillRig(t, only(LifecycleSignal), func(c *Config) { c.LifecycleHold, c.LifecycleRetention = 65*time.Second, 2*time.Minute })
	r.sliceKills(1)
	r.tell("a", started, outOfMemory, killed)
	for range 7 {
		a := r.step().Apps[1]
		equal(t, "held", []procfs.Maybe[uint64]{a.Starts, a.Exits, a.OOMKills}, []procfs.Maybe[uint64]{n(0), n(0), n(0)})
		equal(t, "not held", fmt.Sprint(a.LastExit.ExitCode.Value, a.LastExit.Cause, a.LastOOMKill.Unix()), "137oom_node1800000020")
	}
	for range 12 {
		r.step()
		r.hasCounts("a=1/1/1")
	}
	equal(t, "apps after the retention", len(r.step().Apps), 2)
}

func TestKillsAreUnknownWithoutTheMemoryController(t *testing.T) {
	r := newRig(t)
	r.add("a", simnode.Cgroup{})
	r.RemoveCgroupFile(cgroupOf("a"), "memory.events")
	equal(t, "apps", r.step().Apps, []runs.Counters{{OOMKills: n(0)}, {AppName: runs.AppName{App: appOf("a")}, Starts: n(0), Exits: n(0), CPUTime: procfs.Some(time.Duration(0))}})
	r.WriteCgroupFile("/", "cgroup.controllers", "cpu\n")
	equal(t, "nameless kills", r.step().Apps[0].OOMKills, noCount)
}

func TestKeptAppsAreCappedAndLoseNoKill(t *testing.T) {
	const maxKeptApps = 5000
	const apps = maxKeptApps + 100
	r := newKillRig(t, only(LifecycleSignal), func(c *Config) { c.LifecycleHold = 2 * testStep })
	r.sliceKills(apps)
	for i := range apps {
		r.tell(fmt.Sprint("job", i), started, outOfMemory, killed)
	}
	r.steps(3)
	s := r.sampler.Snapshot()
	var kills uint64
	for _, a := range s.Apps {
		kills += a.OOMKills.Value
	}
	equal(t, "apps", len(s.Apps), maxKeptApps+2)
	equal(t, "kills", kills, apps)
	equal(t, "refusals", s.Refusals[1], Refusal{Limit: "kept_apps", Count: 100})
}
