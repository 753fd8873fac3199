package dockerapi

import (
	"cmp"
	"context"
	"errors"

	"github.com/workloadexporter/workload_exporter/procfs"
)

const (
	// maxInspections may run at once. Each waits for its container's lock, so one that hangs must leave room for others.
	maxInspections = 4
	// libpodAPI starts the paths of Podman's own API, which accepts any version from 4 on.
	libpodAPI = "/v4.0.0/libpod"
)

// inspections add what no listing has: the count of restarts, the times and the OOM mark of the last run, the image's
// name, the CPU shares, and Podman's health. They run beside the stream of events, and one that fails costs only those.
type inspections struct {
	waiting []*record
	running int
}

func (s *session) inspectIfOutdated(r *record) {
	if !r.outdated || r.inspecting || r.state == removing || r.isPodMember() && r.state != running {
		return
	}
	r.inspecting = true
	s.inspections.waiting = append(s.inspections.waiting, r)
}

func (s *session) startInspections() {
	line := &s.inspections
	for len(line.waiting) > 0 && line.running < maxInspections {
		r := line.waiting[0]
		if line.waiting = line.waiting[1:]; s.records[r.ID] != r {
			r.inspecting = false
			continue
		}
		line.running++
		id, changes, askForStop := r.ID, r.changes, s.Libpod && r.held != nil
		s.calls.Go(func() {
			var found inspection
			err := s.env.Contain(s.Orchestrator, func() (err error) {
				if found, err = s.inspect(s.version, id); askForStop {
					own, _ := s.inspect(libpodAPI, id) // Without it, the exit's cause is merely not known.
					found.State.StoppedByUser = own.State.StoppedByUser
				}
				return err
			})
			s.post(func() error { return s.finishInspection(r, changes, found, err) })
		})
	}
	if line.running == 0 {
		s.known.Daemon.SetUp()
	}
}

// finishInspection takes the answer to a question that was put when the container had had so many changes.
func (s *session) finishInspection(r *record, changes uint64, found inspection, err error) error {
	defer s.startInspections()
	s.inspections.running--
	r.inspecting = false
	if r.changes != changes {
		s.inspectIfOutdated(r)
		return nil
	}
	r.outdated, r.unanswered = false, errors.Is(err, context.DeadlineExceeded)
	if err == nil {
		r.takeInspection(found, s.Libpod)
	} else {
		r.Restarts = procfs.Maybe[uint64]{}
	}
	if r.state == restarting || r.unanswered {
		s.recheckLater()
	}
	return s.publish(r)
}

func (r *record) takeInspection(found inspection, libpod bool) {
	state := found.State
	r.setState(cmp.Or(state.Status, r.state))
	r.startedImage, r.cgroupParent = cmp.Or(found.Config.Image, r.startedImage), found.HostConfig.CgroupParent
	r.Image, r.CPUShares = cmp.Or(r.startedImage, r.Image), found.HostConfig.CPUShares
	r.recorded.started, r.recorded.ended, r.recorded.oomKilled = state.StartedAt, state.FinishedAt, state.OOMKilled
	if state.ExitCode != nil {
		r.recorded.exitCode = knownCode(*state.ExitCode)
	}
	if r.Restarts = (procfs.Maybe[uint64]{}); found.RestartCount != nil {
		r.Restarts = procfs.Some(*found.RestartCount)
	}
	if r.state == running && r.run.started.IsZero() && r.run.ended.IsZero() {
		r.run.started = state.StartedAt
	}
	if !libpod {
		return
	}
	r.Health = Health(state.Health.Status)
	if r.witnessed() && r.state != running {
		r.run.oomKilled = r.run.oomKilled || state.OOMKilled
		// Podman also sets StoppedByUser for any signal, which the container may have survived.
		r.run.stopped = r.run.stopped || state.StoppedByUser && r.run.signalled.IsZero()
	}
}
