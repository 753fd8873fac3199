package collector

import "github.com/workloadexporter/workload_exporter/workload"

func cpuRows() []row {
	return []row{
		{name: "workload_cpu_seconds_total", kind: counter, by: []string{"mode"}, help: "CPU time used.",
			from: workloads.each(func(e *emitter, w *workload.Workload) {
				e.seconds(w.CPU.System, "system")
				e.seconds(w.CPU.User, "user")
			})},
		{name: "workload_cpu_limit_cores", kind: gauge, help: "The least of the CPU quotas at and above the workload, its cpuset and the online CPUs.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.float(w.CPU.LimitCores) })},
		{name: "workload_cpu_request_cores", kind: gauge, help: "The CPU that Kubernetes has set aside for the container. Absent without a request, or without the API server.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.float(w.CPURequest) })},
		{name: "workload_cpu_periods_total", kind: counter, help: "Periods of the workload's own quota in which it ran.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.count(w.CPU.Periods) })},
		{name: "workload_cpu_throttled_periods_total", kind: counter, help: "Periods in which the workload used up its own quota.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.count(w.CPU.ThrottledPeriods) })},
		{name: "workload_cpu_throttled_seconds_total", kind: counter, help: "Time that the workload was held back by its own quota, summed over CPUs.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.seconds(w.CPU.ThrottledTime) })},
		{name: "workload_cpu_held_back_seconds_total", kind: counter,
			help: "Time that the workload was held back by any quota, its own or a group's, summed over CPUs. It takes Linux 6.6, and the cpu controller in the workload's cgroup.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.seconds(w.CPU.HeldBack) })},
	}
}
