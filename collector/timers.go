package collector

import "github.com/workloadexporter/workload_exporter/workload"

// JobScope has the items of Snapshot.Jobs.
const JobScope Scope = "jobs"

type jobName struct {
	workload.App
	namespace, timer string
}

var jobs = labelledBy(
	list[workload.Job]{scope: JobScope, items: func(s *workload.Snapshot) []workload.Job { return s.Jobs }},
	[]string{"appname", "entrypoint", "namespace", "orchestrator", "timer"},
	func(_ *workload.Snapshot, j *workload.Job) jobName { return jobName{j.App, j.Namespace, j.Timer.Timer} },
	func(names []string, j jobName) labelSet {
		return newLabels(names, j.Appname, j.Entrypoint, j.namespace, j.Orchestrator, j.timer)
	})

func timerRows() []row {
	return []row{
		{name: "workload_timer_last_trigger_timestamp_seconds", kind: gauge, help: "When the timer last asked for its job to start, since the Unix epoch.",
			from: jobs.each(func(e *emitter, j *workload.Job) { e.date(j.LastTrigger) })},
		{name: "workload_timer_next_trigger_timestamp_seconds", kind: gauge, help: "When the timer is next due, since the Unix epoch. Absent while a run that it has started lasts.",
			from: jobs.each(func(e *emitter, j *workload.Job) { e.date(j.NextTrigger) })},
		{name: "workload_timer_last_result", kind: gauge, by: []string{"result"},
			help: "1 for what has become of the job's latest start: completed, failed, skipped or running. Absent where nothing tells, and after a run that was stopped. It needs the collector lifecycle.",
			from: jobs.each(func(e *emitter, j *workload.Job) {
				if j.Result != "" {
					e.number(1, string(j.Result))
				}
			})},
	}
}
