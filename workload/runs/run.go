package runs

import (
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// A Run is one life of one workload, as the outputs show it. It never changes: a correction is a new Run with the same
// Serial. A time that is not known is zero.
type Run struct {
	Who
	Serial  uint64    `json:"serial"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// EndedBy is Ended, or else a time at which the run was known to be over. It is zero while it runs.
	EndedBy time.Time `json:"ended_by,omitzero"`
	Verdict
	CPUTime    procfs.Maybe[time.Duration] `json:"cpu_time,omitzero"`
	MemoryPeak procfs.Maybe[uint64]        `json:"memory_peak,omitzero"`
}

// Duration is how long the run lasted.
func (r *Run) Duration() procfs.Maybe[time.Duration] {
	if r.Started.IsZero() || r.Ended.IsZero() || r.Ended.Before(r.Started) {
		return procfs.Maybe[time.Duration]{}
	}
	return procfs.Some(r.Ended.Sub(r.Started))
}

// A Verdict says how a run ended. It has only a State while the run lasts, and nothing while its runtime's word is awaited.
type Verdict struct {
	State    State             `json:"state,omitzero"`
	Cause    Cause             `json:"cause,omitzero"`
	ExitCode procfs.Maybe[int] `json:"exit_code,omitzero"`
	Signal   procfs.Maybe[int] `json:"signal,omitzero"`
	// MemoryLimit is the limit that an OOM kill was at, and MemoryLimitCgroup the cgroup that has it. After any other end
	// it is the run's own.
	MemoryLimit       procfs.Maybe[uint64] `json:"memory_limit,omitzero"`
	MemoryLimitCgroup string               `json:"memory_limit_cgroup,omitzero"`
	// Evidence is whole sentences.
	Evidence []string `json:"evidence,omitzero"`
}

// A Cause is why a run ended. The manual says when each applies.
type Cause string

// The causes.
const (
	CompletedCause      Cause = "completed"
	StoppedCause        Cause = "stopped"
	ErrorCause          Cause = "error"
	SignalCause         Cause = "signal"
	TimeoutCause        Cause = "timeout"
	StartFailedCause    Cause = "start_failed"
	UnhealthyCause      Cause = "unhealthy"
	EvictedCause        Cause = "evicted"
	NodeDownCause       Cause = "node_down"
	OOMOwnLimitCause    Cause = "oom_own_limit"
	OOMParentLimitCause Cause = "oom_parent_limit"
	OOMNodeCause        Cause = "oom_node"
	OOMDaemonCause      Cause = "oom_daemon"
	OOMCause            Cause = "oom"
	UnknownCause        Cause = "unknown"
)

// IsOOM reports whether the cause is a kill for memory, of any kind.
func (c Cause) IsOOM() bool {
	return strings.HasPrefix(string(c), string(OOMCause))
}

// isFault reports whether the cause is known to be the workload's trouble.
func (c Cause) isFault() bool {
	return c != "" && c != CompletedCause && c != StoppedCause && c != UnknownCause && c != NodeDownCause
}

// State is what a workload is doing.
type State string

// The states.
const (
	RunningState    State = "running"
	PausedState     State = "paused"
	RestartingState State = "restarting"
	CreatedState    State = "created"
	StoppedState    State = "stopped"
	FailedState     State = "failed"
)

// StateOf returns the state of a workload that its runtime lists as not running. latest is its latest run, or nil. The
// state is empty while that run's verdict is open, since a wrong one could page someone.
func StateOf(listed State, latest *Run) State {
	switch {
	case latest == nil || listed == RestartingState:
		return listed
	case latest.Cause == "":
		return ""
	case listed == CreatedState && latest.Cause == UnknownCause:
		return StoppedState
	// A Job that gives up stops its pods.
	case listed == FailedState && (latest.Cause != StoppedCause || latest.Orchestrator == Kubernetes):
		return FailedState
	default:
		return latest.State
	}
}
