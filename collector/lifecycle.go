package collector

import (
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

func lifecycleRows() []row {
	return []row{
		{name: "workload_starts_total", kind: counter, help: "Workloads of the app that have started.",
			from: apps.each(func(e *emitter, a *runs.Counters) { e.count(a.Starts) })},
		{name: "workload_exits_total", kind: counter, help: "Workloads of the app that have ended.",
			from: apps.each(func(e *emitter, a *runs.Counters) { e.count(a.Exits) })},
		{name: "workload_oom_kills_total", kind: counter,
			help: "Processes of the app that the kernel's OOM killer has ended, as the kernel counts them: one workload can have several. The series with empty labels has those whose app is not known.",
			from: apps.each(func(e *emitter, a *runs.Counters) { e.count(a.OOMKills) })},
		{name: "workload_last_exit_code", kind: gauge, help: "Exit code of the app's last workload to end, where the runtime tells.",
			from: apps.each(func(e *emitter, a *runs.Counters) {
				if a.LastExit != nil && a.LastExit.ExitCode.OK {
					e.number(float64(a.LastExit.ExitCode.Value))
				}
			})},
		{name: "workload_exits_by_cause_total", kind: counter, by: []string{"cause"}, help: "Workloads of the app that have ended, by why they did.",
			from: apps.each(func(e *emitter, a *runs.Counters) {
				for _, exits := range a.Causes {
					e.number(float64(exits.Count), string(exits.Cause))
				}
			})},
		{name: "workload_last_exit_timestamp_seconds", kind: gauge, by: []string{"cause"},
			help: "When the app's last workload ended, since the Unix epoch, and why.",
			from: apps.each(func(e *emitter, a *runs.Counters) {
				if a.LastExit != nil && !a.LastExit.Ended.IsZero() {
					e.number(epochSeconds(a.LastExit.Ended), string(a.LastExit.Cause))
				}
			})},
		{name: "workload_last_exit_memory_peak_bytes", kind: gauge, help: "The most memory that the app's last workload to end ever used.",
			from: apps.each(func(e *emitter, a *runs.Counters) {
				if a.LastExit != nil {
					e.count(a.LastExit.MemoryPeak)
				}
			})},
		{name: "workload_last_success_timestamp_seconds", kind: gauge, help: "When the app's last completed run ended, since the Unix epoch.",
			from: apps.each(func(e *emitter, a *runs.Counters) { e.date(a.LastSuccess()) })},
		{name: "workload_last_run_duration_seconds", kind: gauge, help: "How long the app's last workload to end had run.",
			from: apps.each(func(e *emitter, a *runs.Counters) {
				if a.LastExit != nil && a.LastExit.Duration().OK {
					e.number(a.LastExit.Duration().Value.Seconds())
				}
			})},
		{name: "workload_app_cpu_seconds_total", kind: counter, help: "CPU time of all the app's workloads, living and ended, those shorter than a step included.",
			from: apps.each(func(e *emitter, a *runs.Counters) {
				if a.CPUTime.OK {
					e.number(a.CPUTime.Value.Seconds())
				}
			})},
	}
}
