package containerd_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/containerd/containerd/api/events"
	containers "github.com/containerd/containerd/api/services/containers/v1"
	eventservice "github.com/containerd/containerd/api/services/events/v1"
	namespaces "github.com/containerd/containerd/api/services/namespaces/v1"
	tasks "github.com/containerd/containerd/api/services/tasks/v1"
	"github.com/containerd/containerd/api/types"
	"github.com/containerd/containerd/api/types/task"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/workloadexporter/workload_exporter/internal/source/containerd"
	"github.com/workloadexporter/workload_exporter/internal/source/eru"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fakeContainerd has only the read-only calls. Every task has pid 42.
type fakeContainerd struct {
	tb       testing.TB
	records  sync.Map
	events   chan *types.Envelope
	requests atomic.Int64
	stop     func()
}

func serveContainerd(n *sourcetest.Node) *fakeContainerd {
	d := &fakeContainerd{tb: n.TB, events: make(chan *types.Envelope)}
	server, listener := grpc.NewServer(grpc.UnknownServiceHandler(d.handle)), n.Listen(n.Setting(containerd.Socket))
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
			{Name: "default"}, {Name: "eru"}, {Name: "k8s.io"}, {Name: "moby"},
		}})
	case "containers.v1.Containers/ListStream":
		for key, record := range d.records.Range {
			if strings.HasPrefix(fmt.Sprint(key), namespace+"/") {
				_ = s.SendMsg(&containers.ListContainerMessage{Container: record.(*containers.Container)})
			}
		}
		return nil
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
	payload, err := anypb.New(event)
	sourcetest.Must(d.tb, err)
	d.events <- &types.Envelope{Namespace: namespace, Topic: topic, Event: payload}
}

// eventOf is about a container that set has made, at its default place.
func eventOf(kind workload.EventKind, namespace, id, name string) workload.Event {
	return workload.Event{
		Kind: kind, ID: id, App: workload.App{Appname: name, Orchestrator: "containerd"},
		Name: name, Image: "redis", Namespace: namespace, Cgroup: "/" + namespace + "/" + id,
	}
}

var eruLabels = map[string]string{"ERU": "1", "team": "pay"}

func TestContainerdPlaces(t *testing.T) {
	n := sourcetest.NewNode(t)
	d := serveContainerd(n)
	d.set("eru", "my_app_web_EAXPcM", "/eru/my_app_web_EAXPcM", eruLabels)
	d.set("eru", "my_app_job_QwErTy", "", eruLabels)
	n.WriteFile("/proc/42/cgroup", "0::/../../work.slice/eru-my_app_job_QwErTy.scope/init.scope\n")
	d.set("eru", "not_from_eru", "/eru/not_from_eru", nil)
	d.set("default", "redis", "/default/redis", nil)
	d.set("default", sourcetest.IDA, "a-b.slice:nerdctl:"+sourcetest.IDA, map[string]string{"nerdctl/name": "cache"})
	d.set("k8s.io", sourcetest.IDB, "/kubepods/pod1/"+sourcetest.IDB, map[string]string{
		"io.kubernetes.pod.name": "api", "io.kubernetes.pod.namespace": "shop", "io.cri-containerd.kind": "sandbox",
	})
	d.set("moby", sourcetest.IDC, "/hidden/"+sourcetest.IDC, nil)
	n.Mkdir("/eru/my_app_web_EAXPcM", "/work.slice/eru-my_app_job_QwErTy.scope/init.scope", "/eru/not_from_eru",
		"/nested/default/redis/inner.service", "/notdefault/redis", "/a.slice/a-b.slice/nerdctl-"+sourcetest.IDA+".scope", "/kubepods/pod1/"+sourcetest.IDB, "/hidden/"+sourcetest.IDC)
	n.Start()
	all := []string{
		"my_app_web_EAXPcM my_app/web ERU", "my_app_job_QwErTy my_app/job ERU", "not_from_eru not_from_eru/ containerd",
		"redis redis/ containerd", sourcetest.IDA + " cache/ containerd", sourcetest.IDB + " api/POD kubernetes",
	}
	f := n.Want(all...)
	sourcetest.Equal(t, "labels", f.Target("my_app_web_EAXPcM").Labels, []workload.Label{{Key: "team", Value: "pay"}})
	sourcetest.Equal(t, "sandbox", f.Target(sourcetest.IDB).Sandbox, true)
	sourcetest.Equal(t, "Kubernetes without the links", f.Status("kubernetes").State, workload.SourceUp)

	d.emit("default", "/images/create", &events.ImageCreate{}) // Once this is taken, the subscription has been counted.
	requests := d.requests.Load()
	for range 50 {
		n.Step()
	}
	d.stop()
	n.AwaitState("containerd", workload.SourceDown)
	sourcetest.Equal(t, "requests", d.requests.Load(), requests)
	n.Want(all...)
}

func TestContainerdEventsOutliveTheRecord(t *testing.T) {
	n := sourcetest.NewNode(t)
	d := serveContainerd(n)
	n.Start()
	d.set("default", "c1", "/default/c1", map[string]string{"nerdctl/name": "job"})
	n.Mkdir("/default/c1")
	d.emit("default", "/containers/create", &events.ContainerCreate{ID: "c1", Image: "redis"})
	n.Await("c1 job/ containerd")
	d.records.Clear()
	d.emit("default", "/tasks/start", &events.TaskStart{ContainerID: "c1", Pid: 42})
	job := eventOf(workload.Started, "default", "c1", "job")
	n.AwaitEvents(job)

	n.Rmdir("/default/c1")
	n.Want()
	d.emit("default", "/tasks/exit", &events.TaskExit{ContainerID: "c1", ID: "an-exec", ExitStatus: 1})
	d.emit("default", "/containers/delete", &events.ContainerDelete{ID: "c1"})
	d.emit("default", "/tasks/oom", &events.TaskOOM{ContainerID: "c1"})
	d.emit("default", "/tasks/exit", &events.TaskExit{ContainerID: "c1", ID: "c1", ExitStatus: 137})
	d.emit("default", "/tasks/exit", &events.TaskExit{ContainerID: "c1", ID: "c1", ExitStatus: 137})
	d.emit("moby", "/tasks/oom", &events.TaskOOM{ContainerID: sourcetest.IDA})
	d.emit("eru", "/tasks/start", &events.TaskStart{ContainerID: "my_app_web_EAXPcM"})
	oom, exit := job, job
	oom.Kind, exit.Kind, exit.ExitCode = workload.OutOfMemory, workload.Exited, procfs.Some(137)
	n.AwaitEvents(oom, exit, workload.Event{
		Kind: workload.Started, ID: "my_app_web_EAXPcM", App: eru.App("my_app_web_EAXPcM"), Name: "my_app_web_EAXPcM", Namespace: "eru",
	})
}

func TestEventsTellNamesakesApart(t *testing.T) {
	n := sourcetest.NewNode(t)
	d := serveContainerd(n)
	d.set("default", "web", "/default/web", nil)
	d.set("eru", "web", "/eru/web", nil)
	n.Start()
	n.Mkdir("/default/web")
	n.Step()
	n.Mkdir("/eru/web")
	f := n.Step()
	sourcetest.Equal(t, "the younger has a suffix", strings.HasPrefix(f.Targets[1].ID, "web-"), true)
	d.emit("eru", "/tasks/oom", &events.TaskOOM{ContainerID: "web"})
	want := eventOf(workload.OutOfMemory, "eru", "web", "web")
	want.ID = f.Targets[1].ID
	n.AwaitEvents(want)
}

func TestSharedPlaceGoesToTheContainerThatStarted(t *testing.T) {
	n := sourcetest.NewNode(t)
	d := serveContainerd(n)
	d.set("default", "blue", "/apps/web", nil)
	d.set("default", "green", "/apps/web", nil)
	n.Mkdir("/apps/web")
	n.Start()
	for _, id := range []string{"blue", "green"} {
		d.emit("default", "/tasks/start", &events.TaskStart{ContainerID: id})
		n.Await(id + " " + id + "/ containerd")
	}
}

func TestBadContainerdCostsNamesOnly(t *testing.T) {
	for name, serve := range map[string]func(*sourcetest.Node) (stop func()){
		"hung": func(n *sourcetest.Node) func() {
			n.Env.RequestTimeout = 300 * time.Millisecond
			listener := n.Listen(n.Setting(containerd.Socket))
			return func() { _ = listener.Close() }
		},
		"garbage": func(n *sourcetest.Node) func() {
			return n.Serve(n.Setting(containerd.Socket), func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "no") })
		},
		"huge": func(n *sourcetest.Node) func() {
			d := serveContainerd(n)
			d.set("default", "big", "/default/big", map[string]string{"a": strings.Repeat("x", limits.MaxMessageBytes)})
			return d.stop
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := sourcetest.NewNode(t)
			stop := serve(n)
			n.Mkdir("/eru/my_app_web_EAXPcM")
			n.Start()
			f := n.Want("my_app_web_EAXPcM my_app/web ERU")
			sourcetest.Equal(t, "state", f.Status("containerd").State, workload.SourceDown)
			sourcetest.Equal(t, "counted", f.Refused("daemon_reply_size") > 0, name == "huge")
			stop()
			serveContainerd(n).set("eru", "my_app_web_EAXPcM", "/eru/my_app_web_EAXPcM", eruLabels)
			n.Until("labels", func(f sourcetest.Found) bool { return len(f.Target("my_app_web_EAXPcM").Labels) == 1 })
			n.WantLogged("is down", 1)
		})
	}
}

func FuzzContainerdEvent(f *testing.F) {
	exit, err := proto.Marshal(&events.TaskExit{ContainerID: "c1", ID: "c1", ExitStatus: 137})
	sourcetest.Must(f, err)
	for _, topic := range []string{"/tasks/exit", "/tasks/oom", "/tasks/start", "/containers/delete"} {
		f.Add(topic, exit)
	}
	f.Fuzz(func(t *testing.T, topic string, payload []byte) {
		if e, err := containerd.DecodeEvent(topic, payload); err == nil && e.ExitCode.OK != (e.Kind == workload.Exited) {
			t.Fatalf("%s gives %+v", topic, e)
		}
	})
}

func TestEventHasTheDaemonsTime(t *testing.T) {
	n := sourcetest.NewNode(t)
	d := serveContainerd(n)
	n.Start()
	payload, err := anypb.New(&events.TaskOOM{ContainerID: "c1"})
	sourcetest.Must(t, err)
	d.events <- &types.Envelope{Namespace: "default", Topic: "/tasks/oom", Event: payload, Timestamp: timestamppb.New(sourcetest.LongAgo)}
	want := eventOf(workload.OutOfMemory, "default", "c1", "c1")
	want.Time, want.Image, want.Cgroup = sourcetest.LongAgo, "", ""
	n.AwaitEvents(want)
}

func FuzzPlaces(f *testing.F) {
	for _, seed := range []string{"/default/redis", "a-b.slice:nerdctl:id", "0::/../../work.slice/eru-id.scope/init.scope\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, place := range append(containerd.PlacesOf(text), containerd.PlaceOfProcess(text, "id")...) {
			if place == "" || place == "/" {
				t.Fatalf("%q claims the root", text)
			}
		}
	})
}
