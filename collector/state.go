package collector

import (
	"slices"

	"github.com/workloadexporter/workload_exporter/workload"
)

var stateLabels = []string{"appname", "containerID", "entrypoint", "name", "namespace", "orchestrator"}

var inactive = labelledBy(
	list[workload.Inactive]{scope: InactiveScope, items: func(s *workload.Snapshot) []workload.Inactive { return s.Inactive }},
	stateLabels,
	func(_ *workload.Snapshot, w *workload.Inactive) *workload.Target { return w.Target },
	func(names []string, t *workload.Target) labelSet {
		return newLabels(names, t.Appname, t.ID, t.Entrypoint, t.Name, t.Namespace, t.Orchestrator)
	})

// inactiveWorkloads has the labels of workloads.
var inactiveWorkloads = inactive.only(workloads.identity.names...)

func stateRows() []row {
	return []row{
		{name: "workload_state", kind: gauge, by: []string{"state"},
			help: "1 for the workload's present state: running, paused, restarting, created, stopped or failed.",
			from: slices.Concat(
				describedWorkloads.only(stateLabels...).each(func(e *emitter, w *workload.Workload) { e.number(1, string(w.State)) }),
				inactive.each(func(e *emitter, w *workload.Inactive) { e.number(1, string(w.State)) }))},
		{name: "workload_restarts_total", kind: counter, help: "The runtime's own count of the workload's automatic restarts.",
			from: slices.Concat(
				workloads.each(func(e *emitter, w *workload.Workload) { e.count(w.Restarts) }),
				inactiveWorkloads.each(func(e *emitter, w *workload.Inactive) { e.count(w.Restarts) }))},
	}
}
