package docker_test

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/workloadexporter/workload_exporter/internal/source/docker"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestDockerNames(t *testing.T) {
	n := sourcetest.NewNode(t)
	d := n.ServeEngine(n.Setting(docker.Socket),
		sourcetest.EngineContainer{ID: sourcetest.IDA, Names: []string{"/other/link", "/web"}, Image: "nginx", Status: "Up 1 second (health: starting)",
			Labels: map[string]string{"team": "pay", "org.opencontainers.image.title": "x"}},
		sourcetest.EngineContainer{ID: sourcetest.IDB, Names: []string{"/shop-db-1"}, Status: "Up 2 hours (Paused)",
			Labels: map[string]string{"com.docker.compose.project": "shop", "com.docker.compose.service": "db"}},
		sourcetest.EngineContainer{ID: sourcetest.IDC, Names: []string{"/k8s_POD"},
			Labels: map[string]string{"io.kubernetes.pod.name": "api", "io.kubernetes.docker.type": "podsandbox"}})
	n.Mkdir("/docker/"+sourcetest.IDA, "/own-parent/"+sourcetest.IDB, sourcetest.PodSlice+"/docker-"+sourcetest.IDC+".scope")
	n.Start()
	f := n.Want(sourcetest.IDA+" web/ docker", sourcetest.IDB+" shop/db compose", sourcetest.IDC+" api/POD kubernetes")
	sourcetest.Equal(t, "target", *f.Target(sourcetest.IDA), workload.Target{
		App: workload.App{Appname: "web", Orchestrator: "docker"}, ID: sourcetest.IDA, Kind: workload.Container, Cgroup: "/docker/" + sourcetest.IDA,
		Source: "Docker", Name: "web", Image: "nginx", Health: "starting", Restarts: procfs.Some[uint64](0), Labels: []workload.Label{{Key: "org.opencontainers.image.title", Value: "x"}},
	})
	sourcetest.Equal(t, "no check", f.Target(sourcetest.IDB).Health, "")

	for range 50 {
		n.Step()
	}
	d.Emit("exec_die", sourcetest.IDA, `"exitCode": "1"`)
	d.Emit("health_status: healthy", sourcetest.IDA, "")
	n.Until("health", func(f sourcetest.Found) bool { return f.Target(sourcetest.IDA).Health == "healthy" })
	sourcetest.Equal(t, "requests", d.Requests.Load(), 4+d.Inspections.Load())
	sourcetest.Equal(t, "inspections", d.Inspections.Load(), 3)
	sourcetest.Equal(t, "reports", n.Reports, nil)

	d.Set(sourcetest.Named(sourcetest.IDA, "front"))
	d.Emit("rename", sourcetest.IDA, `"name": "front"`)
	n.Await(sourcetest.IDA+" front/ docker", sourcetest.IDB+" shop/db compose", sourcetest.IDC+" api/POD kubernetes")
}

func TestUnknownContainerWaitsOneStepAndIsAskedForLessAndLess(t *testing.T) {
	n := sourcetest.NewNode(t)
	d := n.ServeEngine(n.Setting(docker.Socket))
	n.Start()
	n.Step()
	n.Mkdir("/docker/" + sourcetest.IDA)
	n.Want()
	for range 99 {
		n.Want(sourcetest.Short("docker"))
		time.Sleep(time.Millisecond)
	}
	if asked := d.Requests.Load() - 4; asked > 7 {
		t.Errorf("asked %d times in 100 steps", asked)
	}
	d.Set(sourcetest.Named(sourcetest.IDA, "late"))
	n.Await(sourcetest.IDA + " late/ docker")
}

func TestContainerThatIsSlowToStartHasItsName(t *testing.T) {
	n := sourcetest.NewNode(t)
	d := n.ServeEngine(n.Setting(docker.Socket))
	n.Start()
	n.Step()
	d.Set(sourcetest.EngineContainer{ID: sourcetest.IDA, Names: []string{"/slow"}, State: "created"})
	n.Mkdir("/docker/" + sourcetest.IDA)
	n.Await(sourcetest.IDA + " slow/ docker")
}

func TestSocketAppearsVanishesAndReturns(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Start()
	sourcetest.Equal(t, "state", n.Step().Status("docker").State, workload.SourceAbsent)
	n.Mkdir("/docker/" + sourcetest.IDA)
	if cure := n.Want(sourcetest.Short("docker")).Status("docker").Cure; !strings.Contains(cure, "mount "+n.Setting(docker.Socket)) {
		t.Errorf("the cure is %q", cure)
	}

	d := n.ServeEngine(n.Setting(docker.Socket), sourcetest.Named(sourcetest.IDA, "web"))
	n.Await(sourcetest.IDA + " web/ docker")
	d.Stop()
	n.AwaitState("docker", workload.SourceDown)
	n.Want(sourcetest.IDA + " web/ docker")

	n.Mkdir("/docker/" + sourcetest.IDB)
	n.ServeEngine(n.Setting(docker.Socket), sourcetest.Named(sourcetest.IDB, "db"))
	n.Await(sourcetest.IDA+" web/ docker", sourcetest.IDB+" db/ docker")
	n.WantLogged("is down", 1)
}

func TestPodmanBehindDockersSocketIsLeftAlone(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Serve(n.Setting(docker.Socket), func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Libpod-API-Version", "4.3.1") })
	n.Start()
	sourcetest.Equal(t, "status", n.Step().Status("docker"), workload.SourceStatus{Name: "docker", State: workload.SourceAbsent, Reason: docker.ErrPodmanAsDocker.Error()})
}

func TestHugeNameCostsOnlyItsContainer(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.ServeEngine(n.Setting(docker.Socket), sourcetest.Named(sourcetest.IDA, strings.Repeat("x", limits.MaxNameBytes)), sourcetest.Named(sourcetest.IDB, "db"))
	n.Mkdir("/docker/"+sourcetest.IDA, "/docker/"+sourcetest.IDB)
	n.Start()
	sourcetest.Equal(t, "counted", n.Want(sourcetest.Short("docker"), sourcetest.IDB+" db/ docker").Refused("daemon_reply_size") > 0, true)
}

func TestBadDaemonCostsNamesOnly(t *testing.T) {
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	garbage := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>\x00\xff") }
	for name, test := range map[string]struct {
		path   string
		answer http.HandlerFunc
		reason string
	}{
		"hung":             {"/_ping", hang, "deadline"},
		"hung in its list": {"/json", func(w http.ResponseWriter, r *http.Request) { sourcetest.Stream(w, r, nil) }, "deadline"},
		"forbidden":        {"/_ping", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }, "status 403"},
		"redirect":         {"/json", http.RedirectHandler("/elsewhere", http.StatusFound).ServeHTTP, "status 302"},
		"garbage list":     {"/json", garbage, "invalid character"},
		"garbage events":   {"/events", garbage, "invalid character"},
		"endless list":     {"/json", sourcetest.Endless(`[{"Id": "`), "too large"},
		"endless event":    {"/events", sourcetest.Endless(`{"Action": "`), "too large"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := sourcetest.NewNode(t)
			n.Env.RequestTimeout = time.Minute
			if strings.HasPrefix(name, "hung") {
				n.Env.RequestTimeout = 300 * time.Millisecond
			}
			var mended atomic.Bool
			d := &sourcetest.Engine{}
			n.Serve(n.Setting(docker.Socket), func(w http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, test.path) && r.FormValue("until") == "" && !mended.Load() {
					test.answer(w, r)
				} else {
					d.ServeHTTP(w, r)
				}
			})
			n.Mkdir("/docker/"+sourcetest.IDA, "/a.service")
			n.Env.StartTimeout = time.Second
			n.Start()
			f := n.Until(test.reason, func(f sourcetest.Found) bool { return strings.Contains(f.Status("docker").Reason, test.reason) })
			sourcetest.Equal(t, "names", f.Names(), []string{"a.service a/ systemd", sourcetest.Short("docker")})
			sourcetest.Equal(t, "counted", n.Step().Refused("daemon_reply_size") > 0, test.reason == "too large")

			d.Set(sourcetest.Named(sourcetest.IDA, "web"))
			mended.Store(true)
			n.Await("a.service a/ systemd", sourcetest.IDA+" web/ docker")
			n.WantLogged("is down", 1)
		})
	}
}
