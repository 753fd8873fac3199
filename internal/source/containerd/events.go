package containerd

import (
	"context"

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
	kind     workload.EventKind
	deleted  bool
	exitCode procfs.Maybe[int]
}

// decodeEvent returns an empty id for an event that does not matter.
func decodeEvent(topic string, payload []byte) (event, error) {
	switch topic {
	case "/containers/create", "/containers/update", "/containers/delete":
		var e events.ContainerDelete // All three start with the id.
		err := proto.Unmarshal(payload, &e)
		return event{id: e.GetID(), deleted: topic == "/containers/delete"}, err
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
		return event{id: e.GetContainerID(), kind: workload.Exited, exitCode: procfs.Some(int(e.GetExitStatus()))}, nil
	}
	return event{}, nil
}

func (s session) handle(ctx context.Context, envelope *types.Envelope) error {
	namespace := envelope.GetNamespace()
	e, err := decodeEvent(envelope.GetTopic(), envelope.GetEvent().GetValue())
	if err != nil || e.id == "" || namespace == dockerNamespace {
		return err
	}
	key := Key(namespace, e.id)
	if e.deleted {
		s.known.Remove(key)
		return nil
	}
	// The record is fetched when it is made, since it may be gone by the time a short task's events arrive.
	if known := s.known.Get(key); e.kind == 0 || e.kind == workload.Started && (known == nil || known.Guessed) {
		err = s.fetch(ctx, namespace, e.id)
	} else if e.kind == workload.Started {
		err = s.known.Put(key, known) // It takes its place over from any stopped container.
	}
	if e.kind != 0 {
		c := s.known.Recall(key)
		if c == nil {
			c = s.unrecorded(namespace, e.id)
		}
		told := workload.Event{Kind: e.kind, ExitCode: e.exitCode}
		if stamp := envelope.GetTimestamp(); stamp.GetSeconds() > 0 {
			told.Time = stamp.AsTime()
		}
		s.known.Announce(key, c, told)
	}
	return err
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
