package collector

import "github.com/workloadexporter/workload_exporter/workload"

func lifecycleRows() []row {
	return []row{
		{name: "workload_starts_total", kind: counter, help: "Workloads of the app that have started.",
			from: apps.each(func(e *emitter, a *workload.Lifecycle) { e.count(a.Starts) })},
		{name: "workload_exits_total", kind: counter, help: "Workloads of the app that have ended.",
			from: apps.each(func(e *emitter, a *workload.Lifecycle) { e.count(a.Exits) })},
		{name: "workload_oom_kills_total", kind: counter,
			help: "Processes of the app that the OOM killer has ended. The series with empty labels has those whose app is not known.",
			from: apps.each(func(e *emitter, a *workload.Lifecycle) { e.count(a.OOMKills) })},
		{name: "workload_last_exit_code", kind: gauge, help: "Exit code of the app's last workload to end, where the runtime tells.",
			from: apps.each(func(e *emitter, a *workload.Lifecycle) {
				if a.LastExitCode.OK {
					e.number(float64(a.LastExitCode.Value))
				}
			})},
	}
}
