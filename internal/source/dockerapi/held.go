package dockerapi

import (
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	// holdTime is how long an exit may wait for its cause, which is less than the sampler waits for the exit.
	holdTime = 3 * time.Second
	// minHoldTime is enough once Podman has been asked.
	minHoldTime = 500 * time.Millisecond
	maxHeld     = 1024
)

// A heldExit is not announced yet, since its cause may still come.
type heldExit struct {
	record *record
	// at is the time of its event, and since is when the wait began.
	at, since time.Time
}

// exited announces an exit, or holds it. Docker sends "stop" after "die", but only where it has sent a signal. Podman
// often sends no "stop" at all, and an inspection has to tell.
func (s *session) exited(r *record, at time.Time) {
	mayBeStop := r.run.cause() == "" && !r.run.signalled.IsZero()
	if s.Libpod {
		mayBeStop = r.run.cause() != workload.StoppedCause
	}
	if !mayBeStop || len(s.held) == maxHeld {
		s.announceExit(r, at)
		return
	}
	r.held = &heldExit{record: r, at: at, since: time.Now()}
	s.held = append(s.held, r.held)
}

func (s *session) announceExit(r *record, at time.Time) {
	exit := r.run.exit()
	if s.Libpod && exit.Cause == workload.OOMCause {
		s.announce(r, at, workload.Event{Kind: workload.OutOfMemory})
	}
	s.announce(r, at, exit)
}

func (s *session) announce(r *record, at time.Time, told workload.Event) {
	told.Time = at
	s.known.Announce(r.ID, &daemon.Container{Target: r.Target, Places: s.places(r.ID, r.cgroupParent)}, told)
}

// release announces r's exit, if that is held.
func (s *session) release(r *record) {
	if held := r.held; held != nil {
		r.held, s.held = nil, slices.DeleteFunc(s.held, func(other *heldExit) bool { return other == held })
		s.announceExit(r, held.at)
	}
}

func (s *session) releaseDue() error {
	for _, held := range slices.Clone(s.held) {
		if waited := time.Since(held.since); waited >= holdTime || s.Libpod && waited >= minHoldTime && !held.record.inspecting {
			s.release(held.record)
			if err := s.publish(held.record); err != nil {
				return err
			}
		}
	}
	return nil
}

// extendHolds is for time in which no event was read.
func (s *session) extendHolds(by time.Duration) {
	for _, held := range s.held {
		held.since = held.since.Add(by)
	}
}

// announceHeld is for the end of a session.
func (s *session) announceHeld() {
	for len(s.held) > 0 {
		s.release(s.held[0].record)
	}
}
