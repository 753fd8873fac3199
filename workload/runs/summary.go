package runs

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
)

var summaries = map[Cause]string{
	CompletedCause:   "finished its work",
	StoppedCause:     "was stopped on request",
	ErrorCause:       "exited with an error",
	SignalCause:      "was ended by a signal",
	TimeoutCause:     "ran past its time limit or missed its watchdog",
	StartFailedCause: "failed to start",
	UnhealthyCause:   "was stopped for failing its health check",
	EvictedCause:     "was evicted",
	NodeDownCause:    "went down with the node",
	OOMDaemonCause:   "was killed for memory pressure by systemd-oomd",
	UnknownCause:     "ended for a reason that is not known",
}

// Summary says how a run ended, in words that follow its workload's name. It is empty without a cause.
func (v *Verdict) Summary() string {
	switch {
	case v.Cause == ErrorCause && v.ExitCode.OK:
		return fmt.Sprint("exited with status ", v.ExitCode.Value)
	case v.Cause == SignalCause && v.Signal.Value != 0:
		return "was ended by " + signalName(v.Signal.Value)
	case v.Cause.IsOOM():
		return cmp.Or(summaries[v.Cause], "was killed for memory"+v.shortageInBrackets())
	}
	return summaries[v.Cause]
}

// Summary says what happened, in words that follow the name of the workload, cgroup or node.
func (one *Incident) Summary() string {
	v := Verdict{Cause: one.Cause, ExitCode: one.ExitCode, Signal: one.Signal, MemoryLimit: one.MemoryLimit, MemoryLimitCgroup: one.MemoryLimitCgroup}
	switch one.Kind {
	case OOMKillIncident:
		return "lost a process to the OOM killer" + v.shortageInBrackets()
	case UnhealthyIncident:
		return "failed its health check"
	case NodeDownIncident:
		return "went down without a shutdown"
	default:
		return v.Summary()
	}
}

var podCgroup = regexp.MustCompile(`pod[0-9a-f_-]{32,36}(\.slice)?$`)

func (v *Verdict) shortageInBrackets() string {
	limit := "limit"
	if v.MemoryLimit.OK && v.MemoryLimit != unlimited {
		limit = size(v.MemoryLimit.Value) + " limit"
	}
	switch {
	case v.Cause == OOMOwnLimitCause:
		return " (its own " + limit + ")"
	case v.Cause == OOMNodeCause:
		return " (the node ran out)"
	case v.Cause != OOMParentLimitCause:
		return ""
	case v.MemoryLimitCgroup == "":
		return " (the " + limit + " of a group above it)"
	case podCgroup.MatchString(v.MemoryLimitCgroup):
		return " (its pod's " + limit + ")"
	}
	return " (the " + limit + " of " + path.Base(v.MemoryLimitCgroup) + ")"
}
