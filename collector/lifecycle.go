package collector

import (
	"cmp"
	"slices"

	"github.com/workloadexporter/workload_exporter/workload"
)

func lifecycleRows() []row {
	return []row{
		{name: "workload_starts_total", kind: counter, help: "Workloads of the app that have started.",
			from: apps.each(func(e *emitter, a *workload.Lifecycle) { e.count(a.Starts) })},
		{name: "workload_exits_total", kind: counter, help: "Workloads of the app that have ended.",
			from: apps.each(func(e *emitter, a *workload.Lifecycle) { e.count(a.Exits) })},
		{name: "workload_oom_kills_total", kind: counter,
			help: "Processes of the app that the kernel's OOM killer has ended, as the kernel counts them: one workload can have several. The series with empty labels has those whose app is not known.",
			from: apps.each(func(e *emitter, a *workload.Lifecycle) { e.count(a.OOMKills) })},
		{name: "workload_last_exit_code", kind: gauge, help: "Exit code of the app's last workload to end, where the runtime tells.",
			from: apps.each(func(e *emitter, a *workload.Lifecycle) {
				if a.LastExitCode.OK {
					e.number(float64(a.LastExitCode.Value))
				}
			})},
		{name: "workload_exits_by_cause_total", kind: counter, by: []string{"cause"}, help: "Workloads of the app that have ended, by why they did.",
			from: apps.each(func(e *emitter, a *workload.Lifecycle) {
				for _, exits := range exitsOf(a, e.snapshot.Exits) {
					e.number(float64(exits.Count), string(exits.Cause))
				}
			})},
		{name: "workload_last_exit_timestamp_seconds", kind: gauge, by: []string{"cause"},
			help: "When the app's last workload ended, since the Unix epoch, and why.",
			from: apps.each(func(e *emitter, a *workload.Lifecycle) {
				if !a.LastExit.IsZero() {
					e.number(epochSeconds(a.LastExit), string(a.LastCause))
				}
			})},
		{name: "workload_last_exit_memory_peak_bytes", kind: gauge, help: "The most memory that the app's last workload to end ever used.",
			from: apps.each(func(e *emitter, a *workload.Lifecycle) { e.count(a.LastMemoryPeak) })},
		{name: "workload_app_cpu_seconds_total", kind: counter, help: "CPU time of all the app's workloads, living and ended, those shorter than a step included.",
			from: apps.each(func(e *emitter, a *workload.Lifecycle) {
				if a.CPUTime.OK {
					e.number(a.CPUTime.Value.Seconds())
				}
			})},
	}
}

// exitsOf finds one app's among all, which are in the order of their apps.
func exitsOf(a *workload.Lifecycle, all []workload.ExitCount) []workload.ExitCount {
	first, _ := slices.BinarySearchFunc(all, a, func(e workload.ExitCount, a *workload.Lifecycle) int {
		return cmp.Or(cmp.Compare(e.Appname, a.Appname), cmp.Compare(e.Entrypoint, a.Entrypoint),
			cmp.Compare(e.Orchestrator, a.Orchestrator), cmp.Compare(e.Namespace, a.Namespace))
	})
	end := first
	for end < len(all) && all[end].App == a.App && all[end].Namespace == a.Namespace {
		end++
	}
	return all[first:end]
}
