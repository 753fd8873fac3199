package collector

import (
	"slices"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func cadvisorLifeRows() []row {
	return []row{
		{name: "container_health_state", kind: gauge, help: "1 if its health check passes, 0 if that fails or has yet to pass, and -1 without a check.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.float(healthState(e.snapshot, w)) })},
		{name: "container_creation_time_seconds", kind: gauge, help: "When it was made, since the Unix epoch.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.float(creationTime(w)) })},
		{name: "container_start_time_seconds", kind: gauge, help: "When its oldest process started, since the Unix epoch.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.float(w.StartTime) })},
		{name: "container_last_seen", kind: gauge, help: "When it was last seen, since the Unix epoch. Its timestamp makes it linger for five minutes.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) {
				e.timestamp = w.ReadTime.UnixMilli()
				e.number(float64(w.ReadTime.Unix()))
			})},
	}
}

// restartable is true for what a runtime can stop and start again as the same container. The kubelet makes a new one.
func restartable(t *workload.Target) bool {
	return t.Kind == workload.Container && t.Orchestrator != kubernetes
}

// healthState is unknown for a container that may have a check, which its runtime is not there to tell of.
func healthState(s *workload.Snapshot, w *workload.Workload) procfs.Maybe[float64] {
	dockerDown := func(source workload.SourceStatus) bool {
		return source.Name == "docker" && source.State == workload.SourceDown
	}
	switch {
	case w.Health == "healthy":
		return procfs.Some(1.0)
	case w.Health != "":
		return procfs.Some(0.0)
	case restartable(w.Target) && (w.Name == "" || slices.ContainsFunc(s.Sources, dockerDown)):
		return procfs.Maybe[float64]{}
	}
	return procfs.Some(-1.0)
}

// creationTime is the runtime's word, or else the start of what is made anew for each run.
func creationTime(w *workload.Workload) procfs.Maybe[float64] {
	switch {
	case !w.Created.IsZero():
		return procfs.Some(float64(w.Created.Unix()))
	case restartable(w.Target):
		return procfs.Maybe[float64]{}
	}
	return w.StartTime
}
