package source

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func (n *node) serve(socket string, handler http.HandlerFunc) (stop func()) {
	server, listener := &http.Server{Handler: handler}, n.listen(socket)
	go func() { _ = server.Serve(listener) }()
	stop = func() { _, _ = server.Close(), listener.Close() }
	n.tb.Cleanup(stop)
	return stop
}

// stream copies lines to a client until it leaves.
func stream(w http.ResponseWriter, r *http.Request, lines <-chan string) {
	for {
		_ = http.NewResponseController(w).Flush()
		select {
		case line := <-lines:
			_, _ = io.WriteString(w, line)
		case <-r.Context().Done():
			return
		}
	}
}

// fakeEngine accepts its own API version alone, as the strictest Docker would.
type fakeEngine struct {
	containers sync.Map
	events     chan string
	requests   atomic.Int64
	stop       func()
}

func (n *node) serveEngine(socket string, containers ...engineContainer) *fakeEngine {
	d := &fakeEngine{events: make(chan string)}
	for _, c := range containers {
		d.set(c)
	}
	d.stop = n.serve(socket, d.ServeHTTP)
	return d
}

func (d *fakeEngine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.requests.Add(1)
	switch r.Method + " " + r.URL.Path {
	case "GET /_ping":
		w.Header().Set("API-Version", "1.52")
	case "GET /v1.52/events":
		stream(w, r, d.events)
	case "GET /v1.52/containers/json":
		list, filter := []any{}, r.FormValue("filters")
		for id, c := range d.containers.Range {
			if c.(engineContainer).Status == "Created" && r.FormValue("all") != "1" {
				continue
			}
			if filter == "" || strings.Contains(filter, fmt.Sprint(id)) {
				list = append(list, c)
			}
		}
		_ = json.NewEncoder(w).Encode(list)
	default:
		http.Error(w, "client version is too old", http.StatusBadRequest)
	}
}

func (d *fakeEngine) set(c engineContainer) { d.containers.Store(c.ID, c) }

func engineEventLine(action, id, attributes string) string {
	return fmt.Sprintf(`{"Type": "container", "Action": %q, "Actor": {"ID": %q, "Attributes": {%s}}}`+"\n", action, id, attributes)
}

func (d *fakeEngine) emit(action, id, attributes string) {
	d.events <- engineEventLine(action, id, attributes)
}

func named(id, name string) engineContainer {
	return engineContainer{ID: id, Names: []string{"/" + name}}
}

func (n *node) awaitEvents(want ...workload.Event) {
	n.tb.Helper()
	n.until("the events", func(found) bool { return len(n.events) >= len(want) })
	n.step()
	equal(n.tb, "events", n.events, want)
	n.events = nil
}

func TestDockerNames(t *testing.T) {
	n := newNode(t)
	d := n.serveEngine(n.env.DockerSocket,
		engineContainer{ID: idA, Names: []string{"/other/link", "/web"}, Image: "nginx", Status: "Up 1 second (health: starting)",
			Labels: map[string]string{"team": "pay", "org.opencontainers.image.title": "x"}},
		engineContainer{ID: idB, Names: []string{"/shop-db-1"}, Status: "Up 2 hours (Paused)",
			Labels: map[string]string{"com.docker.compose.project": "shop", "com.docker.compose.service": "db"}},
		engineContainer{ID: idC, Names: []string{"/k8s_POD"},
			Labels: map[string]string{"io.kubernetes.pod.name": "api", "io.kubernetes.docker.type": "podsandbox"}})
	n.mkdir("/docker/"+idA, "/own-parent/"+idB, podSlice+"/docker-"+idC+".scope")
	n.start()
	f := n.want(idA+" web/ docker", idB+" shop/db compose", idC+" api/POD kubernetes")
	equal(t, "target", *f.target(idA), workload.Target{
		App: workload.App{Appname: "web", Orchestrator: "docker"}, ID: idA, Kind: workload.Container, Cgroup: "/docker/" + idA,
		Name: "web", Image: "nginx", Health: "starting", Labels: []workload.Label{{Key: "team", Value: "pay"}},
	})
	equal(t, "no check", f.target(idB).Health, "")

	for range 50 {
		n.step()
	}
	d.emit("exec_die", idA, `"exitCode": "1"`)
	d.emit("health_status: healthy", idA, "")
	n.until("health", func(f found) bool { return f.target(idA).Health == "healthy" })
	equal(t, "requests", d.requests.Load(), 3)
	equal(t, "events", n.events, nil)

	d.set(named(idA, "front"))
	d.emit("rename", idA, `"name": "front"`)
	n.await(idA+" front/ docker", idB+" shop/db compose", idC+" api/POD kubernetes")
}

func TestUnknownContainerWaitsOneStepAndIsAskedForLessAndLess(t *testing.T) {
	n := newNode(t)
	d := n.serveEngine(n.env.DockerSocket)
	n.start()
	n.step()
	n.mkdir("/docker/" + idA)
	n.want()
	for range 99 {
		n.want(short("docker"))
		time.Sleep(time.Millisecond)
	}
	if asked := d.requests.Load() - 3; asked > 7 {
		t.Errorf("asked %d times in 100 steps", asked)
	}
	d.set(named(idA, "late"))
	n.await(idA + " late/ docker")
}

func TestContainerThatIsSlowToStartHasItsName(t *testing.T) {
	n := newNode(t)
	d := n.serveEngine(n.env.DockerSocket)
	n.start()
	n.step()
	d.set(engineContainer{ID: idA, Names: []string{"/slow"}, Status: "Created"})
	n.mkdir("/docker/" + idA)
	n.await(idA + " slow/ docker")
}

func TestSocketAppearsVanishesAndReturns(t *testing.T) {
	n := newNode(t)
	n.start()
	equal(t, "state", n.step().status("docker").State, workload.SourceAbsent)
	n.mkdir("/docker/" + idA)
	if cure := n.want(short("docker")).status("docker").Cure; !strings.Contains(cure, "mount "+n.env.DockerSocket) {
		t.Errorf("the cure is %q", cure)
	}

	d := n.serveEngine(n.env.DockerSocket, named(idA, "web"))
	n.await(idA + " web/ docker")
	d.stop()
	n.awaitState("docker", workload.SourceDown)
	n.want(idA + " web/ docker")

	n.mkdir("/docker/" + idB)
	n.serveEngine(n.env.DockerSocket, named(idB, "db"))
	n.await(idA+" web/ docker", idB+" db/ docker")
	n.wantLogged("is down", 1)
}

func TestStoppedDockerIsNotWoken(t *testing.T) {
	n := newNode(t)
	n.mkdir("/system.slice/docker.socket")
	d := n.serveEngine(n.env.DockerSocket)
	n.start()
	equal(t, "reason", n.step().status("docker").Reason, errAsleep.Error())
	equal(t, "requests", d.requests.Load(), 0)
	n.mkdir("/system.slice/docker.service")
	n.awaitState("docker", workload.SourceUp)
}

func TestPodmanBehindDockersSocketIsLeftAlone(t *testing.T) {
	n := newNode(t)
	n.serve(n.env.DockerSocket, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Libpod-API-Version", "4.3.1") })
	n.start()
	equal(t, "status", n.step().status("docker"), workload.SourceStatus{Name: "docker", State: workload.SourceAbsent, Reason: errPodmanAsDocker.Error()})
}

func TestHugeNameCostsOnlyItsContainer(t *testing.T) {
	n := newNode(t)
	n.serveEngine(n.env.DockerSocket, named(idA, strings.Repeat("x", maxNameBytes)), named(idB, "db"))
	n.mkdir("/docker/"+idA, "/docker/"+idB)
	n.start()
	equal(t, "counted", n.want(short("docker"), idB+" db/ docker").refused("daemon_reply_size") > 0, true)
}

// endless sends a JSON string that never closes.
func endless(opening string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		_, err := io.WriteString(w, opening)
		for filler := bytes.Repeat([]byte("x"), 1<<16); err == nil; {
			_, err = w.Write(filler)
		}
	}
}

func TestBadDaemonCostsNamesOnly(t *testing.T) {
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	garbage := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>\x00\xff") }
	for name, test := range map[string]struct {
		path   string
		answer http.HandlerFunc
		reason string
	}{
		"hung":             {"/_ping", hang, "timeout"},
		"hung in its list": {"/json", func(w http.ResponseWriter, r *http.Request) { stream(w, r, nil) }, "deadline"},
		"forbidden":        {"/_ping", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }, "status 403"},
		"redirect":         {"/json", http.RedirectHandler("/elsewhere", http.StatusFound).ServeHTTP, "status 302"},
		"garbage list":     {"/json", garbage, "invalid character"},
		"garbage events":   {"/events", garbage, "invalid character"},
		"endless list":     {"/json", endless(`[{"Id": "`), "too large"},
		"endless event":    {"/events", endless(`{"Action": "`), "too large"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNode(t)
			n.env.requestTimeout = time.Minute
			if strings.HasPrefix(name, "hung") {
				n.env.requestTimeout = 300 * time.Millisecond
			}
			var mended atomic.Bool
			d := &fakeEngine{}
			n.serve(n.env.DockerSocket, func(w http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, test.path) && !mended.Load() {
					test.answer(w, r)
				} else {
					d.ServeHTTP(w, r)
				}
			})
			n.mkdir("/docker/"+idA, "/a.service")
			n.Start(t.Context())
			f := n.until(test.reason, func(f found) bool { return strings.Contains(f.status("docker").Reason, test.reason) })
			equal(t, "names", f.names(), []string{"a.service a/ systemd", short("docker")})
			equal(t, "counted", n.step().refused("daemon_reply_size") > 0, test.reason == "too large")

			d.set(named(idA, "web"))
			mended.Store(true)
			n.await("a.service a/ systemd", idA+" web/ docker")
			n.wantLogged("is down", 1)
		})
	}
}

func TestEventsOfAContainerThatNoStepSaw(t *testing.T) {
	n := newNode(t)
	d := n.serveEngine(n.env.DockerSocket)
	n.start()
	const attributes = `"name": "shop-job-1", "com.docker.compose.project": "shop", "com.docker.compose.service": "job"`
	d.emit("start", idA, attributes)
	d.emit("die", idA, attributes+`, "exitCode": "137"`)
	d.emit("die", idA, attributes+`, "exitCode": "137"`)
	d.emit("destroy", idA, attributes)
	d.emit("oom", idA, attributes)
	d.emit("start", idA, attributes)
	d.emit("die", idA, attributes)
	app := workload.App{Appname: "shop", Entrypoint: "job", Orchestrator: "compose"}
	n.awaitEvents(
		workload.Event{Kind: workload.Started, ID: idA, App: app},
		workload.Event{Kind: workload.Exited, ID: idA, App: app, ExitCode: procfs.Some(137)},
		workload.Event{Kind: workload.OutOfMemory, ID: idA, App: app},
		workload.Event{Kind: workload.Started, ID: idA, App: app},
		workload.Event{Kind: workload.Exited, ID: idA, App: app})
}

func TestEventsHaveTheirCgroupAndObeyFilters(t *testing.T) {
	n := newNode(t, func(c *Config) { c.Sources, c.Exclude = []string{"podman"}, regexp.MustCompile(idB) })
	d := n.serveEngine(n.env.PodmanSocket, named(idA, "web"))
	cgroup := "/system.slice/web.service/libpod-payload-" + idA
	n.mkdir(cgroup)
	n.start()
	n.want(idA + " web/ podman")
	d.emit("start", idB, `"name": "excluded"`)
	d.emit("start", idC, `"com.docker.compose.project": "shop", "com.docker.compose.service": "job"`)
	d.emit("died", idA, `"containerExitCode": "3"`)
	n.awaitEvents(workload.Event{
		Kind: workload.Exited, ID: idA, App: workload.App{Appname: "web", Orchestrator: "podman"}, Cgroup: cgroup, ExitCode: procfs.Some(3),
	})
}

func TestEventFloodIsBounded(t *testing.T) {
	n := newNode(t)
	d := n.runtimes[4].matcher.(*docker)
	e := engineEvent{Type: "container", Action: "oom"}
	e.Actor.ID = idA
	for range maxEvents + 5 {
		d.apply(e)
	}
	f := n.step()
	equal(t, "kept", len(f.Events), maxEvents)
	equal(t, "dropped", f.refused("daemon_events"), 5)
}

func FuzzEngineReplies(f *testing.F) {
	f.Add([]byte(engineEventLine("start", idA, `"name": "web"`) + engineEventLine("die", idA, `"exitCode": "1"`)))
	f.Add([]byte(`[{"Id": "` + idA + `", "Names": ["/web"], "Status": "Up (healthy)", "Labels": {"a": "b"}}]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		d := newDocker(newEnv(Config{DockerSocket: "unused", Paths: procfs.Paths{Cgroup: "/dev/null"}}))
		listed, _ := d.decodeList(bytes.NewReader(data))
		for id, c := range listed {
			equal(t, "id", c.ID, id)
		}
		next := engineEvents(bytes.NewReader(data))
		for e, err := next(); err == nil; e, err = next() {
			d.apply(e)
		}
		for _, e := range d.known.daemon.events.drain() {
			if !text.IsContainerID(e.container.ID) || e.container.Appname == "" {
				t.Fatalf("an event of %+v", e.container)
			}
		}
	})
}
