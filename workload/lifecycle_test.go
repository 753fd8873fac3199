package workload

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
)

// newKillRig has taken its first step, at which /s.slice had 40 kills and its workload "old" 3 of them.
func newKillRig(t failer, adjust ...func(*Config)) *rig {
	r := newRig(t, adjust...)
	r.add("old", simnode.Cgroup{OOMKills: 3, Procs: []int{1}})
	r.sliceKills(0)
	r.tell("old", Started)
	r.step()
	return r
}

func (r *rig) sliceKills(fresh uint64) {
	r.WriteCgroup("/s.slice", simnode.Cgroup{OOMKills: 40 + fresh})
}

// tell queues events. An exit has the code 137.
func (r *rig) tell(name string, kinds ...EventKind) {
	for _, kind := range kinds {
		event := Event{Kind: kind, ID: name, App: appOf(name)}
		if kind == Exited {
			event.ExitCode = procfs.Some(137)
		}
		r.events = append(r.events, event)
	}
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
			r.tell("old", OutOfMemory)
		}, "old=0/0/1"},
		"the workload shows the kill a step before its slice": {func(r *rig) {
			r.set("old", simnode.Cgroup{OOMKills: 4})
			r.step()
			r.sliceKills(1)
		}, "old=0/0/1"},
		"a new workload that already has a kill": {func(r *rig) {
			r.add("a", simnode.Cgroup{OOMKills: 1})
			r.sliceKills(1)
			r.tell("a", Started, OutOfMemory)
		}, "a=1/0/1"},
		"a workload that leaves the list and comes back": {func(r *rig) {
			r.unlist("old")
			r.step()
			r.add("old", simnode.Cgroup{OOMKills: 3})
		}, "old=1/1/0"},
		"a unit in which a container comes and goes": {func(r *rig) {
			r.yield("old")
			r.add("old/job", simnode.Cgroup{OOMKills: 1})
			r.set("old", simnode.Cgroup{OOMKills: 4})
			r.sliceKills(1)
			r.steps(2)
			r.restart(func() {})
			r.step()
			r.remove("old/job")
			r.unlist("job")
			r.withdrawn = nil
			r.add("old", simnode.Cgroup{OOMKills: 4})
		}, "job=1/1/1"},
		"a unit that ends with a container inside": {func(r *rig) {
			r.yield("old")
			r.steps(2)
			r.remove("old")
			r.withdrawn = nil
		}, "old=0/1/0"},
		"a unit that had a container inside from the first": {func(r *rig) {
			r.add("a", simnode.Cgroup{OOMKills: 2})
			r.yield("a")
			r.step()
			r.withdrawn = nil
			r.add("a", simnode.Cgroup{OOMKills: 2})
			r.sliceKills(1)
		}, "=0/0/1"},
		"a workload that a filter drops": {func(r *rig) {
			r.unlist("old")
			r.withdrawn = []Withdrawal{{Cgroup: cgroupOf("old"), Reason: Filtered}}
		}, ""},
		"a cgroup that stays behind empty and is used again": {func(r *rig) {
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
			r.steps(3)
			r.hasCounts("=0/0/1")
			r.sliceKills(2)
		}, "=0/0/2"},
		"old kills come into view while the slice's count cannot be read": {func(r *rig) {
			r.WriteCgroupFile("/s.slice", "memory.events", "")
			r.add("a", simnode.Cgroup{OOMKills: 5})
		}, "a=1/0/0"},
		"old kills come into view in the step of a neighbour's kill": {func(r *rig) {
			r.add("a", simnode.Cgroup{OOMKills: 5})
			r.set("old", simnode.Cgroup{OOMKills: 4})
			r.sliceKills(1)
		}, "a=1/0/0 old=0/0/1"},
		"a life shorter than a step": {func(r *rig) {
			r.sliceKills(1)
			r.tell("a", Started, OutOfMemory, Exited)
		}, "a=1/1/1"},
		"the OOM event is lost": {func(r *rig) {
			r.sliceKills(1)
			r.tell("a", Started, Exited)
		}, "a=1/1/1"},
		"the events come a step late": {func(r *rig) {
			r.sliceKills(1)
			r.step()
			r.tell("a", Started, Exited, OutOfMemory)
		}, "a=1/1/1"},
		"the events come a step early": {func(r *rig) {
			r.tell("a", Started, Exited)
			r.step()
			r.sliceKills(1)
		}, "a=1/1/1"},
		"a crash loop within one step": {func(r *rig) {
			r.sliceKills(2)
			r.tell("a", Started, OutOfMemory, Exited, Started, Exited, Started)
			r.add("a", simnode.Cgroup{})
		}, "a=3/2/2"},
		"a second run whose start is lost takes no other's kill": {func(r *rig) {
			r.sliceKills(3)
			r.tell("a", Started, OutOfMemory, Exited, OutOfMemory, Exited)
		}, "=0/0/1 a=1/2/2"},
		"an event alone counts no kill": {func(r *rig) { r.tell("a", Started, OutOfMemory, Exited) }, "a=1/1/0"},
		"an old exit names nothing": {func(r *rig) {
			r.tell("a", Exited)
			r.steps(4)
			r.sliceKills(1)
		}, "=0/0/1 a=0/1/0"},
		"two exits and one kill": {func(r *rig) {
			r.sliceKills(1)
			r.tell("a", Exited)
			r.tell("b", Exited)
		}, "=0/0/1 a=0/1/0 b=0/1/0"},
		"a late OOM event beats a mere exit code": {func(r *rig) {
			r.sliceKills(1)
			r.tell("a", Exited)
			r.step()
			r.tell("b", OutOfMemory, Exited)
		}, "a=0/1/0 b=0/1/1"},
		"an exit that its own file explains": {func(r *rig) {
			r.set("old", simnode.Cgroup{OOMKills: 4, Empty: true})
			r.sliceKills(2)
			r.tell("old", OutOfMemory, Exited)
		}, "=0/0/1 old=0/1/1"},
		"an exit in another slice": {func(r *rig) {
			r.WriteCgroup("/user.slice", simnode.Cgroup{OOMKills: 1})
			r.remove("old")
			r.tell("old", Exited)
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
			r.tell("a", Started, Exited)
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
			r.steps(4)
			r.hasCounts(test.want)
		})
	}
}

func TestANewAppIsHeldAtZeroAndKeptAfterItsEnd(t *testing.T) {
	r := newKillRig(t, only(LifecycleSignal), func(c *Config) { c.LifecycleHold, c.LifecycleRetention = 65*time.Second, 2*time.Minute })
	r.sliceKills(1)
	r.tell("a", Started, OutOfMemory, Exited)
	killed := r.now.Wall.Add(testStep)
	for range 7 {
		equal(t, "held", r.step().Apps[:2], []Lifecycle{{OOMKills: n(0)}, {
			App: appOf("a"), Starts: n(0), Exits: n(0), OOMKills: n(0), LastExitCode: procfs.Some(137), LastOOMKill: killed,
			LastExit: killed, LastCause: OOMCause,
		}})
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
	equal(t, "apps", r.step().Apps, []Lifecycle{{OOMKills: n(0)}, {App: appOf("a"), Starts: n(0), Exits: n(0), CPUTime: procfs.Some(time.Duration(0))}})
	r.WriteCgroupFile("/", "cgroup.controllers", "cpu\n")
	equal(t, "nameless kills", r.step().Apps[0].OOMKills, noCount)
}

func TestKeptAppsAreCappedAndLoseNoKill(t *testing.T) {
	const maxKeptApps = 5000
	const apps = maxKeptApps + 100
	r := newKillRig(t, only(LifecycleSignal), func(c *Config) { c.LifecycleHold = 2 * testStep })
	r.sliceKills(apps)
	for i := range apps {
		r.tell(fmt.Sprint("job", i), Started, OutOfMemory, Exited)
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
