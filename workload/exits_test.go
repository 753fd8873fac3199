package workload

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

func (r *rig) exit(name string, code int, more ...event) {
	r.tell(name, exited(code, more...))
}

// withoutRuntime is a node where nobody tells of exits.
func (r *rig) withoutRuntime() {
	r.change("old", func(t *Target) { t.Source = "" })
	r.deaf, r.reports, r.stored = true, nil, Records{}
	r.start()
	r.step()
}

// hasCauses checks the exits by cause, each as name:cause=count, and the incidents, each as id:kind:cause*count.
func (r *rig) hasCauses(exits, incidents string) {
	r.t.Helper()
	var gotExits, gotIncidents []string
	s := r.sampler.Snapshot()
	for _, a := range s.Apps {
		for _, c := range a.Causes {
			gotExits = append(gotExits, fmt.Sprintf("%s:%s=%d", strings.TrimPrefix(a.Namespace+"/"+a.Appname, "/"), c.Cause, c.Count))
		}
	}
	for _, i := range s.Incidents {
		gotIncidents = append(gotIncidents, fmt.Sprintf("%.12s:%s:%s*%d", i.ID, i.Kind, i.Cause, i.Count))
	}
	slices.Sort(gotIncidents)
	equal(r.t, "exits by cause", strings.Join(gotExits, " "), exits)
	equal(r.t, "incidents", strings.Join(gotIncidents, " "), incidents)
}

// killAtOwnLimit has the kernel kill some processes of "old".
func (r *rig) killAtOwnLimit(processes uint64, c simnode.Cgroup) {
	c.OOMs, c.OOMKills, c.MemoryMax = 1, 3+processes, 64
	r.set("old", c)
	r.WriteCgroup("/s.slice", simnode.Cgroup{OOMs: 1, OOMsBelow: 1, OOMKills: 40 + processes, OOMKillsBelow: 40 + processes, OOMGroupKills: c.OOMGroupKills})
}

func (r *rig) health(status string) {
	r.change("old", func(t *Target) { t.Health = status })
	r.step()
}

func TestEachExitHasOneCause(t *testing.T) {
	for name, test := range map[string]struct {
		happen           func(*rig)
		exits, incidents string
	}{
		"codes alone": {func(r *rig) {
			for _, code := range []int{0, 0, 1, 2, 137, 143} {
				r.tell("a", started, exited(code))
			}
		}, "a:completed=2 a:error=2 a:unknown=2", "a:exit:error*2"},
		"no runtime tells": {func(r *rig) { r.remove("old") }, "old:unknown=1", ""},
		"the event comes a step after the cgroup went": {func(r *rig) {
			r.remove("old")
			r.exit("old", 1, result(runs.TimedOut))
			r.deaf = true
			r.step()
			r.deaf = false
		}, "old:timeout=1", "old:exit:timeout*1"},
		"a stop that needed SIGKILL, and then another's kill": {func(r *rig) {
			r.remove("old")
			r.exit("old", 137, stopAsked)
			r.sliceKills(1)
			r.steps(5)
			r.hasCounts("=0/0/1 old=0/1/0")
		}, "old:stopped=1", ":oom_kill:oom*1"},
		"a group kill of three processes, with no runtime": {func(r *rig) {
			r.withoutRuntime()
			r.killAtOwnLimit(3, simnode.Cgroup{Empty: true, OOMGroupKills: 1})
			r.step()
			r.hasCauses("old:oom_own_limit=1", "old:exit:oom_own_limit*1")
			r.hasCounts("old=0/1/3")
		}, "old:oom_own_limit=1", "old:exit:oom_own_limit*1"},
		"a kill that it survives": {func(r *rig) { r.killAtOwnLimit(1, simnode.Cgroup{}) }, "", "old:oom_kill:oom_own_limit*1"},
		"a unit that goes on after kills loses its main process, which takes a step to die": {func(r *rig) {
			r.killAtOwnLimit(1, simnode.Cgroup{})
			r.step()
			r.remove("old")
			r.exit("old", 137, func(r *runs.Report) { r.Signal = procfs.Some(9) })
		}, "old:oom_own_limit=1", "old:exit:oom_own_limit*1"},
		"a kill at the slice's limit": {func(r *rig) {
			r.set("old", simnode.Cgroup{Empty: true, OOMKills: 4})
			r.WriteCgroup("/s.slice", simnode.Cgroup{OOMs: 1, OOMKills: 41, OOMKillsBelow: 41, MemoryMax: 100})
			r.exit("old", 137)
			one := r.step().Incidents[0]
			equal(r.t, "limit", fmt.Sprint(one.MemoryLimit.Value, one.MemoryLimitCgroup), "100/s.slice")
		}, "old:oom_parent_limit=1", "old:exit:oom_parent_limit*1"},
		"the node runs out": {func(r *rig) {
			r.set("old", simnode.Cgroup{Empty: true, OOMKills: 4})
			r.sliceKills(1)
			r.exit("old", 137)
		}, "old:oom_node=1", "old:exit:oom_node*1"},
		"the node runs out, and a neighbour exits in the same step": {func(r *rig) {
			r.remove("old")
			r.sliceKills(1)
			r.tell("old", outOfMemory, killed)
			r.tell("a", started, exited(0))
		}, "a:completed=1 old:oom_node=1", "old:exit:oom_node*1"},
		"a runtime's word of a kill that no file shows": {func(r *rig) { r.exit("a", 137, result(runs.OutOfMemory)) }, "a:oom=1", "a:exit:oom*1"},
		"an exit while the exporter is down, which the runtime has on record": {func(r *rig) {
			r.restart(func() {
				r.remove("old")
				r.exit("old", 1, func(r *runs.Report) { r.Stop = runs.StopRuledOut })
				r.pass(time.Hour)
				r.heardSince = r.now.Wall
			})
		}, "old:error=1", "old:exit:error*1"},
		"the exporter is killed before the cause is settled": {func(r *rig) {
			r.exit("a", 1)
			r.step()
			r.crash(func() {})
			r.step()
			r.crash(func() {})
		}, "a:error=1", "a:exit:error*1"},
		"a check turns unhealthy, and its runtime is down for a while": {func(r *rig) {
			for _, status := range []string{"healthy", "unhealthy", "", "unhealthy"} {
				r.health(status)
			}
			r.restart(func() {})
		}, "", "old:unhealthy:*1"},
		"unhealthy at first sight": {func(r *rig) { r.health("unhealthy") }, "", ""},
		"one pod name in two namespaces, and containerd's namespaces": {func(r *rig) {
			for _, namespace := range []string{"prod", "staging"} {
				for _, orchestrator := range []string{"kubernetes", "containerd"} {
					app := App{Appname: "db", Entrypoint: "main", Orchestrator: orchestrator}
					r.exit(namespace+orchestrator, 0, stopAsked, func(r *runs.Report) { r.App, r.Namespace = app, namespace })
				}
			}
		}, "db:stopped=2 prod/db:stopped=1 staging/db:stopped=1", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newKillRig(t)
			test.happen(r)
			r.steps(8)
			r.hasCauses(test.exits, test.incidents)
		})
	}
}

func TestANewCauseIsHeldAtZeroButTheLastExitIsNot(t *testing.T) {
	r := newKillRig(t, func(c *Config) { c.LifecycleHold = 2 * testStep })
	r.steps(3)
	r.set("old", simnode.Cgroup{Empty: true, OOMKills: 3, Peak: 77})
	r.exit("old", 1)
	old := r.step().Apps[1]
	equal(t, "last exit", fmt.Sprint(old.LastExit.Cause, old.LastExit.MemoryPeak.Value), "error77")
	r.hasCauses("old:error=0", "old:exit:error*1")
	r.steps(2)
	r.hasCauses("old:error=1", "old:exit:error*1")
}

func TestAStartWaitsAMinuteForItsName(t *testing.T) {
	id := strings.Repeat("4f", 32)
	for wait, want := range map[int]string{2: "web=1/0/0", 8: "4f4f4f4f4f4f=1/0/0"} {
		r := newKillRig(t, func(c *Config) { c.LifecycleHold = 4 * testStep })
		r.add(id, simnode.Cgroup{}).App = appOf(id[:12])
		r.steps(wait)
		r.change(id, func(t *Target) { t.App = appOf("web") })
		r.steps(6)
		r.hasCounts(want)
	}
}

func TestAKillThatOnlyAPodsCgroupHasIsThePods(t *testing.T) {
	r := newKillRig(t)
	r.WriteCgroup("/pods", simnode.Cgroup{})
	sandbox := r.addAt("/pods/pod1/sandbox", simnode.Cgroup{})
	sandbox.App, sandbox.Namespace = App{Appname: "db-0", Entrypoint: "sandbox", Orchestrator: "kubernetes"}, "prod"
	r.step()
	for _, cgroup := range []string{"/pods", "/pods/pod1"} {
		r.WriteCgroup(cgroup, simnode.Cgroup{OOMKills: 5, OOMKillsBelow: 5})
	}
	r.steps(7)
	r.hasCounts("db-0=0/0/5 db-0=1/0/0")
	equal(t, "namespace", r.sampler.Snapshot().Apps[1].Namespace, "prod")
}

func TestEveryKillCountsWhereEventsAreLocal(t *testing.T) {
	r := newKillRig(t)
	r.restart(func() {
		r.Write("proc/self/mounts", "cgroup2 /sys/fs/cgroup cgroup2 rw,memory_localevents 0 0\n")
		r.Write("proc/vmstat", "oom_kill 90\n")
	})
	r.step()
	r.set("old", simnode.Cgroup{OOMKills: 4})
	r.restart(func() { r.Write("proc/vmstat", "oom_kill 93\n") })
	r.tell("a", outOfMemory, killed)
	r.steps(4)
	r.hasCounts("=0/0/1 a=0/1/1 old=0/0/1")
	r.hasCauses("a:oom=1", ":oom_kill:oom*1 a:exit:oom*1 old:oom_kill:oom*1")
}

func TestAnAppsCPUTimeOutlivesItsWorkloadsAndTheExporter(t *testing.T) {
	r := newRig(t)
	r.add("a", simnode.Cgroup{User: 100 * second})
	hasTotal := func(seconds int) {
		t.Helper()
		equal(t, "CPU time", r.step().Apps[1].CPUTime, inSeconds(seconds))
	}
	hasTotal(0)
	r.set("a", simnode.Cgroup{User: 103 * second})
	hasTotal(3)
	r.restart(func() { r.set("a", simnode.Cgroup{User: 500 * second}) })
	hasTotal(400)
	r.RemoveCgroup(cgroupOf("a"))
	r.set("a", simnode.Cgroup{User: 2 * second})
	hasTotal(402)
	r.set("a", simnode.Cgroup{User: 7 * second, Empty: true})
	hasTotal(407)
	hasTotal(407)
	r.remove("a")
	hasTotal(407)
}

func TestWhatIsNotRunningIsListed(t *testing.T) {
	r := newKillRig(t, func(c *Config) { c.InactiveLimit = 2 })
	list := func(name string, state runs.State, ago time.Duration) {
		r.inactive = append(r.inactive, &Inactive{Target: &Target{ID: name}, State: state})
		if ago > 0 {
			r.exit(name, 143, func(report *runs.Report) { report.Ended = r.now.Wall.Add(-ago) })
		}
	}
	hasStates := func(want string) {
		t.Helper()
		var got []string
		for _, w := range r.step().Inactive {
			got = append(got, fmt.Sprint(w.ID, ":", w.State, ":", w.Cause))
		}
		equal(t, "inactive", strings.Join(got, " "), want)
	}
	list("z", runs.RestartingState, time.Minute)
	list("forgotten", runs.StoppedState, time.Hour)
	list("b", runs.StoppedState, 2*time.Minute)
	list("old", runs.StoppedState, 0)
	list("a user's", runs.StoppedState, time.Second)
	r.inactive[len(r.inactive)-1].Cgroup = "/user.slice/user-7.slice/user@7.service/a.scope"
	r.set("old", simnode.Cgroup{OOMKills: 3, Frozen: true})
	hasStates("b:stopped:unknown z:restarting:unknown")
	equal(t, "state", r.get("old").State, runs.PausedState)

	r.killAtOwnLimit(1, simnode.Cgroup{Empty: true})
	r.exit("old", 137)
	hasStates("old:failed:oom_own_limit z:restarting:unknown")
	r.inactive = nil
	hasStates("")
}

// BenchmarkAftermath is a step of 200 workloads, beside none and beside 1000 stopped containers and as many incidents.
func BenchmarkAftermath(b *testing.B) {
	for _, count := range []int{0, 1000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			r := newRig(b, func(c *Config) {
				c.Signals = slices.DeleteFunc(c.Signals, func(s Signal) bool { return s == TCPSignal || s == DescriptorsSignal })
			})
			r.addSiblings(200)
			r.step()
			for i := range count {
				name := fmt.Sprint("ended", i)
				r.inactive = append(r.inactive, &Inactive{Target: &Target{ID: name, App: appOf(name)}, State: runs.FailedState})
				r.exit(name, 1)
			}
			r.steps(7)
			equal(b, "listed", len(r.stepAfter(time.Hour).Inactive)+len(r.step().Incidents), 2*count)
			for b.Loop() {
				r.stepAfter(time.Millisecond)
			}
		})
	}
}
