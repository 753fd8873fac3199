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
)

// The topics that matter.
const (
	createTopic, updateTopic, deleteTopic = "/containers/create", "/containers/update", "/containers/delete"
	startTopic, oomTopic, exitTopic       = "/tasks/start", "/tasks/oom", "/tasks/exit"
)

// event is the part of an event that matters.
type event struct {
	topic, id       string
	stopLabel       string
	pid, exitStatus uint32
	exitedAt        time.Time
}

// decodeEvent returns an empty id for an event that does not matter.
func decodeEvent(topic string, payload []byte) (event, error) {
	switch topic {
	case createTopic, deleteTopic, oomTopic:
		var e events.ContainerDelete // All three start with the id.
		err := proto.Unmarshal(payload, &e)
		return event{topic: topic, id: e.GetID()}, err
	case updateTopic:
		var e events.ContainerUpdate
		err := proto.Unmarshal(payload, &e)
		return event{topic: topic, id: e.GetID(), stopLabel: e.GetLabels()[stopLabel]}, err
	case startTopic:
		var e events.TaskStart
		err := proto.Unmarshal(payload, &e)
		return event{topic: topic, id: e.GetContainerID(), pid: e.GetPid()}, err
	case exitTopic:
		var e events.TaskExit
		if err := proto.Unmarshal(payload, &e); err != nil || e.GetID() != e.GetContainerID() {
			return event{}, err // An exec'd process has an id of its own.
		}
		return event{topic: topic, id: e.GetContainerID(), pid: e.GetPid(), exitStatus: e.GetExitStatus(), exitedAt: timeOf(e.GetExitedAt())}, nil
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
	if e.topic == deleteTopic {
		s.deleted.Put(key, r)
		delete(s.records, key)
		s.known.Remove(key)
		return nil
	}
	// The record is fetched when it is made, since it may be gone by the time a short task's events arrive.
	if e.topic == createTopic || e.topic == updateTopic || e.topic == startTopic && (r == nil || r.described.Guessed) {
		err = s.fetch(ctx, namespace, e.id)
	}
	r = s.records[key]
	if r == nil && e.topic == createTopic {
		s.deleted.Put(key, nil) // An earlier one of the same id is not this one.
	} else if r == nil {
		r, _ = s.deleted.Get(key)
	}
	if r == nil {
		r = &record{described: s.unrecorded(namespace, e.id)}
	}
	at := cmp.Or(timeOf(envelope.GetTimestamp()), time.Now())
	if fact, ok := r.take(e, at); ok && !r.isDockers {
		fact.Run = s.runKey(e.pid)
		s.known.Report(r.described, fact)
	}
	s.known.HeardUntil(at.Add(-daemon.QuietTime))
	return cmp.Or(err, s.publish(key))
}

// unrecorded names a container whose record was gone before it could be read, as its cgroup would have.
func (s session) unrecorded(namespace, id string) *daemon.Container {
	if namespace == CRINamespace && text.IsContainerID(id) {
		c := &daemon.Container{Target: adapter.Unnamed(kubelet.Orchestrator, id)}
		c.Run = id
		return c
	}
	// The label counts in Eru's namespace alone.
	c := s.describe(namespace, &containers.Container{ID: id, Labels: map[string]string{"ERU": "1"}})
	c.Places = []string{"/" + namespace + "/" + id}
	return c
}
