package collector

import "github.com/workloadexporter/workload_exporter/workload"

func cadvisorCPURows() []row {
	return []row{
		{name: "container_cpu_usage_seconds_total", kind: counter, by: []string{"cpu"}, help: "CPU time used, on all CPUs in total.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.seconds(w.CPU.Usage, "total") })},
		{name: "container_cpu_user_seconds_total", kind: counter, help: "CPU time used in user mode.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.seconds(w.CPU.User) })},
		{name: "container_cpu_system_seconds_total", kind: counter, help: "CPU time used in the kernel.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.seconds(w.CPU.System) })},
		{name: "container_cpu_cfs_periods_total", kind: counter, help: "Periods of its own quota in which it ran.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.CPU.Periods) })},
		{name: "container_cpu_cfs_throttled_periods_total", kind: counter, help: "Periods in which it used up its own quota.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.CPU.ThrottledPeriods) })},
		{name: "container_cpu_cfs_throttled_seconds_total", kind: counter, help: "Time held back by its own quota.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.seconds(w.CPU.ThrottledTime) })},
		{name: "container_cpu_cfs_burst_periods_total", kind: counter, help: "Periods in which it went beyond its own quota, on time saved up before.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.CPU.Bursts) })},
		{name: "container_cpu_cfs_burst_seconds_total", kind: counter, help: "CPU time used beyond its own quota.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.seconds(w.CPU.BurstTime) })},
	}
}
