package dockerapi

import (
	"cmp"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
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

// actions take an event into its container's record. Podman has used both spellings of some.
var actions = map[string]func(*session, *record, event){
	"create":        (*session).noteChange,
	"rename":        (*session).noteChange,
	"update":        (*session).noteUpdate,
	"start":         (*session).noteStart,
	"kill":          (*session).noteSignal,
	"restart":       (*session).noteRestart,
	"stop":          (*session).noteStop,
	"oom":           (*session).noteOOM,
	"die":           (*session).noteExit,
	"died":          (*session).noteExit,
	"destroy":       (*session).noteRemoval,
	"remove":        (*session).noteRemoval,
	"health_status": (*session).noteHealth,
}

func (s *session) apply(e event) error {
	if s.isRepeat(e.time()) {
		return nil
	}
	name, _, _ := strings.Cut(e.Action, ": ")
	note := actions[name]
	if note == nil || e.Type != "container" || !text.IsContainerID(e.Actor.ID) {
		return nil
	}
	r := s.subjectOf(e)
	if r == nil {
		return nil
	}
	r.changes++
	note(s, r, e)
	return s.publish(r)
}

// isRepeat reports whether an event came in an earlier stream too. A daemon may round the time that it repeats from.
func (s *session) isRepeat(at time.Time) bool {
	if at.After(s.heard) {
		s.heard = at
	}
	return !at.IsZero() && !at.After(s.resumed) && s.resumed.Sub(at) < time.Second
}

// subjectOf names a new container from the event, which is all there will be of one that is soon removed. It returns nil
// for one whose names do not fit.
func (s *session) subjectOf(e event) *record {
	id, attributes := e.Actor.ID, e.Actor.Attributes
	if r := s.find(id); r != nil {
		return r
	}
	r := &record{Target: s.name(id, []string{attributes["name"]}, attributes), isNew: true, startedImage: attributes["image"]}
	if r.Image = r.startedImage; !s.known.Admits(&daemon.Container{Target: r.Target}) {
		return nil
	}
	s.unlisted.Put(id, r)
	return r
}

func (s *session) noteChange(r *record, _ event) {
	s.stale[r.ID] = true
}

func (s *session) noteUpdate(r *record, _ event) {
	r.outdated, s.stale[r.ID] = true, true
}

func (s *session) noteStart(r *record, e event) {
	s.release(r)
	// A first start seldom needs an inspection in Docker, which keeps a burst of them cheap.
	if r.isNew {
		r.Restarts = procfs.Some[uint64](0)
	}
	r.isNew, r.outdated = false, !r.isNew || s.Libpod || s.env.CPUShares
	r.state, r.run, r.recorded = running, run{started: e.timeOrNow()}, recordedRun{}
	s.stale[r.ID] = true
	s.announce(r, e.time(), workload.Event{Kind: workload.Started})
}

func (*session) noteSignal(r *record, e event) {
	// Once SIGKILL has been sent, no later signal matters.
	if r.run.ended.IsZero() && r.run.signal != unix.SIGKILL {
		number, _ := strconv.Atoi(e.Actor.Attributes["signal"])
		r.run.signalled, r.run.signal = e.timeOrNow(), unix.Signal(number)
	}
}

// noteRestart is for Podman, which sends this before it stops the container, or after an exit that its policy undoes.
// Docker sends it when all is over.
func (s *session) noteRestart(r *record, _ event) {
	if s.Libpod && r.run.ended.IsZero() {
		r.run.stopped = true
	}
}

func (s *session) noteStop(r *record, _ event) {
	r.run.stopped, s.stale[r.ID] = true, true
	s.release(r)
}

func (s *session) noteOOM(r *record, e event) {
	r.run.outOfMemory = e.timeOrNow()
	s.announce(r, e.time(), workload.Event{Kind: workload.OutOfMemory})
}

func (s *session) noteExit(r *record, e event) {
	if !r.run.ended.IsZero() {
		return
	}
	attributes := e.Actor.Attributes
	r.run.ended, r.run.oomKilled = e.timeOrNow(), s.Libpod && attributes["oomKilled"] == "true"
	r.run.exitCode = exitCode(cmp.Or(attributes["exitCode"], attributes["containerExitCode"]))
	r.state, r.Health = "", ""
	r.isNew, r.outdated, s.stale[r.ID] = false, true, true
	s.exited(r, e.time())
}

func (s *session) noteRemoval(r *record, _ event) {
	s.unlist(r.ID)
	delete(s.stale, r.ID)
}

func (*session) noteHealth(r *record, e event) {
	_, result, _ := strings.Cut(e.Action, ": ")
	r.Health, r.healthReported = Health(cmp.Or(result, e.HealthStatus)), time.Now()
}
