package workload

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// EventKind is what a runtime says has happened.
type EventKind int

// The kinds of event.
const (
	Started EventKind = iota + 1
	OutOfMemory
	Exited
)

// An Event is a runtime's word on a workload, which may have come and gone between two steps.
type Event struct {
	Kind EventKind
	// Time is when it happened, by the runtime's word. Zero: just now.
	Time time.Time
	// ID, App, Name, Image and Namespace are those that the workload's Target has, or would have had.
	ID string
	App
	Name, Image, Namespace string
	// Cgroup is where the workload was. Empty: not known.
	Cgroup string

	// The rest is for an exit. For a death by a signal, ExitCode is 128 and its number, as a shell has it.
	ExitCode, Signal procfs.Maybe[int]
	// Cause is set where the runtime knows more than ExitCode tells: that someone asked for the stop, say. It gives any
	// kill by the kernel as OOMCause, and the sampler finds out at which limit.
	Cause Cause
	// Ran is how long this run lasted. CPUTime and MemoryPeak are the runtime's own account of it.
	Ran, CPUTime procfs.Maybe[time.Duration]
	MemoryPeak   procfs.Maybe[uint64]
}

// These names are on their way to package runs.
type (
	Cause        = runs.Cause
	State        = runs.State
	Incident     = runs.Incident
	IncidentKind = runs.IncidentKind
)

// The same goes for these.
const (
	CompletedCause      = runs.CompletedCause
	StoppedCause        = runs.StoppedCause
	ErrorCause          = runs.ErrorCause
	SignalCause         = runs.SignalCause
	TimeoutCause        = runs.TimeoutCause
	OOMOwnLimitCause    = runs.OOMOwnLimitCause
	OOMParentLimitCause = runs.OOMParentLimitCause
	OOMNodeCause        = runs.OOMNodeCause
	OOMDaemonCause      = runs.OOMDaemonCause
	OOMCause            = runs.OOMCause
	UnknownCause        = runs.UnknownCause
	RunningState        = runs.RunningState
	PausedState         = runs.PausedState
	RestartingState     = runs.RestartingState
	CreatedState        = runs.CreatedState
	StoppedState        = runs.StoppedState
	FailedState         = runs.FailedState
	ExitIncident        = runs.ExitIncident
	OOMKillIncident     = runs.OOMKillIncident
	UnhealthyIncident   = runs.UnhealthyIncident
)
