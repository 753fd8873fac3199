package containerd

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/containerd/containerd/api/types/task"

	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// oomWindow is how far apart an OOM event and the exit that it explains may be. Either can come first.
const oomWindow = 2 * time.Second

// A phase is how far a container's task has come.
type phase int

const (
	unknown phase = iota
	created
	running
	ended
)

// A run is what is known of a container's latest task. containerd itself forgets a task once it is deleted.
type run struct {
	phase                 phase
	began, ended, lastOOM time.Time
	code                  procfs.Maybe[int]
	// witnessed says that an event told of the exit, and asked that somebody had asked for it.
	witnessed, asked bool
}

// cause is empty where nothing but the code is known.
func (r run) cause() workload.Cause {
	switch {
	case r.code == procfs.Some(daemon.KilledCode) && !r.lastOOM.IsZero() && r.ended.Sub(r.lastOOM).Abs() < oomWindow:
		return workload.OOMCause
	case r.asked:
		return workload.StoppedCause
	}
	return ""
}

// listed returns the run as a listing shows it. process is nil for a container without a task.
func (r run) listed(process *task.Process, stopAsked bool) run {
	switch status := process.GetStatus(); {
	case status == task.Status_STOPPED:
		code, at := procfs.Some(int(process.GetExitStatus())), timeOf(process.GetExitedAt())
		if r.phase == ended && r.code == code && r.ended.Equal(at) {
			return r
		}
		return run{phase: ended, code: code, ended: at, asked: stopAsked}
	case status == task.Status_CREATED:
		return run{phase: created}
	case process != nil && status == task.Status_UNKNOWN:
		return run{}
	case process != nil:
		return run{phase: running}
	case r.phase == ended:
		return r
	case r.phase == running || stopAsked:
		return run{phase: ended, asked: stopAsked}
	}
	return run{phase: created}
}

// A restartPolicy is what the labels for containerd's restart monitor say, which nerdctl sets.
type restartPolicy struct {
	// name is empty for a container that the monitor does not keep running.
	name  string
	limit uint64
	count procfs.Maybe[uint64]
	// stopAsked is set before `nerdctl stop` or `kill` sends a signal, whatever the policy.
	stopAsked bool
}

func restartPolicyOf(labels map[string]string) restartPolicy {
	const prefix = "containerd.io/restart."
	p := restartPolicy{stopAsked: labels[prefix+"explicitly-stopped"] == "true"}
	status, monitored := labels[prefix+"status"]
	if !monitored {
		return p
	}
	count, _ := strconv.ParseUint(labels[prefix+"count"], 10, 64) // The first restart sets it.
	p.count = procfs.Some(count)
	if status == "running" {
		name, limit, _ := strings.Cut(labels[prefix+"policy"], ":")
		p.name = cmp.Or(name, "always")
		p.limit, _ = strconv.ParseUint(limit, 10, 64) // Zero: no limit.
	}
	return p
}

func (p restartPolicy) restarts(r run) bool {
	switch p.name {
	case "always":
		return true
	case "unless-stopped":
		return !p.stopAsked
	case "on-failure":
		return r.code.Value != 0 && (p.limit == 0 || p.count.Value < p.limit)
	}
	return false
}

// A record is what a session keeps of one container.
type record struct {
	described *daemon.Container
	policy    restartPolicy
	run       run
	// isDockers marks a container that Docker names and tells of, and isPods one whose state is Kubernetes' matter.
	isDockers, isPods bool
}

// container returns the record as the steps are to see it.
func (r *record) container() *daemon.Container {
	c := new(*r.described)
	c.Restarts = r.policy.count
	switch {
	case r.isPods:
	case r.run.phase == created:
		c.SetInactive(workload.CreatedState, "", time.Time{})
	case r.run.phase == ended:
		cause := workload.UnknownCause
		if r.run.code.OK {
			cause = daemon.CauseOfCode(r.run.code.Value, r.run.witnessed)
		}
		cause = cmp.Or(r.run.cause(), cause)
		state := daemon.StateAfter(cause)
		if r.policy.restarts(r.run) {
			state = workload.RestartingState
		}
		c.SetInactive(state, cause, r.run.ended)
	}
	return c
}
