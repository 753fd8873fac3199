package containerd

import (
	"cmp"
	"fmt"
	"time"

	"github.com/containerd/containerd/api/types/task"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

const (
	// stopLabel is all that tells of a stop. nerdctl sets it before it sends any signal, and clears it when it starts the
	// container, but the restart monitor and ctr leave it as it is.
	stopLabel = "containerd.io/restart.explicitly-stopped"
	// longestStop is how long after its label a stop may take. A signal from longer ago may have been a mere reload.
	longestStop = 2 * time.Minute
	// unknownStatus comes without a pid when containerd has lost a shim, and could not clean up after it.
	unknownStatus = 255
)

// runKey names a task by its first process, which is all that its events and its record have in common.
func (f *follower) runKey(pid uint32) string {
	if pid == 0 {
		return ""
	}
	return fmt.Sprint(pid, " of boot ", f.bootID())
}

// take brings the task's state up to date, and returns what the event says about a run, if anything.
func (r *record) take(e event, at time.Time) (fact runs.Report, ok bool) {
	t := &r.task
	switch e.topic {
	case createTopic:
		t.phase = cmp.Or(t.phase, created)
		t.stopLabel = ""
	case updateTopic:
		if e.stopLabel == "true" && t.phase == running && (t.stopLabel != "true" || !t.labelled.IsZero()) {
			t.labelled = at
		} else if e.stopLabel == "true" && t.phase == running {
			fact.Stop = runs.StopPossible // It is being set again, or another label is.
		}
		t.stopLabel = e.stopLabel
	case startTopic:
		*t = taskState{phase: running, stopLabel: t.stopLabel}
		fact.Started = at
	case oomTopic:
		fact.OOMAt = at
	case exitTopic:
		// containerd makes up an exit when it cleans up after a shim, though the shim may have told of the real one.
		if t.phase == ended && (e.pid == t.endedPID || e.pid == 0) {
			return fact, false
		}
		fact.Ended = cmp.Or(e.exitedAt, at)
		if e.pid != 0 || e.exitStatus != unknownStatus {
			fact.ExitCode = procfs.Some(int(e.exitStatus))
		}
		switch {
		case t.labelled.IsZero():
			fact.Stop = r.stopWithoutLabel(e.exitStatus)
		case at.Sub(t.labelled) <= longestStop:
			fact.Stop = runs.StopAsked
		default:
			fact.Stop = runs.StopPossible
		}
		t.phase, t.endedPID, t.failed = ended, e.pid, e.exitStatus != 0
	}
	ok = fact != runs.Report{}
	fact.At = at
	return fact, ok
}

// stopWithoutLabel is for an exit that nothing marks as asked for. No gap can have hidden a stop then, since containerd
// has no event for one. But a signal may be anybody's, and the kubelet's requests are for Kubernetes to tell.
func (r *record) stopWithoutLabel(status uint32) runs.Stop {
	const signalBase = 128
	if r.isPods() || r.task.stopLabel == "true" || status > signalBase {
		return runs.StopUnstated
	}
	return runs.StopRuledOut
}

// reportTask states what a listing, asked for at a time, says about a container's task.
func (s session) reportTask(r *record, process *task.Process, asked time.Time) {
	if process == nil || r.task.phase == created || r.task.phase == unknown {
		return
	}
	fact := runs.Report{Run: s.runKey(process.GetPid()), At: asked}
	if r.task.phase == ended {
		fact.Over, fact.Ended, fact.ExitCode = true, timeOf(process.GetExitedAt()), procfs.Some(int(process.GetExitStatus()))
		fact.Stop = r.stopWithoutLabel(process.GetExitStatus())
		if r.task.stopLabel == "true" {
			fact.Stop = runs.StopPossible // The record does not say in which run it was set, or whether after the end.
		}
	}
	s.known.Report(r.described, fact)
}
