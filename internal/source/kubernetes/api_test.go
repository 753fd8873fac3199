package kubernetes_test

import (
	"fmt"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/kubeapi"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

const apiSource = "kubernetes-api"

// webNode has a Deployment's pod, which is known by its links and by the API. It is not started.
func webNode(t *testing.T) (podNode, *apiServer, *apiPod) {
	node, s := newAPINode(t)
	n, p := podNode{node, "web-7d9-x", scope}, newAPIPod("web-7d9-x")
	p.metadata = ownedBy("apps/v1", "ReplicaSet", "web-7d9")
	s.setObject("web-7d9", ownerObject("web-7d9", ownedBy("apps/v1", "Deployment", "web"), ""))
	s.put(p)
	n.Mkdir(n.cgroup(sandbox))
	n.run(first)
	n.link("app", first, 0)
	return n, s, p
}

func namedAfter(appname string) []string {
	return []string{sandbox + " " + appname + "/POD kubernetes", first + " " + appname + "/app kubernetes"}
}

func TestAnAppIsNamedAfterItsOwner(t *testing.T) {
	for _, c := range []struct{ owner, ownersOwner, appname, kind string }{
		{ownedBy("apps/v1", "ReplicaSet", "owner"), ownedBy("apps/v1", "Deployment", "site"), "site", "Deployment"},
		{ownedBy("apps/v1", "ReplicaSet", "owner"), "", "owner", "ReplicaSet"},
		{ownedBy("apps/v1", "ReplicaSet", "gone"), "", "gone", "ReplicaSet"},
		{ownedBy("batch/v1", "Job", "owner"), ownedBy("batch/v1", "CronJob", "backup"), "backup", "CronJob"},
		{ownedBy("batch/v1", "Job", "owner"), ownedBy("example.com/v1", "Pipeline", "nightly"), "owner", "Job"},
		{ownedBy("apps/v1", "StatefulSet", "db"), "", "db", "StatefulSet"},
		{ownedBy("apps/v1", "DaemonSet", "agent"), "", "agent", "DaemonSet"},
		{ownedBy("v1", "Node", "node"), "", "web-7d9-x", ""},
		{"", "", "web-7d9-x", ""},
	} {
		n, s, p := webNode(t)
		p.metadata = c.owner
		s.setObject("owner", ownerObject("owner", c.ownersOwner, ""))
		s.put(p)
		n.Start()
		app := n.Want(namedAfter(c.appname)...).Target(first)
		sourcetest.Equal(t, "its names", []string{app.OwnerKind, app.Namespace, app.Pod, app.Image}, []string{c.kind, "shop", "web-7d9-x", "example.com/app:1"})
	}
}

func TestAStaticPodIsFoundByItsMirror(t *testing.T) {
	n, s, p := webNode(t)
	s.remove(p)
	p.uid, p.metadata = "mirror", `"annotations": {"kubernetes.io/config.mirror": "`+uid+`"},`
	s.put(p)
	n.Start()
	sourcetest.Equal(t, "image", n.Want(namedAfter("web-7d9-x")...).Target(first).Image, "example.com/app:1")
}

func TestTheAPINamesWithoutLinks(t *testing.T) {
	n, _, _ := webNode(t)
	n.Rmdir("/../var/log")
	n.Start()
	f := n.Want(namedAfter("web")...)
	sourcetest.Equal(t, "kubernetes", f.Status("kubernetes").State, workload.SourceUp)
}

func TestRequestsFollowAResizeOnceItIsInForce(t *testing.T) {
	n, s, p := webNode(t)
	n.Start()
	sourcetest.Equal(t, "without a request", n.Step().Target(first).CPURequest.OK, false)
	app := p.containers[0]
	app.spec = `"resources": {"requests": {"cpu": "2", "memory": "1e9"}},`
	app.status = `"resources": {"requests": {"cpu": "250m", "memory": "64Mi"}},`
	await := func(cores float64, bytes uint64) {
		s.put(p)
		n.Until("the requests", func(f sourcetest.Found) bool {
			return f.Target(first).CPURequest == procfs.Some(cores) && f.Target(first).MemoryRequest == procfs.Some(bytes)
		})
	}
	await(0.25, 64<<20)
	app.status = ""
	await(2, 1e9)
}

func addPods(s *apiServer, count int, like *apiPod) {
	for i := range count {
		p := *like
		p.name, p.uid, p.containers = fmt.Sprint("web-7d9-", i), fmt.Sprint("uid-", i), []*apiContainer{running("app", fmt.Sprintf("%064x", 2*i+1))}
		s.put(&p)
	}
}

func TestAStartListsOnceAndAsksForEachOwnerOnce(t *testing.T) {
	n, s, p := webNode(t)
	addPods(s, 4, p)
	n.Start()
	for range 20 {
		n.Want(namedAfter("web")...)
	}
	sourcetest.Equal(t, "requests", s.asked(), "pods page page replicasets watch")
}

func awaitRequests(n podNode, s *apiServer, kinds string) {
	n.Until(kinds, func(sourcetest.Found) bool { return s.asked() == kinds })
}

func TestAWatchResumesFromItsBookmarkWithTheNewToken(t *testing.T) {
	n, s, _ := webNode(t)
	n.Start()
	resumed := make(chan string, 1)
	s.setFault("watch", func(_ http.ResponseWriter, r *http.Request) {
		resumed <- r.URL.Query().Get("resourceVersion")
		<-r.Context().Done()
	})
	s.with(func() { s.token = "second" })
	n.WriteFile("/credentials/token", "second")
	s.send(`{"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "77"}}}`)
	s.send("")
	sourcetest.Equal(t, "version", <-resumed, "77")
	sourcetest.Equal(t, "requests", s.asked(), "pods replicasets watch watch")
}

func TestAnExpiredWatchListsAgainAndIsNoFault(t *testing.T) {
	n, s, p := webNode(t)
	n.Start()
	p.containers[0].spec = `"resources": {"requests": {"cpu": "1"}},`
	s.with(func() { s.pods[p.uid] = p.encode(2) })
	s.send(`{"type": "ERROR", "object": {"kind": "Status", "code": 410}}`)
	n.Until("the change", func(f sourcetest.Found) bool { return f.Target(first).CPURequest.OK })
	awaitRequests(n, s, "pods replicasets watch pods watch")
	n.WantLogged("is down", 0)
}

func TestRetryAfterIsHeeded(t *testing.T) {
	n, s, _ := webNode(t)
	asked := make(chan time.Time, 8)
	s.setFault("pods", func(w http.ResponseWriter, _ *http.Request) {
		asked <- time.Now()
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	n.Start()
	if refused, again := <-asked, <-asked; again.Sub(refused) < time.Second {
		t.Errorf("it asked again after %v", again.Sub(refused))
	}
}

func TestAFaultyAPICostsOnlyWhatItKnowsAndSaysWhy(t *testing.T) {
	sending := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
	}
	for name, c := range map[string]struct {
		kind   string
		fault  http.HandlerFunc
		reason string
	}{
		"no right to list":   {"pods", answering(http.StatusForbidden), "forbids the exporter to list pods"},
		"no right to owners": {"replicasets", answering(http.StatusForbidden), "forbids the exporter to get replicasets"},
		"an old token":       {"pods", answering(http.StatusUnauthorized), "401 Unauthorized"},
		"an owner's error":   {"replicasets", answering(http.StatusInternalServerError), "500 Internal Server Error"},
		"a redirect":         {"pods", http.RedirectHandler("/elsewhere", http.StatusFound).ServeHTTP, "302 Found"},
		"a page":             {"pods", sending("<html>hunter2"), "not what a Kubernetes API server sends"},
		"other JSON":         {"pods", sending(`{"items": [{"metadata": {"deletionTimestamp": "hunter2"}}]}`), "not what a Kubernetes API server sends"},
		"a list cut short":   {"pods", sending(`{"metadata": {"resourceVersion": "1"}, "items": [`), "list pods"},
		"a huge pod":         {"pods", sending(`{"items": ["` + strings.Repeat("x", 9<<20)), "too large"},
	} {
		t.Run(name, func(t *testing.T) {
			n, s, _ := webNode(t)
			s.setFault(c.kind, c.fault)
			n.Start()
			f := n.Until(c.reason, func(f sourcetest.Found) bool { return strings.Contains(f.Status(apiSource).Reason, c.reason) })
			sourcetest.Equal(t, "names", f.Names(), namedAfter("web-7d9-x"))
			sourcetest.Equal(t, "the name stands in", f.Target(first).Provisional, true)
			n.WantLogged("hunter2", 0)

			s.setFault(c.kind, nil)
			n.Await(namedAfter("web")...)
			n.AwaitState(apiSource, workload.SourceUp)
		})
	}
}

func TestAnAPIThatHangsHoldsUpNoStep(t *testing.T) {
	n, s, _ := webNode(t)
	s.setFault("pods", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	n.Env.StartTimeout, n.Env.RequestTimeout = 0, 200*time.Millisecond
	n.Start()
	n.Want(namedAfter("web-7d9-x")...)
	n.Until("the timeout", func(f sourcetest.Found) bool {
		return strings.Contains(f.Status(apiSource).Reason, "no answer in 200ms")
	})
}

func TestACheckNamesEveryRightThatIsMissing(t *testing.T) {
	n, s, _ := webNode(t)
	for _, kind := range []string{"watch", "jobs", "events"} {
		s.setFault(kind, answering(http.StatusForbidden))
	}
	n.Env.Checking = true
	n.Start()
	sourcetest.Equal(t, "reason", n.Step().Status(apiSource).Reason, "the API server forbids the exporter to watch pods, and to get jobs, and to list events")
}

func TestTheAddressIsThatWhichAPodIsGiven(t *testing.T) {
	n, s, _ := webNode(t)
	host, port, err := net.SplitHostPort(s.Listener.Addr().String())
	sourcetest.Must(t, err)
	t.Setenv("KUBERNETES_SERVICE_HOST", host)
	t.Setenv("KUBERNETES_SERVICE_PORT", port)
	*n.Env.Settings[kubeapi.Address] = ""
	n.Start()
	n.Want(namedAfter("web")...)
}

func TestMissingCredentialsAreNamed(t *testing.T) {
	for file, text := range map[string]string{"ca.crt": "holds no certificate", "token": "401"} {
		n, _, _ := webNode(t)
		n.WriteFile("/credentials/"+file, "nothing")
		n.Start()
		if status := n.Step().Status(apiSource); !strings.Contains(status.Reason, text) {
			t.Errorf("with a bad %s: %+v", file, status)
		}
	}
}

func FuzzWatch(f *testing.F) {
	f.Add(`{"type": "ADDED", "object": ` + newJobPod().encode(1) + `}`)
	f.Add(`{"type": "DELETED", "object": {"metadata": {"uid": "u", "resourceVersion": "2"}, "spec": {"containers": [{"resources": {"requests": {"cpu": "-1Ki"}}}]}}}`)
	f.Add(`{"type": "MODIFIED", "object": null}`)
	f.Fuzz(func(t *testing.T, line string) {
		n, s, _ := webNode(t)
		s.setFault("watch", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, line) })
		n.Start()
		n.Until("the next watch", func(sourcetest.Found) bool { return strings.Count(s.asked(), "watch") > 1 })
		if f := n.Step(); f.Target(first).Entrypoint != "app" {
			t.Errorf("the container has lost its name: %q", f.Names())
		}
		n.WantLogged("panicked", 0)
	})
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkPods takes the sampler's whole step on a quiet node of 250 pods, in turn with the links alone and with the API.
func BenchmarkPods(b *testing.B) {
	const pods = 250
	var steps [2]func()
	var heaps [2]float64
	for i := range steps {
		node, s := newAPINode(b)
		like := newAPIPod("")
		like.metadata = ownedBy("apps/v1", "ReplicaSet", "web-7d9")
		addPods(s, pods, like)
		if i == 0 {
			*node.Env.Settings[kubeapi.Node] = ""
		}
		steps[i], heaps[i] = quietPods(node, pods)
	}
	var spent [2]time.Duration
	for b.Loop() {
		for i, step := range steps {
			began := time.Now()
			step()
			spent[i] += time.Since(began)
		}
	}
	b.ReportMetric(float64(spent[1])/float64(spent[0]), "api/links")
	b.ReportMetric((heaps[1]-heaps[0])/(1<<20), "MiB-more")
}
