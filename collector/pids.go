package collector

import "github.com/workloadexporter/workload_exporter/workload"

func pidsRows() []row {
	return []row{
		{name: "workload_pids", kind: gauge, help: "Processes and threads.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.count(w.PIDs.Current) })},
		{name: "workload_pids_limit", kind: gauge, help: "The least limit on processes and threads at and above the workload. Absent without one.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.limit(w.PIDs.Limit) })},
		{name: "workload_pids_refused_total", kind: counter,
			help: "Forks and new threads that a limit on tasks has refused. Since Linux 6.11, those at the limit of a pod or slice count for that group alone.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.count(w.PIDs.Refused) })},
	}
}
