package collector

import "github.com/workloadexporter/workload_exporter/workload"

func infoRows() []row {
	return []row{
		{name: "workload_info", kind: gauge, help: "The workload's names and labels. network is own, host, or the id of the workload that reports the namespace.",
			from: describedWorkloads.each(func(e *emitter, _ *workload.Workload) { e.number(1) })},
		{name: "workload_start_time_seconds", kind: gauge, help: "When the workload's oldest process started, since the Unix epoch.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.float(w.StartTime) })},
		{name: "workload_health_status", kind: gauge, by: []string{"status"}, help: "1 for the result of the runtime's health check, and 0 for the others.",
			from: workloads.each(func(e *emitter, w *workload.Workload) {
				if w.Health == "" {
					return
				}
				for _, status := range []string{"healthy", "starting", "unhealthy"} {
					e.flag(w.Health == status, status)
				}
			})},
	}
}
