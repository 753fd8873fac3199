package systemd

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A service is what a session knows of one unit.
type service struct {
	// target has no cgroup.
	target  workload.Target
	phase   phase
	outcome outcome
	// slice is empty until systemd has told it.
	slice string
	// expected says that it should be running: it is enabled, and no one-shot job. It is asked for when it matters.
	expected procfs.Maybe[bool]

	running bool
	run     run
	// cause is why the latest run ended. Empty: there has been none.
	cause workload.Cause
	ended time.Time
}

// A run is the time from one start of a service to its end.
type run struct {
	invocation []byte
	// began is in monotonic microseconds. Zero: before the session.
	began uint64
	// startJob is the job that started it, as opposed to one that stops it.
	startJob uint32
	// inode is its cgroup's. inherited says that the run before had the same cgroup, and so a share in its peak.
	inode     uint64
	inherited bool

	stopping, askedToStop bool
}

func (p phase) isUp() bool {
	return slices.Contains([]string{"condition", "start-pre", "start", "start-post", "running"}, p.subState)
}

func (p phase) isDown() bool {
	return p.activeState == "inactive" || p.activeState == "failed" || p.subState == "exited" || p.subState == "cleaning" || p.isRestarting()
}

func (p phase) isRestarting() bool {
	return strings.Contains(p.subState, "auto-restart")
}

func (p phase) time() time.Time {
	if p.since == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(p.since))
}

func (s *service) cgroup() string {
	return cgroupOf(s.slice, s.target.ID)
}

// begins reports whether p is the first phase of a run. One that lacks a file, say, fails without ever being up.
func (s *service) begins(p phase) bool {
	return !s.running && (p.isUp() || s.outcome.result == "resources" && !bytes.Equal(p.invocation, s.run.invocation))
}

// enter moves to the next phase, and notes whether somebody has asked for a stop. Only then does a service that has not
// failed begin to stop while it has a job: another one than its start, or one that takes a living main process.
func (s *service) enter(p phase) {
	if p.activeState == "deactivating" && !s.run.stopping {
		otherJob := p.job.ID != s.run.startJob && s.phase.activeState != "reloading"
		s.run.stopping = true
		s.run.askedToStop = s.outcome.result == "success" && p.job.ID != 0 && (otherJob || s.outcome.mainCode == 0)
	}
	s.phase = p
}

// ran returns how long the run that has just ended lasted.
func (s *service) ran() procfs.Maybe[time.Duration] {
	began := s.run.began
	if began == 0 {
		began = s.outcome.mainStarted
	}
	if began == 0 || s.phase.sinceMonotonic < began {
		return procfs.Maybe[time.Duration]{}
	}
	return procfs.Some(time.Duration(s.phase.sinceMonotonic-began) * time.Microsecond)
}

// state returns what a service that does not run is listed as. Empty: it is not. A stopped one is listed only if it
// is expected to run, or if systemd holds it to have failed.
func (s *service) state() workload.State {
	switch {
	case s.running:
	case s.phase.isRestarting():
		return workload.RestartingState
	case s.phase.activeState == "failed" && (s.outcome.result == "start-limit-hit" || s.outcome.cause(s.run.askedToStop) != workload.StoppedCause):
		return workload.FailedState
	case s.phase.activeState == "failed", s.isIdle() && s.expected.Value:
		return workload.StoppedState
	}
	return ""
}

// isIdle reports whether it has run in this boot and is now inactive.
func (s *service) isIdle() bool {
	return !s.running && s.phase.activeState == "inactive" && s.cause != "" && s.outcome.result != "exec-condition"
}
