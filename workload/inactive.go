package workload

import (
	"time"
)

// State is what a workload is doing.
type State string

// The states. A Workload is in one of the first two, and an Inactive in one of the others.
const (
	RunningState    State = "running"
	PausedState     State = "paused"
	RestartingState State = "restarting"
	CreatedState    State = "created"
	StoppedState    State = "stopped"
	FailedState     State = "failed"
)

// Inactive is a workload that its runtime lists, but that is not running. Like a Target, it never changes once a Source
// has returned it, and the Source returns the same pointer for as long as it holds.
type Inactive struct {
	// Target has the id and names that it has when it runs, and the cgroup that it would most likely have.
	*Target
	State State
	// Cause is that of its last exit, and Ended the time. Both are zero for one that has not run.
	Cause Cause
	Ended time.Time
}
