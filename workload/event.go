package workload

import "github.com/workloadexporter/workload_exporter/workload/runs"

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
