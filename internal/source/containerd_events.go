package source

import (
	"context"

	"github.com/containerd/containerd/api/events"
	containers "github.com/containerd/containerd/api/services/containers/v1"
	"github.com/containerd/containerd/api/types"
	"google.golang.org/protobuf/proto"

	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// containerdEvent is the part of an event that matters.
type containerdEvent struct {
	id string
	// kind is zero for a change to the container's record.
	kind     workload.EventKind
	deleted  bool
	exitCode procfs.Maybe[int]
}

// decodeContainerdEvent returns an empty id for an event that does not matter.
func decodeContainerdEvent(topic string, payload []byte) (containerdEvent, error) {
	switch topic {
	case "/containers/create", "/containers/update", "/containers/delete":
		var e events.ContainerDelete // All three start with the id.
		err := proto.Unmarshal(payload, &e)
		return containerdEvent{id: e.GetID(), deleted: topic == "/containers/delete"}, err
	case "/tasks/start":
		var e events.TaskStart
		err := proto.Unmarshal(payload, &e)
		return containerdEvent{id: e.GetContainerID(), kind: workload.Started}, err
	case "/tasks/oom":
		var e events.TaskOOM
		err := proto.Unmarshal(payload, &e)
		return containerdEvent{id: e.GetContainerID(), kind: workload.OutOfMemory}, err
	case "/tasks/exit":
		var e events.TaskExit
		if err := proto.Unmarshal(payload, &e); err != nil || e.GetID() != e.GetContainerID() {
			return containerdEvent{}, err // An exec'd process has an id of its own.
		}
		return containerdEvent{id: e.GetContainerID(), kind: workload.Exited, exitCode: procfs.Some(int(e.GetExitStatus()))}, nil
	}
	return containerdEvent{}, nil
}

func (s containerdSession) handle(ctx context.Context, envelope *types.Envelope) error {
	namespace := envelope.GetNamespace()
	e, err := decodeContainerdEvent(envelope.GetTopic(), envelope.GetEvent().GetValue())
	if err != nil || e.id == "" || namespace == dockerNamespace {
		return err
	}
	key := containerdKey(namespace, e.id)
	if e.deleted {
		s.known.remove(key)
		return nil
	}
	// The record is fetched when it is made, since it may be gone by the time a short task's events arrive.
	if known := s.known.get(key); e.kind == 0 || e.kind == workload.Started && (known == nil || known.guessed) {
		err = s.fetch(ctx, namespace, e.id)
	} else if e.kind == workload.Started {
		err = s.known.put(key, known) // It takes its place over from any stopped container.
	}
	if e.kind != 0 {
		c := s.known.recall(key)
		if c == nil {
			c = s.unrecorded(namespace, e.id)
		}
		s.known.announce(e.kind, key, c, e.exitCode)
	}
	return err
}

// unrecorded names a container whose record was gone before it could be read, as its cgroup would have.
func (s containerdSession) unrecorded(namespace, id string) *container {
	if namespace == criNamespace && text.IsContainerID(id) {
		return &container{Target: unnamed(byKubernetes, id)}
	}
	// The label counts in Eru's namespace alone.
	c := s.describe(namespace, &containers.Container{ID: id, Labels: map[string]string{"ERU": "1"}})
	c.places = []string{"/" + namespace + "/" + id}
	return c
}
