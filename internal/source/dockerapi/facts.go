package dockerapi

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// cleanupsWithin is how long after an exit a `podman stop` may take to finish.
const cleanupsWithin = 10 * time.Second

// A history is what it takes to read a container's events, some of which have two meanings, and its record, some of which
// is left from earlier runs. All but the last two fields are about the latest run.
type history struct {
	// started is zero unless it is known to be running. ended and cleaned are the times of its exit's event and
	// of its first cleanup.
	started, ended, cleaned            time.Time
	signalled, unhealthy, endInspected bool
	// neverStarted says that its creation has been heard of, and no start.
	neverStarted bool
	// unmarked is a time at which Podman had not set OOMKilled, which it never clears.
	unmarked time.Time
}

// reportEvent states what an event, live or replayed, says about a run.
func (s *session) reportEvent(r *record, action string, e event) {
	h, at, attributes := &r.history, e.timeOrNow(), e.Actor.Attributes
	var fact runs.Report
	switch action {
	case "create":
		h.neverStarted = true
	case "health_status":
		h.unhealthy = e.health() == unhealthy
	case "start":
		if h.neverStarted {
			h.unmarked = at
		}
		*h = history{started: at, unmarked: h.unmarked}
		fact.Started = at
	case "kill":
		h.signalled, fact.Signalled = true, at
		fact.Sent, _ = strconv.Atoi(attributes["signal"]) // Podman does not say which.
		if r.isSwarmTask && h.unhealthy {
			fact.Stop, fact.Reason = runs.StopForHealth, "Swarm stopped it after its health check had failed."
		}
	case "restart":
		// Podman sends this before it stops the container, or after an exit that its policy undoes. Docker does when all is over.
		if s.Libpod && !h.started.IsZero() && !h.started.After(at) {
			fact.Stop = runs.StopAsked
		}
	case "stop":
		// Docker also sends this for a container that had crashed and was waiting for its restart, but then sends no signal.
		if s.Libpod || h.signalled {
			fact.Stop, at = runs.StopAsked, cmp.Or(h.ended, at)
		}
	case "cleanup":
		// Podman 4 mostly sends no "stop". The command cleans up a second time, but also if it comes just after a crash.
		if h.cleaned.IsZero() {
			h.cleaned = at
		} else if !s.recordsStops && at.After(h.cleaned) && at.Sub(h.ended) < cleanupsWithin {
			fact.Stop, at = runs.StopPossible, h.ended
		}
	case "oom":
		fact.OOMAt = at
	case "die":
		fact.Ended, fact.ExitCode = at, exitCode(cmp.Or(attributes["exitCode"], attributes["containerExitCode"]))
		fact.OOMKilled = s.Libpod && attributes["oomKilled"] == "true" && h.isUnmarkedAt(h.started)
		h.started, h.ended = time.Time{}, at
	}
	if fact != (runs.Report{}) {
		fact.At = at
		s.report(r, fact)
	}
}

func (h *history) isUnmarkedAt(start time.Time) bool {
	return !start.IsZero() && !start.After(h.unmarked)
}

// reportRecord states what an inspection, asked for at a time, says about the latest run and about a start that has failed since.
func (s *session) reportRecord(r *record, found *inspection, asked time.Time) {
	state := &found.State
	key := state.StartedAt.UTC().Format(time.RFC3339Nano)
	fact := runs.Report{Run: key, At: asked, Started: state.StartedAt, Over: r.state != running}
	if found.HostConfig.Memory > 0 {
		fact.MemoryLimit = procfs.Some(uint64(found.HostConfig.Memory))
	}
	reason := startFailure(found, s.Libpod)
	r.startFailed = fact.Over && reason != ""
	switch {
	case !fact.Over:
		r.history.started = state.StartedAt
		if !state.OOMKilled {
			r.history.unmarked = asked
		}
	case r.startFailed:
		s.report(r, runs.Report{Run: "not started after " + key, At: asked, Over: true, Result: runs.NotStarted, Reason: reason})
		// The failure has overwritten the code.
		if state.FinishedAt.After(state.StartedAt) {
			fact.Ended = state.FinishedAt
		}
	case r.state != created && !isMadeUp(found, s.Libpod):
		fact.Ended, fact.ExitCode, fact.Stop = state.FinishedAt, knownCode(state.ExitCode), s.stopOnRecord(r, found, asked)
		fact.OOMKilled = state.OOMKilled && (!s.Libpod || r.history.isUnmarkedAt(state.StartedAt))
	}
	if !state.StartedAt.IsZero() {
		s.report(r, fact)
	}
}

// isMadeUp is for an end that the runtime may not have seen, as after a power cut. Docker then records 255 and the time at
// which it noticed. Podman keeps the code 0 of a running container, and the time of an earlier run's end or none.
func isMadeUp(found *inspection, libpod bool) bool {
	const dockersUnknown = 255
	if state := &found.State; libpod {
		return state.ExitCode == 0 && state.FinishedAt.Before(state.StartedAt)
	}
	return found.State.ExitCode == dockersUnknown
}

func (s *session) stopOnRecord(r *record, found *inspection, asked time.Time) runs.Stop {
	h := &r.history
	isFresh := !h.endInspected && asked.Sub(h.ended) < cleanupsWithin
	h.endInspected = true
	switch state := &found.State; {
	case r.state == restarting: // No policy restarts what somebody has stopped.
		return runs.StopRuledOut
	case !state.StoppedByUser && s.recordsStops:
		return runs.StopRuledOut
	case !state.StoppedByUser:
		return runs.StopUnstated
	case h.signalled: // Podman also sets the mark for any signal, which the container may have survived.
		return runs.StopUnstated
	case isFresh && r.unit == "":
		return runs.StopAsked
	default: // It also does for a stop of what has already ended, which a unit's ExecStop is after each crash.
		return runs.StopPossible
	}
}

// startFailures put the runtimes' errors, which can quote commands and paths, into our own words.
var startFailures = []struct{ sign, reason string }{
	{"port is already allocated", "A port that it publishes is in use."},
	{"address already in use", "An address or port that it needs is in use."},
	{"executable file", "Its program was not found."},
	{"no such file or directory", "A file that it needs was not found."},
	{"permission denied", "It was denied access to a file that it needs."},
	{"mounting", "One of its mounts failed."},
	{"oci runtime", "The OCI runtime could not start it."},
}

// startFailure returns nothing unless the latest start has failed. Both runtimes clear the error at the next start, but
// Podman keeps those of other commands in the same place.
func startFailure(found *inspection, libpod bool) string {
	message := strings.ToLower(found.State.Error)
	if message == "" || libpod && (strings.Contains(message, "can only stop") || strings.Contains(message, "conmon died")) {
		return ""
	}
	for _, failure := range startFailures {
		if strings.Contains(message, failure.sign) {
			return failure.reason
		}
	}
	if libpod && !found.State.StartedAt.IsZero() {
		return ""
	}
	return "Its runtime has an error on record for the start."
}

func exitCode(number string) procfs.Maybe[int] {
	code, err := strconv.Atoi(number)
	if err != nil {
		return procfs.Maybe[int]{}
	}
	return knownCode(code)
}

// knownCode knows that Podman gives -1 where it has lost the code.
func knownCode(code int) procfs.Maybe[int] {
	if code < 0 {
		return procfs.Maybe[int]{}
	}
	return procfs.Some(code)
}
