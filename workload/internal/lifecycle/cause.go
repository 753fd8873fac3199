package lifecycle

import "github.com/workloadexporter/workload_exporter/workload/internal/oom"

// A Cause is why a workload ended. Package workload has them all; these are the ones that are decided here.
type Cause string

const (
	completed      Cause = "completed"
	stopped        Cause = "stopped"
	failed         Cause = "error"
	signalled      Cause = "signal"
	oomOwnLimit    Cause = "oom_own_limit"
	oomParentLimit Cause = "oom_parent_limit"
	oomNode        Cause = "oom_node"
	oomDaemon      Cause = "oom_daemon"
	outOfMemory    Cause = "oom"
	unknown        Cause = "unknown"
)

// The exit codes of a death by SIGKILL and by SIGTERM.
const killedCode, terminatedCode = 137, 143

func (c Cause) isIncident() bool {
	return c != completed && c != stopped && c != unknown
}

func causeOfKill(kill *oom.Kill) Cause {
	switch kill.Shortage {
	case oom.AtOwnLimit:
		return oomOwnLimit
	case oom.AtParentLimit:
		return oomParentLimit
	case oom.OnNode:
		return oomNode
	default:
		return outOfMemory
	}
}
