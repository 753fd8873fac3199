package workload

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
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

// A Cause is why a workload ended. docs/reference/causes.md says when each applies.
type Cause string

// The causes.
const (
	CompletedCause      Cause = "completed"
	StoppedCause        Cause = "stopped"
	ErrorCause          Cause = "error"
	SignalCause         Cause = "signal"
	TimeoutCause        Cause = "timeout"
	OOMOwnLimitCause    Cause = "oom_own_limit"
	OOMParentLimitCause Cause = "oom_parent_limit"
	OOMNodeCause        Cause = "oom_node"
	OOMDaemonCause      Cause = "oom_daemon"
	OOMCause            Cause = "oom"
	UnknownCause        Cause = "unknown"
)
