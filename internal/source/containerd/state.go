package containerd

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/containerd/containerd/api/types/task"

	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A phase is how far a container's task has come.
type phase int

const (
	unknown phase = iota
	created
	running
	ended
)

// A taskState is what is known of a container's latest task. containerd itself forgets a task once it is deleted.
type taskState struct {
	phase phase
	// failed says that it has ended with another status than 0, and endedPID was its first process.
	failed   bool
	endedPID uint32
	// stopLabel is the value of stopLabel as of the latest event, and labelled is when that was set while the task ran.
	stopLabel string
	labelled  time.Time
}

// listed returns the state as a listing shows it. process is nil for a container without a task.
func (t taskState) listed(process *task.Process, label string) taskState {
	now := taskState{stopLabel: label}
	switch status := process.GetStatus(); {
	case status == task.Status_STOPPED:
		now.phase, now.endedPID, now.failed = ended, process.GetPid(), process.GetExitStatus() != 0
	case status == task.Status_CREATED:
		now.phase = created
	case process != nil && status == task.Status_UNKNOWN:
	case process != nil:
		now.phase = running
	case t.phase == ended || t.phase == running || label == "true":
		now.phase, now.endedPID, now.failed = ended, t.endedPID, t.failed
	default:
		now.phase = created
	}
	return now
}

// A restartPolicy is what the labels for containerd's restart monitor say, which nerdctl sets.
type restartPolicy struct {
	// name is empty for a container that the monitor does not keep running.
	name      string
	limit     uint64
	count     procfs.Maybe[uint64]
	stopAsked bool
}

func restartPolicyOf(labels map[string]string) restartPolicy {
	const prefix = "containerd.io/restart."
	p := restartPolicy{stopAsked: labels[stopLabel] == "true"}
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

func (p restartPolicy) restarts(t taskState) bool {
	switch p.name {
	case "always":
		return true
	case "unless-stopped":
		return !p.stopAsked
	case "on-failure":
		return t.failed && (p.limit == 0 || p.count.Value < p.limit)
	}
	return false
}

// A record is what a session keeps of one container.
type record struct {
	described *daemon.Container
	policy    restartPolicy
	task      taskState
	// isDockers marks a container that Docker names and tells of.
	isDockers bool
}

// isPods is for a container whose state is Kubernetes' matter.
func (r *record) isPods() bool {
	return r.described.Orchestrator == kubelet.Orchestrator
}

// container returns the record as the steps are to see it.
func (r *record) container() *daemon.Container {
	c := new(*r.described)
	c.Restarts = r.policy.count
	switch {
	case r.isPods():
	case r.task.phase == created:
		c.SetInactive(runs.CreatedState)
	case r.task.phase == ended && r.policy.restarts(r.task):
		c.SetInactive(runs.RestartingState)
	case r.task.phase == ended:
		c.SetInactive(runs.StoppedState)
	}
	return c
}
