package workload

import (
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
)

// namingRig is a source that takes every *.service and *.scope for a workload.
type namingRig struct{ *rig }

func (namingRig) Name(cgroup string, _ bool) (*Target, bool) {
	name, kind, _ := strings.Cut(path.Base(cgroup), ".")
	if kind != "service" && kind != "scope" {
		return nil, false
	}
	return &Target{ID: name, App: appOf(name), Cgroup: cgroup}, kind == "scope"
}

func TestAJobThatNoStepSeesCountsForItsAppAlone(t *testing.T) {
	r := newRig(t)
	r.sampler.config.Source = namingRig{r}
	r.sampler.watcher.Start()
	defer r.sampler.watcher.Stop()
	r.add("runner.service", simnode.Cgroup{})
	r.WriteCgroup(cgroupOf("runner.service/main"), simnode.Cgroup{})
	r.step()

	// On a busy machine the watcher can miss a job, which is then run again.
	runs := map[string]uint64{}
	run := func(name string, cgroups ...string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); runs[name] == 0; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%s was never counted", name)
			}
			for _, cgroup := range cgroups {
				r.WriteCgroup(cgroupOf(cgroup), simnode.Cgroup{User: 2 * second})
			}
			time.Sleep(200 * time.Millisecond)
			for i := range cgroups {
				r.RemoveCgroup(cgroupOf(cgroups[len(cgroups)-1-i]))
			}
			time.Sleep(100 * time.Millisecond)
			for _, a := range r.step().Apps {
				runs[a.Appname] = a.Exits.Value
			}
		}
	}
	run("job", "job.service")
	run("payload", "quadlet.service", "quadlet.service/payload.scope")
	run("build", "runner.service/build.scope")
	r.set("runner.service", simnode.Cgroup{User: (2*runs["build"] + 1) * second})

	got := map[string]procfs.Maybe[time.Duration]{}
	for _, a := range r.step().Apps[1:] {
		got[a.Appname] = a.CPUTime
		equal(t, a.Appname+"'s starts", a.Starts, a.Exits)
	}
	twoEach := func(name string) procfs.Maybe[time.Duration] {
		return procfs.Some(2 * time.Second * time.Duration(runs[name]))
	}
	equal(t, "CPU times", got, map[string]procfs.Maybe[time.Duration]{
		"job": twoEach("job"), "payload": twoEach("payload"), "build": twoEach("build"), "runner.service": procfs.Some(time.Second),
	})
}

func TestAJobCountsWhoseCgroupAStepFindsBeforeItsProcess(t *testing.T) {
	for name, afterwards := range map[string]func(*rig){"is kept": func(*rig) {}, "is removed": func(r *rig) { r.remove("job") }} {
		t.Run("its cgroup "+name, func(t *testing.T) {
			r := newRig(t)
			r.sampler.reader.Clock.Wall = time.Now
			r.step()
			r.add("job", simnode.Cgroup{Empty: true}).Source = ""
			r.add("idle", simnode.Cgroup{Empty: true}).Source = ""
			r.sampler.watcher.Start()
			defer r.sampler.watcher.Stop()
			r.step()

			for _, empty := range []bool{false, true} {
				r.set("job", simnode.Cgroup{Empty: empty, User: second})
				r.sampler.watcher.CatchUp()
			}
			afterwards(r)
			r.steps(2)
			r.hasCauses("job:unknown=1", "")
		})
	}
}

// withOnlyTheWatcher moves the rig to the machine's clock. The watcher goes by that, and drops what is older than a step's reading.
func (r *rig) withOnlyTheWatcher() {
	r.now.Wall = time.Now().Add(-time.Minute)
	r.withoutRuntime()
	r.sampler.reader.Clock.Wall = time.Now
}

// A node that runs out of memory can hold a step up for half a minute.
func TestAKillIsNamedWhoseCgroupGoesInTheMiddleOfAStep(t *testing.T) {
	for name, beforeItGoes := range map[string]func(*rig){
		"unread": func(*rig) {},
		"read by the watcher": func(r *rig) {
			r.set("old", simnode.Cgroup{Empty: true, OOMs: 1, OOMKills: 4})
			r.sampler.watcher.CatchUp()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newKillRig(t)
			r.withOnlyTheWatcher()
			began, uptime := time.Now(), r.sampler.reader.Clock.Uptime()
			r.sampler.reader.Clock.Uptime = func() time.Duration { return uptime + time.Since(began) }
			r.sampler.watcher.Start()
			defer r.sampler.watcher.Stop()
			r.steps(3)

			kill := sync.OnceFunc(func() {
				beforeItGoes(r)
				r.RemoveCgroup(cgroupOf("old"))
				r.WriteCgroup("/s.slice", simnode.Cgroup{OOMs: 1, OOMsBelow: 1, OOMKills: 41, OOMKillsBelow: 41})
			})
			r.sampler.lifecycle.workloads = nil
			r.sampler.reader.Clock.Wall = func() time.Time {
				if len(r.sampler.lifecycle.workloads) > 0 { // They have been read, and their kills are about to be counted.
					kill()
				}
				return time.Now()
			}
			r.steps(2)
			r.hasCauses("old:oom_own_limit=1", "old:exit:oom_own_limit*1")
		})
	}
}

// A user's unit has no runtime to ask, and its cgroup can be gone before anybody has read its kill.
func TestAKillIsAnUnreadCgroupsOnlyIfNoOtherHasGone(t *testing.T) {
	for name, test := range map[string]struct {
		strangers        []string
		exits, incidents string
	}{
		"alone":          {nil, "old:oom_own_limit=1", "old:exit:oom_own_limit*1"},
		"beside another": {[]string{"stranger"}, "old:unknown=1", ":oom_kill:oom*1"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newKillRig(t)
			r.set("stranger", simnode.Cgroup{})
			r.withOnlyTheWatcher()
			r.sampler.watcher.Start()
			defer r.sampler.watcher.Stop()
			r.steps(3)

			r.remove("old")
			for _, stranger := range test.strangers {
				r.RemoveCgroup(cgroupOf(stranger))
			}
			r.WriteCgroup("/s.slice", simnode.Cgroup{OOMs: 1, OOMsBelow: 1, OOMKills: 41, OOMKillsBelow: 41})
			r.step()
			r.hasCauses(test.exits, test.incidents)
		})
	}
}
