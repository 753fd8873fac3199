package containerd

import (
	"cmp"
	"context"
	"time"

	"github.com/containerd/containerd/api/events"
	containers "github.com/containerd/containerd/api/services/containers/v1"
	"github.com/containerd/containerd/api/types"
	"google.golang.org/protobuf/proto"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// event is the part of an event that matters.
type event struct {
	id string
	// kind is zero for a change to the container's record.
	kind             workload.EventKind
	created, deleted bool
	exitCode         procfs.Maybe[int]
	exitedAt         time.Time
}

// decodeEvent returns an empty id for an event that does not matter.
func decodeEvent(topic string, payload []byte) (event, error) {
	switch topic {
	case "/containers/create", "/containers/update", "/containers/delete":
		var e events.ContainerDelete // All three start with the id.
		err := proto.Unmarshal(payload, &e)
		return event{id: e.GetID(), created: topic == "/containers/create", deleted: topic == "/containers/delete"}, err
	case "/tasks/start":
		var e events.TaskStart
		err := proto.Unmarshal(payload, &e)
		return event{id: e.GetContainerID(), kind: workload.Started}, err
	case "/tasks/oom":
		var e events.TaskOOM
		err := proto.Unmarshal(payload, &e)
		return event{id: e.GetContainerID(), kind: workload.OutOfMemory}, err
	case "/tasks/exit":
		var e events.TaskExit
		if err := proto.Unmarshal(payload, &e); err != nil || e.GetID() != e.GetContainerID() {
			return event{}, err // An exec'd process has an id of its own.
		}
		return event{id: e.GetContainerID(), kind: workload.Exited, exitCode: procfs.Some(int(e.GetExitStatus())), exitedAt: timeOf(e.GetExitedAt())}, nil
	}
	return event{}, nil
}

func (s session) handle(ctx context.Context, envelope *types.Envelope) error {
	namespace := envelope.GetNamespace()
	e, err := decodeEvent(envelope.GetTopic(), envelope.GetEvent().GetValue())
	if err != nil || e.id == "" || isDockers(namespace) {
		return err
	}
	key := Key(namespace, e.id)
	r := s.records[key]
	if e.deleted {
		s.deleted.Put(key, r)
		delete(s.records, key)
		s.known.Remove(key)
		return nil
	}
	// The record is fetched when it is made, since it may be gone by the time a short task's events arrive.
	if e.kind == 0 || e.kind == workload.Started && (r == nil || r.described.Guessed) {
		err = s.fetch(ctx, namespace, e.id)
	}
	if r = s.records[key]; r == nil && e.created {
		s.deleted.Put(key, nil) // An earlier one of the same id is not this one.
	} else if r == nil {
		r, _ = s.deleted.Get(key)
	}
	if r == nil {
		r = &record{described: s.unrecorded(namespace, e.id)}
	}
	told := r.take(e, cmp.Or(e.exitedAt, timeOf(envelope.GetTimestamp())))
	err = cmp.Or(err, s.publish(key))
	if e.kind != 0 && !r.isDockers {
		s.known.Announce(key, r.described, told)
	}
	return err
}

// take brings the run up to date, and returns what the steps are to hear. at is zero if the daemon gave no time.
func (r *record) take(e event, at time.Time) workload.Event {
	told := workload.Event{Kind: e.kind, Time: at, ExitCode: e.exitCode}
	switch now := cmp.Or(at, time.Now()); {
	case e.created && r.run.phase == unknown:
		r.run.phase = created
	case e.kind == workload.Started:
		r.run = run{phase: running, began: at}
	case e.kind == workload.OutOfMemory:
		r.run.lastOOM = now
	case e.kind == workload.Exited && !r.run.witnessed:
		r.run.phase, r.run.ended, r.run.code, r.run.witnessed, r.run.asked = ended, now, e.exitCode, true, r.policy.stopAsked
		// A quick process can end before its start is told, and then only its cgroup knows how long it ran.
		if told.Cause = r.run.cause(); !r.run.began.IsZero() && now.After(r.run.began) {
			told.Ran = procfs.Some(now.Sub(r.run.began))
		}
	}
	return told
}

// unrecorded names a container whose record was gone before it could be read, as its cgroup would have.
func (s session) unrecorded(namespace, id string) *daemon.Container {
	if namespace == CRINamespace && text.IsContainerID(id) {
		return &daemon.Container{Target: adapter.Unnamed(kubelet.Orchestrator, id)}
	}
	// The label counts in Eru's namespace alone.
	c := s.describe(namespace, &containers.Container{ID: id, Labels: map[string]string{"ERU": "1"}})
	c.Places = []string{"/" + namespace + "/" + id}
	return c
}
