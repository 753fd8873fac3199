package collector

import (
	"cmp"
	"slices"

	"github.com/workloadexporter/workload_exporter/workload"
)

var stateLabels = []string{"appname", "containerID", "entrypoint", "name", "namespace", "orchestrator", "owner_kind", "pod"}

var inactive = labelledBy(
	list[workload.Inactive]{scope: InactiveScope, items: func(s *workload.Snapshot) []workload.Inactive { return s.Inactive }},
	stateLabels,
	func(_ *workload.Snapshot, w *workload.Inactive) *workload.Target { return w.Target },
	func(names []string, t *workload.Target) labelSet {
		return newLabels(names, t.Appname, t.ID, t.Entrypoint, t.Name, t.Namespace, t.Orchestrator, t.OwnerKind, t.Pod)
	})

// inactiveWorkloads has the labels of workloads.
var inactiveWorkloads = inactive.only(workloads.identity.names...)

// A count of restarts keeps one series where each run has a new id.
var (
	restartingWorkloads = labelledBy(workloads, workloads.identity.names,
		func(_ *workload.Snapshot, w *workload.Workload) *workload.Target { return w.Target }, restartsLabels)
	restartingInactive = labelledBy(inactive, workloads.identity.names,
		func(_ *workload.Snapshot, w *workload.Inactive) *workload.Target { return w.Target }, restartsLabels)
)

func restartsLabels(names []string, t *workload.Target) labelSet {
	if !t.Restarts.OK {
		return nil
	}
	return newLabels(names, t.Appname, cmp.Or(t.RestartsID, t.ID), t.Entrypoint, t.Namespace, t.Pod)
}

func stateRows() []row {
	return []row{
		{name: "workload_state", kind: gauge, by: []string{"state"},
			help: "1 for the workload's present state: running, paused, restarting, created, stopped or failed.",
			from: slices.Concat(
				describedWorkloads.only(stateLabels...).each(func(e *emitter, w *workload.Workload) { e.number(1, string(w.State)) }),
				inactive.each(func(e *emitter, w *workload.Inactive) { e.number(1, string(w.State)) }))},
		{name: "workload_restarts_total", kind: counter,
			help: "The runtime's own count of the workload's automatic restarts. In a pod, containerID is the pod's UID and the container's name.",
			from: slices.Concat(
				restartingWorkloads.each(func(e *emitter, w *workload.Workload) { e.count(w.Restarts) }),
				restartingInactive.each(func(e *emitter, w *workload.Inactive) { e.count(w.Restarts) }))},
	}
}
