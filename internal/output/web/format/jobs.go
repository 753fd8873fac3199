package format

import (
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

type stateJob struct {
	ID string `json:"id"`
	stateApp
	Namespace       string   `json:"namespace"`
	Timer           string   `json:"timer"`
	Stopped         bool     `json:"stopped"`
	Result          *string  `json:"result"`
	Cause           *string  `json:"cause"`
	LastTrigger     *string  `json:"last_trigger"`
	NextTrigger     *string  `json:"next_trigger"`
	LastEnd         *string  `json:"last_end"`
	LastSuccess     *string  `json:"last_success"`
	DurationSeconds *float64 `json:"duration_seconds"`
	MemoryPeakBytes *uint64  `json:"memory_peak_bytes"`
}

func describeJob(j *workload.Job) stateJob {
	job := stateJob{
		ID: text.Valid(j.ID), stateApp: describeApp(j.App), Namespace: text.Valid(j.Namespace), Timer: text.Valid(j.Timer.Timer),
		Stopped: j.Stopped, Result: textOrNull(string(j.Result)),
		LastTrigger: timeOrNull(j.LastTrigger), NextTrigger: timeOrNull(j.NextTrigger), LastSuccess: timeOrNull(j.LastSuccess),
	}
	if run := j.LastRun; run != nil {
		job.Cause, job.LastEnd, job.MemoryPeakBytes = textOrNull(string(run.Cause)), timeOrNull(run.Ended), orNull(&run.MemoryPeak)
		if took := run.Duration(); took.OK {
			job.DurationSeconds = new(took.Value.Seconds())
		}
	}
	return job
}
