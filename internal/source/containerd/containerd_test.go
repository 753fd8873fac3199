package containerd_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/containerd/containerd/api/events"
	containers "github.com/containerd/containerd/api/services/containers/v1"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/workloadexporter/workload_exporter/internal/source/containerd"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	eruLabels = map[string]string{"ERU": "1", "team": "pay"}
	podLabels = map[string]string{"io.kubernetes.pod.name": "api", "io.kubernetes.pod.namespace": "shop", "io.cri-containerd.kind": "sandbox"}
)

func TestContainerdPlaces(t *testing.T) {
	n := sourcetest.NewNode(t)
	d := serveContainerd(n)
	d.set("eru", "my_app_web_EAXPcM", "/eru/my_app_web_EAXPcM", eruLabels)
	d.set("eru", "my_app_job_QwErTy", "", eruLabels)
	n.WriteFile("/proc/42/cgroup", "0::/../../work.slice/eru-my_app_job_QwErTy.scope/init.scope\n")
	d.set("eru", "not_from_eru", "/eru/not_from_eru", nil)
	d.set("default", "redis", "/default/redis", nil)
	d.set("default", sourcetest.IDA, "a-b.slice:nerdctl:"+sourcetest.IDA, map[string]string{"nerdctl/name": "cache"})
	d.set("k8s.io", sourcetest.IDB, "/kubepods/pod1/"+sourcetest.IDB, podLabels)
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
	awaitReports(n, "start of c1, job in default, at /default/c1")

	n.Rmdir("/default/c1")
	n.Want()
	d.emit("default", "/tasks/exit", &events.TaskExit{ContainerID: "c1", ID: "an-exec", ExitStatus: 1})
	d.emit("default", "/containers/delete", &events.ContainerDelete{ID: "c1"})
	d.emit("default", "/tasks/oom", &events.TaskOOM{ContainerID: "c1"})
	d.emit("default", "/tasks/exit", &events.TaskExit{ContainerID: "c1", ID: "c1", ExitStatus: 137})
	d.emit("moby", "/tasks/oom", &events.TaskOOM{ContainerID: sourcetest.IDA})
	d.emit("eru", "/tasks/start", &events.TaskStart{ContainerID: "my_app_web_EAXPcM"})
	awaitReports(n, "OOM of c1, job in default, at /default/c1", "exit 137 of c1, job in default, at /default/c1",
		"start of my_app_web_EAXPcM, my_app in eru, at /eru/my_app_web_EAXPcM")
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
	awaitReports(n, "OOM of "+f.Targets[1].ID+", web in eru, at /eru/web")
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
	} {
		t.Run(name, func(t *testing.T) {
			n := sourcetest.NewNode(t)
			stop := serve(n)
			n.Mkdir("/eru/my_app_web_EAXPcM")
			n.Start()
			f := n.Want("my_app_web_EAXPcM my_app/web ERU")
			sourcetest.Equal(t, "state", f.Status("containerd").State, workload.SourceDown)
			stop()
			serveContainerd(n).set("eru", "my_app_web_EAXPcM", "/eru/my_app_web_EAXPcM", eruLabels)
			n.Until("labels", func(f sourcetest.Found) bool { return len(f.Target("my_app_web_EAXPcM").Labels) == 1 })
			n.WantLogged("is down", 1)
		})
	}
}

func TestLargeRecordCostsAtMostItsOwnNames(t *testing.T) {
	for size, want := range map[int][]string{
		4_500_000: {"a a/ containerd", "big big/ containerd", "z z/ containerd"},
		17 << 20:  {"a a/ containerd", "z z/ containerd"},
	} {
		n := sourcetest.NewNode(t)
		d := serveContainerd(n)
		d.run(n, "a", nil)
		d.run(n, "big", map[string]string{"a": strings.Repeat("x", size)})
		d.run(n, "z", nil)
		n.Start()
		n.Want(want...)
		d.emit("default", "/containers/update", &events.ContainerUpdate{ID: "big"})
		d.emit("default", "/tasks/start", &events.TaskStart{ContainerID: "z"})
		awaitReports(n, "start of z, z in default, at /default/z")
		n.WantLogged("the record of container big", 3-len(want))
		n.WantLogged("is down", 0)
	}
}

func TestDockersContainersAreLeftToDocker(t *testing.T) {
	n := sourcetest.NewNode(t)
	d := serveContainerd(n)
	d.set("moby-100000.100000", sourcetest.IDA, "system.slice:docker:"+sourcetest.IDA, nil)
	d.set("default", sourcetest.IDB, "/docker/"+sourcetest.IDB, map[string]string{"com.docker/engine.bundle.path": "/run/docker"})
	n.Mkdir("/system.slice/docker-"+sourcetest.IDA+".scope", "/docker/"+sourcetest.IDB)
	d.run(n, "last", nil)
	n.Start()
	f := n.Want(sourcetest.Short("docker"), sourcetest.IDB+" b2b2b2b2b2b2/ docker", "last last/ containerd")
	sourcetest.Equal(t, "not running", f.Inactive, nil)
	d.emit("moby-100000.100000", "/tasks/start", &events.TaskStart{ContainerID: sourcetest.IDA})
	d.emit("default", "/containers/delete", &events.ContainerDelete{ID: sourcetest.IDB})
	d.emit("default", "/tasks/exit", &events.TaskExit{ContainerID: sourcetest.IDB, ID: sourcetest.IDB})
	d.emit("default", "/tasks/start", &events.TaskStart{ContainerID: "last"})
	awaitReports(n, "start of last, last in default, at /default/last")
}

func TestImageWithAPodsLabelsMakesNoPod(t *testing.T) {
	n := sourcetest.NewNode(t)
	serveContainerd(n).run(n, "copy", podLabels)
	n.Start()
	n.Want("copy copy/ containerd")
}

func TestKataContainerIsFoundUnderItsRenamedCgroup(t *testing.T) {
	n := sourcetest.NewNode(t)
	d := serveContainerd(n)
	d.set("default", "vm", "/default/vm", nil)
	within[*containers.Container](&d.records, "default")[0].Runtime = &containers.Container_Runtime{Name: "io.containerd.kata.v2"}
	n.Mkdir("/default/kata_vm")
	n.Start()
	n.Want("vm vm/ containerd")
}

func FuzzContainerdEvent(f *testing.F) {
	exit, err := proto.Marshal(&events.TaskExit{ContainerID: "c1", ID: "c1", ExitStatus: 137})
	sourcetest.Must(f, err)
	for _, topic := range []string{"/tasks/exit", "/tasks/oom", "/tasks/start", "/containers/delete"} {
		f.Add(topic, exit)
	}
	f.Fuzz(func(t *testing.T, topic string, payload []byte) {
		if id, err := containerd.DecodeEvent(topic, payload); err == nil && !strings.Contains(string(payload), id) {
			t.Fatalf("%s gives the id %q", topic, id)
		}
	})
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
