package dockerapi

import (
	"cmp"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// The words for a container's state that matter here. Podman has others of its own.
const (
	created    = "created"
	running    = "running"
	restarting = "restarting"
	exited     = "exited"
	removing   = "removing"
)

var stateSynonyms = map[string]string{
	"configured": created, "initialized": created, "paused": running, "stopping": running, "stopped": exited, "dead": exited,
}

// A record is what is kept of a container.
type record struct {
	workload.Target
	traits
	history history
	// startedImage is the name that the image had for the container. Docker lists its id once that name has moved on.
	startedImage, cgroupParent string
	// state is empty from an exit until the daemon has said what follows it.
	state               string
	hasRun, startFailed bool
	// healthReported is when an event last had the result of its health check.
	healthReported time.Time

	// isNew says that it was made while events were followed, and has yet to start.
	isNew bool
	// changes counts its events, so that an inspection which one has overtaken can be told.
	changes uint64
	// outdated says that it needs an inspection, and inspecting that it is in line for one or having it.
	outdated, inspecting bool
	// timeouts counts its latest inspections that have had no answer.
	timeouts int
	// nextLook is the timer of its latest recheck.
	nextLook *time.Timer
}

func (r *record) setState(word string) {
	r.state = cmp.Or(stateSynonyms[word], word)
}

func (r *record) isPodMember() bool {
	return r.Orchestrator == kubelet.Orchestrator
}

// inactivity returns no state for a container that runs, and for one whose state is still being found out. Kubernetes and
// Swarm replace a container that has ended, and keep it only as history.
func (r *record) inactivity() runs.State {
	switch {
	case r.isPodMember() || r.isSwarmTask || r.outdated:
		return ""
	case r.state == restarting:
		return runs.RestartingState
	case r.state != created && r.state != exited:
		return ""
	case r.startFailed:
		return runs.FailedState
	case r.state == created && !r.hasRun:
		return runs.CreatedState
	default:
		return runs.StoppedState
	}
}

// take keeps what only events and inspections tell.
func (r *record) take(l listing, libpod bool) {
	l.Image, l.Restarts, l.CPUShares = cmp.Or(r.startedImage, l.Image), r.Restarts, r.CPUShares
	if libpod {
		l.Health = cmp.Or(l.Health, r.Health)
	}
	r.Target, r.traits = l.Target, l.traits
	r.setState(l.state)
}
