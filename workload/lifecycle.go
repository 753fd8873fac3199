package workload

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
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

// finishLifecycle takes in the runtimes' events, and returns the apps' counters.
func (s *Sampler) finishLifecycle(events []Event) []Lifecycle {
	for _, event := range events {
		who := lifecycle.Identity{ID: event.ID, App: lifecycle.App(event.App), Cgroup: event.Cgroup}
		switch event.Kind {
		case Started:
			s.lifecycle.Started(who)
		case OutOfMemory:
			s.lifecycle.OutOfMemory(who)
		case Exited:
			s.lifecycle.Exited(who, event.ExitCode)
		}
	}
	running := parts(s.running, func(t *track) *lifecycle.Workload { return &t.lifecycle })
	counters := s.lifecycle.Finish(running, s.reader.Step.Began, s.reader.Node.Has("memory"))
	apps := make([]Lifecycle, len(counters))
	for i, c := range counters {
		apps[i] = Lifecycle{App: App(c.App), Starts: c.Starts, Exits: c.Exits, OOMKills: c.OOMKills, LastExitCode: c.LastExitCode, LastOOMKill: c.LastOOMKill}
	}
	return apps
}
