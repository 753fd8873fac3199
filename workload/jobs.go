package workload

import (
	"time"

	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A Timer starts a workload on a schedule.
type Timer struct {
	// Target is the workload that it starts.
	*Target
	Timer string
	// These are zero where there is none, as there is no next while the workload runs.
	LastTrigger, NextTrigger time.Time
	// Running includes a start that waits for other units. Stopped is for a timer that is enabled, but not started.
	Running, Stopped bool
}

// A Job is a timer, and what has become of its workload's runs.
type Job struct {
	Timer
	// Result is empty where nothing tells, and after a run that was stopped.
	Result JobResult
	// LastRun is the latest that has ended, or nil.
	LastRun     *runs.Run
	LastSuccess time.Time
}

// A JobResult is what has become of a job's latest start.
type JobResult string

// The results.
const (
	JobCompleted JobResult = "completed"
	JobFailed    JobResult = "failed"
	JobSkipped   JobResult = "skipped"
	JobRunning   JobResult = "running"
)

func appsOf(timers []Timer) []runs.AppName {
	names := make([]runs.AppName, len(timers))
	for i := range timers {
		names[i] = runs.AppName{App: timers[i].App}
	}
	return names
}

func jobsOf(timers []Timer, book *runs.Book) []Job {
	jobs := make([]Job, len(timers))
	for i, timer := range timers {
		job, past := Job{Timer: timer}, book.Past(runs.AppName{App: timer.App})
		// One-off units share an app.
		if past.LastExit != nil && past.LastExit.ID == timer.ID {
			job.LastRun, job.LastSuccess = past.LastExit, past.LastSuccess()
		}
		job.Result = job.result(past.LastSkip)
		jobs[i] = job
	}
	return jobs
}

func (j *Job) result(lastSkip time.Time) JobResult {
	run := j.LastRun
	switch {
	case j.Running:
		return JobRunning
	case !lastSkip.IsZero() && !lastSkip.Before(j.LastTrigger) && (run == nil || lastSkip.After(run.EndedBy)):
		return JobSkipped
	case run == nil, run.EndedBy.Before(j.LastTrigger), run.Cause == runs.StoppedCause, run.Cause == runs.UnknownCause && run.State != runs.FailedState:
		return ""
	case run.Cause == runs.CompletedCause:
		return JobCompleted
	default:
		return JobFailed
	}
}
