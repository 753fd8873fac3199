package dockerapi

import (
	"cmp"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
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

// A record is all that is known of a container. Listings and inspections can be ahead of the events, so what they say of
// its last run is kept apart from what events say.
type record struct {
	workload.Target
	// startedImage is the name that the image had for the container. Docker lists its id once that name has moved on.
	startedImage, cgroupParent string
	// state is empty from an exit until the daemon has said what follows it.
	state    string
	run      run
	recorded recordedRun
	// healthReported is when an event last had the result of its health check.
	healthReported time.Time

	// isNew says that it was made while events were followed, and has yet to start.
	isNew bool
	// changes counts its events, so that an inspection which one has overtaken can be told.
	changes uint64
	// outdated says that it needs an inspection, and inspecting that it is in line for one or having it.
	outdated, inspecting bool
	// unanswered says that its last inspection timed out.
	unanswered bool
	// held is its exit, while that waits for its cause.
	held *heldExit
}

// A recordedRun is the daemon's own record of a container's last run.
type recordedRun struct {
	started, ended time.Time
	exitCode       procfs.Maybe[int]
	oomKilled      bool
}

func (r *record) setState(word string) {
	r.state = cmp.Or(stateSynonyms[word], word)
}

// isPodMember says that the container is Kubernetes', whose dead containers are not listed.
func (r *record) isPodMember() bool {
	return r.Orchestrator == kubelet.Orchestrator
}

// witnessed reports whether events have told of the end of the container's last run.
func (r *record) witnessed() bool {
	return !r.run.ended.IsZero() && !r.recorded.started.After(r.run.ended)
}

// inactivity returns no state for a container that runs, and for one whose state is still being found out.
func (r *record) inactivity() (workload.State, workload.Cause, time.Time) {
	switch {
	case r.isPodMember() || r.held != nil:
		return "", "", time.Time{}
	case r.state == created && r.recorded.started.IsZero() && r.run.ended.IsZero():
		return workload.CreatedState, "", time.Time{}
	case r.state != created && r.state != exited && r.state != restarting, r.outdated && !r.witnessed():
		return "", "", time.Time{}
	}
	cause, ended := r.lastExit()
	if r.state == restarting {
		return workload.RestartingState, cause, ended
	}
	return daemon.StateAfter(cause), cause, ended
}

func (r *record) lastExit() (workload.Cause, time.Time) {
	switch code := r.recorded.exitCode; {
	case r.witnessed() && r.run.exitCode.OK:
		return cmp.Or(r.run.cause(), daemon.CauseOfCode(r.run.exitCode.Value, true)), r.run.ended
	case r.witnessed():
		return cmp.Or(r.run.cause(), workload.UnknownCause), r.run.ended
	case !code.OK || r.state == created: // Podman calls a container new again that was running at a reboot.
		return workload.UnknownCause, r.recorded.ended
	case r.recorded.oomKilled && code.Value == daemon.KilledCode:
		return workload.OOMCause, r.recorded.ended
	default:
		return daemon.CauseOfCode(code.Value, false), r.recorded.ended
	}
}

// take keeps what only events and inspections tell.
func (r *record) take(l listing, libpod bool) {
	l.Image, l.Restarts, l.CPUShares = cmp.Or(r.startedImage, l.Image), r.Restarts, r.CPUShares
	if libpod {
		l.Health = cmp.Or(l.Health, r.Health)
	}
	r.Target, r.recorded.exitCode = l.Target, l.exitCode
	r.setState(l.state)
}
