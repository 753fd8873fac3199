package containerd_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	containers "github.com/containerd/containerd/api/services/containers/v1"
	eventservice "github.com/containerd/containerd/api/services/events/v1"
	namespaces "github.com/containerd/containerd/api/services/namespaces/v1"
	tasks "github.com/containerd/containerd/api/services/tasks/v1"
	"github.com/containerd/containerd/api/types"
	"github.com/containerd/containerd/api/types/task"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/workloadexporter/workload_exporter/internal/source/containerd"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
)

// fakeContainerd has only the read-only calls. Every task has pid 42.
type fakeContainerd struct {
	tb testing.TB
	// records and tasks are by NAMESPACE/ID.
	records, tasks sync.Map
	events         chan *types.Envelope
	requests       atomic.Int64
	stop           func()
	// pid is that of the latest task in a script.
	pid uint32
}

func serveContainerd(n *sourcetest.Node) *fakeContainerd {
	return serveAt(n, n.Setting(containerd.Socket))
}

func serveAt(n *sourcetest.Node, socket string) *fakeContainerd {
	d := &fakeContainerd{tb: n.TB, events: make(chan *types.Envelope)}
	server, listener := grpc.NewServer(grpc.UnknownServiceHandler(d.handle)), n.Listen(socket)
	go func() { _ = server.Serve(listener) }()
	d.stop = func() { server.Stop(); _ = listener.Close() }
	n.TB.Cleanup(d.stop)
	return d
}

func (d *fakeContainerd) handle(_ any, s grpc.ServerStream) error {
	d.requests.Add(1)
	namespace := strings.Join(metadata.ValueFromIncomingContext(s.Context(), "containerd-namespace"), "")
	switch method, _ := grpc.MethodFromServerStream(s); strings.TrimPrefix(method, "/containerd.services.") {
	case "namespaces.v1.Namespaces/List":
		return s.SendMsg(&namespaces.ListNamespacesResponse{Namespaces: []*namespaces.Namespace{
			{Name: "default"}, {Name: "eru"}, {Name: "k8s.io"}, {Name: "moby"}, {Name: "moby-100000.100000"},
		}})
	case "containers.v1.Containers/ListStream":
		for _, record := range within[*containers.Container](&d.records, namespace) {
			_ = s.SendMsg(&containers.ListContainerMessage{Container: record})
		}
		return nil
	case "tasks.v1.Tasks/List":
		return s.SendMsg(&tasks.ListTasksResponse{Tasks: within[*task.Process](&d.tasks, namespace)})
	case "containers.v1.Containers/Get":
		var request containers.GetContainerRequest
		_ = s.RecvMsg(&request)
		if record, ok := d.records.Load(namespace + "/" + request.GetID()); ok {
			return s.SendMsg(&containers.GetContainerResponse{Container: record.(*containers.Container)})
		}
		return status.Error(codes.NotFound, "no such container")
	case "tasks.v1.Tasks/Get":
		return s.SendMsg(&tasks.GetResponse{Process: &task.Process{Pid: 42}})
	case "events.v1.Events/Subscribe":
		_ = s.RecvMsg(&eventservice.SubscribeRequest{})
		return d.publish(s.Context(), s)
	default:
		d.tb.Errorf("a call of %s", method)
		return nil
	}
}

// within returns a namespace's entries in the order of their ids, as containerd does.
func within[T interface{ GetID() string }](all *sync.Map, namespace string) (entries []T) {
	for key, entry := range all.Range {
		if strings.HasPrefix(fmt.Sprint(key), namespace+"/") {
			entries = append(entries, entry.(T))
		}
	}
	slices.SortFunc(entries, func(a, b T) int { return strings.Compare(a.GetID(), b.GetID()) })
	return entries
}

// run makes a container of the namespace default, with a task and a cgroup.
func (d *fakeContainerd) run(n *sourcetest.Node, id string, labels map[string]string) {
	d.set("default", id, "/default/"+id, labels)
	d.tasks.Store("default/"+id, &task.Process{ID: id, Status: task.Status_RUNNING})
	n.Mkdir("/default/" + id)
}

func (d *fakeContainerd) publish(ctx context.Context, s grpc.ServerStream) error {
	for {
		select {
		case e := <-d.events:
			_ = s.SendMsg(e)
		case <-ctx.Done():
			return nil
		}
	}
}

func (d *fakeContainerd) set(namespace, id, cgroupsPath string, labels map[string]string) {
	spec := fmt.Sprintf(`{"process": {"env": ["PASSWORD=x"]}, "linux": {"cgroupsPath": %q}}`, cgroupsPath)
	d.records.Store(namespace+"/"+id, &containers.Container{ID: id, Labels: labels, Image: "redis", Spec: &anypb.Any{Value: []byte(spec)}})
}

func (d *fakeContainerd) emit(namespace, topic string, event proto.Message) {
	d.emitAt(nil, namespace, topic, event)
}

func (d *fakeContainerd) emitAt(at *timestamppb.Timestamp, namespace, topic string, event proto.Message) {
	payload, err := anypb.New(event)
	sourcetest.Must(d.tb, err)
	d.events <- &types.Envelope{Namespace: namespace, Topic: topic, Event: payload, Timestamp: at}
}

// awaitReports steps until events have made as many reports as these, and checks and forgets them.
func awaitReports(n *sourcetest.Node, want ...string) {
	n.TB.Helper()
	var got []string
	n.Until("the reports", func(sourcetest.Found) bool {
		for _, r := range n.Reports {
			whose := fmt.Sprintf(" of %s, %s in %s, at %s", r.ID, r.Appname, r.Namespace, r.Cgroup)
			switch {
			case !r.Started.IsZero():
				got = append(got, "start"+whose)
			case !r.OOMAt.IsZero():
				got = append(got, "OOM"+whose)
			case r.ExitCode.OK:
				got = append(got, fmt.Sprint("exit ", r.ExitCode.Value, whose))
			}
		}
		n.Reports = nil
		return len(got) >= len(want)
	})
	sourcetest.Equal(n.TB, "reports", got, want)
}
