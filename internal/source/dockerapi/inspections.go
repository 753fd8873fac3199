package dockerapi

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

const (
	// maxInspections may run at once. Each waits for its container's lock, so one that hangs must leave room for others.
	maxInspections = 4
	// startTimeouts is for how many timeouts in a row an inspection may wait for a slow start.
	startTimeouts = 5
	// firstRecheck and lastRecheck bound the pauses between looks at a container that may be starting. The last is longer
	// than Docker's longest pause before a restart.
	firstRecheck, lastRecheck = 2 * time.Second, 72 * time.Second
	// shutdownTime is twice what Docker gives itself to stop its containers.
	shutdownTime = 30 * time.Second
)

// inspections add what no listing has: the record of the last run, the count of restarts, the image's name, the CPU
// shares, and Podman's health. They run beside the stream of events, and one that fails costs only those.
type inspections struct {
	waiting []*record
	running int
}

func (s *session) inspectIfOutdated(r *record) {
	switch {
	case r.inspecting:
	case r.outdated && r.state != removing && (r.state == running || !r.isPodMember()):
		s.inspectSoon(r)
	default:
		s.known.Release(r.ID)
	}
}

func (s *session) inspectSoon(r *record) {
	r.inspecting = true
	s.inspections.waiting = append(s.inspections.waiting, r)
}

// recheck looks at a container a few more times while it does not run, since no event tells of a start that fails.
func (s *session) recheck(r *record, pause time.Duration) {
	if r.nextLook != nil {
		r.nextLook.Stop()
	}
	r.nextLook = s.after(pause, func() error {
		if s.records[r.ID] != r || r.state == running && r.timeouts == 0 || r.startFailed && r.state != restarting || r.isPodMember() {
			return nil
		}
		if pause < lastRecheck || r.state == restarting || r.timeouts > 0 {
			s.recheck(r, min(6*pause, lastRecheck))
		}
		if !r.inspecting {
			s.inspectSoon(r)
			s.startInspections()
		}
		return nil
	})
}

func (s *session) startInspections() {
	line := &s.inspections
	for len(line.waiting) > 0 && line.running < maxInspections {
		r := line.waiting[0]
		line.waiting = line.waiting[1:]
		if s.records[r.ID] != r {
			r.inspecting = false
			continue
		}
		line.running++
		id, changes, asked := r.ID, r.changes, time.Now()
		s.calls.Go(func() {
			var found *inspection
			err := s.env.Contain(s.Orchestrator, func() (err error) {
				found, err = s.inspect(id)
				return err
			})
			s.post(func() error { return s.finishInspection(r, changes, asked, found, err) })
		})
	}
	if line.running == 0 && s.listErr == nil {
		s.known.Daemon.SetUp()
	}
}

// finishInspection takes the answer to a question that was put when the container had had so many changes.
func (s *session) finishInspection(r *record, changes uint64, asked time.Time, found *inspection, err error) error {
	defer s.startInspections()
	s.inspections.running--
	r.timeouts++
	if !errors.Is(err, context.DeadlineExceeded) {
		r.timeouts = 0
	}
	if r.changes != changes || r.timeouts > 0 && r.timeouts < startTimeouts && r.state != running {
		s.inspectSoon(r)
		return nil
	}
	r.inspecting, r.outdated = false, false
	if err == nil {
		r.takeInspection(found, s.Libpod)
		s.reportRecord(r, found, asked)
	} else if r.Restarts = (procfs.Maybe[uint64]{}); r.state == running {
		s.report(r, runs.Report{At: s.listed})
	}
	s.known.Release(r.ID)
	if r.timeouts > 0 {
		s.recheck(r, lastRecheck)
	}
	return s.publish(r)
}

func (r *record) takeInspection(found *inspection, libpod bool) {
	state := found.State
	r.setState(cmp.Or(state.Status, r.state))
	r.hasRun = !state.StartedAt.IsZero() // Podman 4 calls a container new again that was running at a reboot.
	r.startedImage, r.cgroupParent = cmp.Or(found.Config.Image, r.startedImage), found.HostConfig.CgroupParent
	r.Image, r.CPUShares = cmp.Or(r.startedImage, r.Image), found.HostConfig.CPUShares
	r.Restarts = (procfs.Maybe[uint64]{})
	if found.RestartCount != nil {
		r.Restarts = procfs.Some(*found.RestartCount)
	}
	if libpod {
		r.Health = Health(state.Health.Status)
	}
}
