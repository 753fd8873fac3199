package dockerapi

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/procfs"
)

type event struct {
	Type, Action string
	Actor        struct {
		ID string
		// Attributes are the container's labels, with its name, image and exit code mixed in.
		Attributes map[string]string
	}
	// HealthStatus is Podman's. Docker puts the result in the action.
	HealthStatus string
	TimeNano     int64
}

// time is zero if the daemon gave none.
func (e *event) time() time.Time {
	if e.TimeNano <= 0 {
		return time.Time{}
	}
	return time.Unix(0, e.TimeNano)
}

func (e *event) timeOrNow() time.Time {
	return cmp.Or(e.time(), time.Now())
}

func (e *event) health() string {
	_, result, _ := strings.Cut(e.Action, ": ")
	return Health(cmp.Or(result, e.HealthStatus))
}

// eventDecoder skips an event that is too large.
func (cl *client) eventDecoder(body io.Reader) func() (event, error) {
	objects := newObjectReader(body)
	return func() (event, error) {
		for {
			var e event
			objects.left = limits.MaxListBytes
			switch err := objects.decode(&e); {
			case err == nil:
				return e, nil
			case !errors.Is(err, errEntryTooLarge):
				return e, daemon.StreamError(err)
			}
			cl.refuseEntry()
		}
	}
}

// Podman has used both spellings of some actions.
var synonyms = map[string]string{"died": "die", "remove": "destroy"}

// subjectOf returns the container that an event is about and what has happened to it, or nil if the event does not matter.
// It names a new container from the event, which is all there will be of one that is soon removed.
func (s *session) subjectOf(e event) (_ *record, action string) {
	action, _, _ = strings.Cut(e.Action, ": ")
	action = cmp.Or(synonyms[action], action)
	id, attributes := e.Actor.ID, e.Actor.Attributes
	matters := []string{"create", "rename", "update", "start", "kill", "restart", "stop", "oom", "die", "cleanup", "destroy", "health_status"}
	if e.Type != "container" || !text.IsContainerID(id) || !slices.Contains(matters, action) {
		return nil, ""
	}
	if r := s.find(id); r != nil {
		return r, action
	}
	r := &record{Target: s.name(id, []string{attributes["name"]}, attributes), traits: traitsOf(attributes), isNew: true, startedImage: attributes["image"]}
	r.Image = r.startedImage
	if !s.known.Admits(&daemon.Container{Target: r.Target}) {
		return nil, ""
	}
	s.units.add(r)
	s.unlisted.Put(id, r)
	return r, action
}

// apply takes in an event of the live stream.
func (s *session) apply(e event) error {
	defer s.known.HeardUntil(e.time().Add(-daemon.QuietTime))
	// A start that fails has no event of its own, but may have joined its networks.
	if r := s.records[e.Actor.Attributes["container"]]; r != nil && e.Type == "network" && e.Action == "connect" && r.state != running {
		s.recheck(r, firstRecheck)
	}
	r, action := s.subjectOf(e)
	if r == nil {
		return nil
	}
	r.changes++
	s.reportEvent(r, action, e)
	switch action {
	case "create":
		s.stale[r.ID] = true
		s.recheck(r, firstRecheck)
	case "rename":
		s.stale[r.ID] = true
	case "update":
		r.outdated, s.stale[r.ID] = r.outdated || r.state == running, true
	case "start":
		// A first start seldom needs an inspection in Docker, which keeps a burst of them cheap.
		if r.isNew {
			r.Restarts = procfs.Some[uint64](0)
		}
		r.isNew, r.outdated = false, !r.isNew || s.Libpod || s.env.CPUShares
		r.state, r.startFailed, s.stale[r.ID] = running, false, true
	case "die":
		s.applyExit(r, e.timeOrNow())
	case "destroy":
		s.unlist(r.ID)
		s.units.remove(r)
		delete(s.stale, r.ID)
	case "health_status":
		r.Health, r.healthReported = e.health(), time.Now()
	}
	return s.publish(r)
}

func (s *session) applyExit(r *record, at time.Time) {
	r.isNew, r.hasRun, r.Health = false, true, ""
	// Docker restarts nothing that it has signalled. It may be shutting down, and a call would make systemd start it again.
	if r.history.signalled && !s.Libpod {
		r.state, r.outdated = exited, false
		s.recheck(r, shutdownTime)
		return
	}
	r.state, r.outdated, s.stale[r.ID] = "", true, true
	s.known.Hold(r.ID, at.Add(-daemon.QuietTime))
	s.recheck(r, firstRecheck)
	if s.Libpod && !s.recordsStops {
		cleanups := r.ID + at.String()
		s.known.Hold(cleanups, at.Add(-daemon.QuietTime))
		s.after(time.Until(at.Add(cleanupsWithin)), func() error { s.known.Release(cleanups); return nil })
	}
}
