package workload

import (
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/incident"
	"github.com/workloadexporter/workload_exporter/workload/internal/lifecycle"
)

// Lifecycle holds the counters of one App. The zero App has the OOM kills that could not be given a name.
type Lifecycle struct {
	App
	// Namespace is that of a Kubernetes pod, and else empty. It tells apps of one name apart.
	Namespace               string
	Starts, Exits, OOMKills procfs.Maybe[uint64]
	LastExitCode            procfs.Maybe[int]
	// LastOOMKill is the step that counted the latest kill, even while the counters are held. Zero: none.
	LastOOMKill time.Time
	// CPUTime is all that its workloads have used, living and ended.
	CPUTime procfs.Maybe[time.Duration]
	// LastExit, LastCause and LastMemoryPeak are of the latest exit, even while the counters are held. Zero: none.
	LastExit       time.Time
	LastCause      Cause
	LastMemoryPeak procfs.Maybe[uint64]
}

// ExitCount is how often the workloads of one app have ended for one cause. It is held at zero as an app's counters are.
type ExitCount struct {
	App
	Namespace string
	Cause     Cause
	Count     uint64
}

func identityOf(t *Target) lifecycle.Identity {
	return lifecycle.Identity{Cgroup: t.Cgroup, Pending: t.Pending, Followed: t.Restarts.OK, Who: incident.Who{
		App: lifecycle.AppOf(t.Appname, t.Entrypoint, t.Orchestrator, t.Namespace), ID: t.ID, Name: t.Name, Image: t.Image, Namespace: t.Namespace,
	}}
}

func appOfPhase(app lifecycle.App) App {
	return App{Appname: app.Appname, Entrypoint: app.Entrypoint, Orchestrator: app.Orchestrator}
}

func (s *Sampler) takeEvents(events []Event) {
	for i := range events {
		e := &events[i]
		who := identityOf(&Target{App: e.App, ID: e.ID, Cgroup: e.Cgroup, Name: e.Name, Image: e.Image, Namespace: e.Namespace})
		switch e.Kind {
		case Started:
			s.lifecycle.Started(who)
		case OutOfMemory:
			s.lifecycle.OutOfMemory(who)
		case Exited:
			s.lifecycle.Exited(who, lifecycle.Exit{
				Time: e.Time, Cause: lifecycle.Cause(e.Cause), Code: e.ExitCode, Signal: e.Signal, Ran: e.Ran, CPUTime: e.CPUTime, MemoryPeak: e.MemoryPeak,
			})
		}
	}
}

// finishLifecycle takes in the runtimes' events, and publishes the apps' counters and the incidents.
func (s *Sampler) finishLifecycle(discovery *Discovery, snapshot *Snapshot) {
	s.takeEvents(discovery.Events)
	for _, t := range s.running {
		s.lifecycle.Checked(&t.lifecycle, t.target.Health)
	}
	running := parts(s.running, func(t *track) *lifecycle.Workload { return &t.lifecycle })
	counters := s.lifecycle.Finish(running, directory{s, discovery.Inactive}, s.reader.Node.Has("memory"))
	snapshot.Apps = make([]Lifecycle, len(counters))
	for i := range counters {
		c := &counters[i]
		snapshot.Apps[i] = Lifecycle{
			App: appOfPhase(c.App), Namespace: c.Namespace, Starts: c.Starts, Exits: c.Exits, OOMKills: c.OOMKills, CPUTime: c.CPUTime,
			LastExitCode: c.LastExitCode, LastOOMKill: c.LastOOMKill,
			LastExit: c.LastExit.Time, LastCause: Cause(c.LastExit.Cause), LastMemoryPeak: c.LastExit.MemoryPeak,
		}
		for _, exits := range c.Causes {
			snapshot.Exits = append(snapshot.Exits, ExitCount{App: appOfPhase(c.App), Namespace: c.Namespace, Cause: Cause(exits.Cause), Count: exits.Count})
		}
	}
	s.publishIncidents(snapshot)
}

// A directory answers the lifecycle phase's questions from the source.
type directory struct {
	sampler  *Sampler
	inactive []*Inactive
}

func (d directory) Identify(cgroup string) (lifecycle.Identity, bool) {
	target, _ := d.sampler.name(cgroup)
	if target == nil {
		return lifecycle.Identity{}, false
	}
	return identityOf(target), true
}

func (d directory) LastExit(id string) (lifecycle.Exit, bool) {
	i := slices.IndexFunc(d.inactive, func(w *Inactive) bool { return w.ID == id })
	if i < 0 {
		return lifecycle.Exit{}, false
	}
	return lifecycle.Exit{Time: d.inactive[i].Ended, Cause: lifecycle.Cause(d.inactive[i].Cause)}, true
}
