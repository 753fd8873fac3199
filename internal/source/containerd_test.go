package source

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
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// fakeContainerd has only the read-only calls. Every task has pid 42.
type fakeContainerd struct {
	tb       testing.TB
	records  sync.Map
	events   chan *types.Envelope
	requests atomic.Int64
	stop     func()
}

func (n *node) serveContainerd() *fakeContainerd {
	d := &fakeContainerd{tb: n.tb, events: make(chan *types.Envelope)}
	server, listener := grpc.NewServer(grpc.UnknownServiceHandler(d.handle)), n.listen(n.env.ContainerdSocket)
	go func() { _ = server.Serve(listener) }()
	d.stop = func() { server.Stop(); _ = listener.Close() }
	n.tb.Cleanup(d.stop)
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
	must(d.tb, err)
	d.events <- &types.Envelope{Namespace: namespace, Topic: topic, Event: payload}
}

var eruLabels = map[string]string{"ERU": "1", "team": "pay"}

func TestContainerdPlaces(t *testing.T) {
	n := newNode(t)
	d := n.serveContainerd()
	d.set("eru", "my_app_web_EAXPcM", "/eru/my_app_web_EAXPcM", eruLabels)
	d.set("eru", "my_app_job_QwErTy", "", eruLabels)
	n.write("/proc/42/cgroup", "0::/../../work.slice/eru-my_app_job_QwErTy.scope/init.scope\n")
	d.set("eru", "not_from_eru", "/eru/not_from_eru", nil)
	d.set("default", "redis", "/default/redis", nil)
	d.set("default", idA, "a-b.slice:nerdctl:"+idA, map[string]string{"nerdctl/name": "cache"})
	d.set("k8s.io", idB, "/kubepods/pod1/"+idB, map[string]string{
		"io.kubernetes.pod.name": "api", "io.kubernetes.pod.namespace": "shop", "io.cri-containerd.kind": "sandbox",
	})
	d.set("moby", idC, "/hidden/"+idC, nil)
	n.mkdir("/eru/my_app_web_EAXPcM", "/work.slice/eru-my_app_job_QwErTy.scope/init.scope", "/eru/not_from_eru",
		"/nested/default/redis/inner.service", "/notdefault/redis", "/a.slice/a-b.slice/nerdctl-"+idA+".scope", "/kubepods/pod1/"+idB, "/hidden/"+idC)
	n.start()
	all := []string{
		"my_app_web_EAXPcM my_app/web ERU", "my_app_job_QwErTy my_app/job ERU", "not_from_eru not_from_eru/ containerd",
		"redis redis/ containerd", idA + " cache/ containerd", idB + " api/POD kubernetes",
	}
	f := n.want(all...)
	equal(t, "labels", f.target("my_app_web_EAXPcM").Labels, []workload.Label{{Key: "team", Value: "pay"}})
	equal(t, "sandbox", f.target(idB).Sandbox, true)

	d.emit("default", "/images/create", &events.ImageCreate{}) // Once this is taken, the subscription has been counted.
	requests := d.requests.Load()
	for range 50 {
		n.step()
	}
	d.stop()
	n.awaitState("containerd", workload.SourceDown)
	equal(t, "requests", d.requests.Load(), requests)
	n.want(all...)
}

func TestContainerdEventsOutliveTheRecord(t *testing.T) {
	n := newNode(t)
	d := n.serveContainerd()
	n.start()
	d.set("default", "c1", "/default/c1", map[string]string{"nerdctl/name": "job"})
	n.mkdir("/default/c1")
	d.emit("default", "/containers/create", &events.ContainerCreate{ID: "c1", Image: "redis"})
	n.await("c1 job/ containerd")
	d.records.Clear()
	d.emit("default", "/tasks/start", &events.TaskStart{ContainerID: "c1", Pid: 42})
	job := workload.Event{Kind: workload.Started, ID: "c1", App: workload.App{Appname: "job", Orchestrator: "containerd"}, Cgroup: "/default/c1"}
	n.awaitEvents(job)

	n.rmdir("/default/c1")
	n.want()
	d.emit("default", "/tasks/exit", &events.TaskExit{ContainerID: "c1", ID: "an-exec", ExitStatus: 1})
	d.emit("default", "/containers/delete", &events.ContainerDelete{ID: "c1"})
	d.emit("default", "/tasks/oom", &events.TaskOOM{ContainerID: "c1"})
	d.emit("default", "/tasks/exit", &events.TaskExit{ContainerID: "c1", ID: "c1", ExitStatus: 137})
	d.emit("default", "/tasks/exit", &events.TaskExit{ContainerID: "c1", ID: "c1", ExitStatus: 137})
	d.emit("moby", "/tasks/oom", &events.TaskOOM{ContainerID: idA})
	d.emit("eru", "/tasks/start", &events.TaskStart{ContainerID: "my_app_web_EAXPcM"})
	oom, exit := job, job
	oom.Kind, exit.Kind, exit.ExitCode = workload.OutOfMemory, workload.Exited, procfs.Some(137)
	n.awaitEvents(oom, exit, workload.Event{Kind: workload.Started, ID: "my_app_web_EAXPcM", App: eruApp("my_app_web_EAXPcM")})
}

func TestEventsTellNamesakesApart(t *testing.T) {
	n := newNode(t)
	d := n.serveContainerd()
	d.set("default", "web", "/default/web", nil)
	d.set("eru", "web", "/eru/web", nil)
	n.start()
	n.mkdir("/default/web")
	n.step()
	n.mkdir("/eru/web")
	n.step()
	d.emit("eru", "/tasks/oom", &events.TaskOOM{ContainerID: "web"})
	n.awaitEvents(workload.Event{
		Kind: workload.OutOfMemory, ID: withSuffix("web", "/eru/web"), App: workload.App{Appname: "web", Orchestrator: "containerd"}, Cgroup: "/eru/web",
	})
}

func TestSharedPlaceGoesToTheContainerThatStarted(t *testing.T) {
	n := newNode(t)
	d := n.serveContainerd()
	d.set("default", "blue", "/apps/web", nil)
	d.set("default", "green", "/apps/web", nil)
	n.mkdir("/apps/web")
	n.start()
	for _, id := range []string{"blue", "green"} {
		d.emit("default", "/tasks/start", &events.TaskStart{ContainerID: id})
		n.await(id + " " + id + "/ containerd")
	}
}

func TestBadContainerdCostsNamesOnly(t *testing.T) {
	for name, serve := range map[string]func(*node) (stop func()){
		"hung": func(n *node) func() {
			n.env.requestTimeout = 300 * time.Millisecond
			listener := n.listen(n.env.ContainerdSocket)
			return func() { _ = listener.Close() }
		},
		"garbage": func(n *node) func() {
			return n.serve(n.env.ContainerdSocket, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "no") })
		},
		"huge": func(n *node) func() {
			d := n.serveContainerd()
			d.set("default", "big", "/default/big", map[string]string{"a": strings.Repeat("x", maxMessageBytes)})
			return d.stop
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			stop := serve(n)
			n.mkdir("/eru/my_app_web_EAXPcM")
			n.start()
			f := n.want("my_app_web_EAXPcM my_app/web ERU")
			equal(t, "state", f.status("containerd").State, workload.SourceDown)
			equal(t, "counted", f.refused("daemon_reply_size") > 0, name == "huge")
			stop()
			n.serveContainerd().set("eru", "my_app_web_EAXPcM", "/eru/my_app_web_EAXPcM", eruLabels)
			n.until("labels", func(f found) bool { return len(f.target("my_app_web_EAXPcM").Labels) == 1 })
			n.wantLogged("is down", 1)
		})
	}
}

func FuzzContainerdEvent(f *testing.F) {
	exit, err := proto.Marshal(&events.TaskExit{ContainerID: "c1", ID: "c1", ExitStatus: 137})
	must(f, err)
	for _, topic := range []string{"/tasks/exit", "/tasks/oom", "/tasks/start", "/containers/delete"} {
		f.Add(topic, exit)
	}
	f.Fuzz(func(t *testing.T, topic string, payload []byte) {
		if e, err := decodeContainerdEvent(topic, payload); err == nil && e.exitCode.OK != (e.kind == workload.Exited) {
			t.Fatalf("%s gives %+v", topic, e)
		}
	})
}
