package kubernetes_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/kubeapi"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
)

// An apiServer serves one node's pods over TLS on loopback, two to a page.
type apiServer struct {
	*httptest.Server

	mu      sync.Mutex
	token   string
	pods    map[string]string
	changes []string
	changed chan struct{}
	// objects are owners by name, and the events under "events".
	objects map[string]string
	// faults answer in place of the server, by kind of request.
	faults   map[string]http.HandlerFunc
	requests []string
}

// newAPINode returns a node whose exporter is set to use a new server. It is not started.
func newAPINode(tb testing.TB) (*sourcetest.Node, *apiServer) {
	s := &apiServer{
		token: "first", pods: map[string]string{}, changed: make(chan struct{}),
		objects: map[string]string{"events": `{"items": []}`}, faults: map[string]http.HandlerFunc{},
	}
	s.Server = httptest.NewUnstartedServer(s)
	s.EnableHTTP2 = true
	s.StartTLS()
	tb.Cleanup(s.Close)
	n := sourcetest.NewNode(tb, func(c *adapter.Config) {
		c.Settings[kubeapi.Node], c.Settings[kubeapi.Address], c.Settings[kubeapi.Credentials] = new("node"), new(s.URL), new(c.RootFS+"/credentials")
	})
	n.WriteFile("/credentials/token", s.token+"\r\n")
	n.WriteFile("/credentials/ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})))
	n.WriteFile(linkDir+"/stray.log", "")
	return n, s
}

func (s *apiServer) with(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *apiServer) setObject(name, object string) { s.with(func() { s.objects[name] = object }) }

func (s *apiServer) setFault(kind string, fault http.HandlerFunc) {
	s.with(func() { s.faults[kind] = fault })
}

func answering(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, `{"message": "hunter2"}`, code) }
}

func (s *apiServer) asked() (kinds string) {
	s.with(func() { kinds = strings.Join(s.requests, " ") })
	return kinds
}

// send adds a line to every watch. An empty one ends those that are open.
func (s *apiServer) send(line string) {
	s.with(func() {
		s.changes = append(s.changes, line)
		close(s.changed)
		s.changed = make(chan struct{})
	})
}

func (s *apiServer) put(p *apiPod)    { s.tell("MODIFIED", p) }
func (s *apiServer) remove(p *apiPod) { s.tell("DELETED", p) }

func (s *apiServer) tell(change string, p *apiPod) {
	var object string
	s.with(func() {
		object = p.encode(len(s.changes) + 1)
		s.pods[p.uid] = object
		if change == "DELETED" {
			delete(s.pods, p.uid)
		}
	})
	s.send(fmt.Sprintf(`{"type": %q, "object": %s}`, change, object))
}

func (s *apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	kind := path.Base(r.URL.Path)
	switch {
	case query.Has("watch"):
		kind = "watch"
	case query.Has("continue"):
		kind = "page"
	case strings.HasPrefix(r.URL.Path, "/apis/"):
		kind = path.Base(path.Dir(r.URL.Path))
	}
	s.mu.Lock()
	s.requests = append(s.requests, kind)
	fault, token, object := s.faults[kind], s.token, s.objects[path.Base(r.URL.Path)]
	pods, version := slices.Sorted(maps.Values(s.pods)), len(s.changes)
	s.mu.Unlock()
	switch {
	case r.Header.Get("Authorization") != "Bearer "+token:
		w.WriteHeader(http.StatusUnauthorized)
	case fault != nil:
		fault(w, r)
	case path.Base(r.URL.Path) == "pods" && query.Get("fieldSelector") != "spec.nodeName=node":
		w.WriteHeader(http.StatusBadRequest)
	case kind == "watch":
		s.watch(w, r)
	case kind == "pods" || kind == "page":
		from, _ := strconv.Atoi(query.Get("continue"))
		to, more := min(from+2, len(pods)), ""
		if to < len(pods) {
			more = strconv.Itoa(to)
		}
		fmt.Fprintf(w, `{"kind": "PodList", "metadata": {"resourceVersion": "%d", "continue": %q}, "items": [%s]}`, version, more, strings.Join(pods[from:to], ","))
	case object == "":
		w.WriteHeader(http.StatusNotFound)
	default:
		fmt.Fprint(w, object)
	}
}

func (s *apiServer) watch(w http.ResponseWriter, r *http.Request) {
	sent, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	for opening := true; ; opening = false {
		s.mu.Lock()
		lines, changed := s.changes[sent:], s.changed
		s.mu.Unlock()
		for _, line := range lines {
			sent++
			if line == "" && !opening {
				return
			}
			fmt.Fprintln(w, line)
		}
		w.(http.Flusher).Flush()
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}

// An apiPod is in the namespace shop. Its fields are pieces of JSON, each of which ends in a comma.
type apiPod struct {
	name, uid                  string
	metadata, spec, status     string
	phase, policy              string
	sandboxDown                bool
	containers, initContainers []*apiContainer
}

type apiContainer struct {
	name, id, spec, status string
	restarts               int
	state, last            string
}

// newAPIPod returns one whose container "app" runs as first.
func newAPIPod(name string) *apiPod {
	return &apiPod{name: name, uid: uid, phase: "Running", policy: "Always", containers: []*apiContainer{running("app", first)}}
}

func running(name, id string) *apiContainer {
	return &apiContainer{name: name, id: id, state: `"running": {"startedAt": ` + stamp(-time.Minute) + `}`}
}

// stamp gives a time as the API does. Counted from the next second, it is after the start of any exporter.
func stamp(offset time.Duration) string {
	return strconv.Quote(time.Now().Add(time.Second + offset).UTC().Format(time.RFC3339))
}

func (c *apiContainer) end(code int, reason string) {
	c.state = fmt.Sprintf(`"terminated": {"containerID": "containerd://%s", "exitCode": %d, "reason": %q, "message": "hunter2", "startedAt": %s, "finishedAt": %s}`,
		c.id, code, reason, stamp(-time.Minute), stamp(0))
}

func (c *apiContainer) backOff() {
	c.state, c.last = `"waiting": {"reason": "CrashLoopBackOff"}`, c.state
}

func (c *apiContainer) restart(id string) {
	if strings.HasPrefix(c.state, `"terminated"`) {
		c.last = c.state
	}
	c.id, c.state = id, `"running": {"startedAt": `+stamp(0)+`}`
	c.restarts++
}

func ownedBy(apiVersion, kind, name string) string {
	return fmt.Sprintf(`"ownerReferences": [{"apiVersion": %q, "kind": %q, "name": %q, "uid": "uid-%[3]s", "controller": true}],`, apiVersion, kind, name)
}

func ownerObject(name, metadata, conditions string) string {
	return fmt.Sprintf(`{"metadata": {%s "uid": "uid-%s"}, "status": {"conditions": [%s]}}`, metadata, name, conditions)
}

func (p *apiPod) beginDeletion() {
	p.metadata += `"deletionGracePeriodSeconds": 30, "deletionTimestamp": ` + stamp(29*time.Second) + ","
}

func (p *apiPod) encode(version int) string {
	lists := func(containers []*apiContainer) (string, string) {
		var specs, statuses []string
		for _, c := range containers {
			specs = append(specs, fmt.Sprintf(`{"name": %q, "image": "app:1", %s "env": [{"name": "PASSWORD", "value": "hunter2"}]}`, c.name, c.spec))
			statuses = append(statuses, fmt.Sprintf(`{%s "name": %q, "image": "example.com/app:1", "containerID": "containerd://%s", "restartCount": %d, "state": {%s}, "lastState": {%s}}`,
				c.status, c.name, c.id, c.restarts, c.state, c.last))
		}
		return strings.Join(specs, ","), strings.Join(statuses, ",")
	}
	specs, statuses := lists(p.containers)
	initSpecs, initStatuses := lists(p.initContainers)
	hasSandbox := map[bool]string{false: "True", true: "False"}[p.sandboxDown]
	line, err := json.Marshal(json.RawMessage(fmt.Sprintf(`{
		"metadata": {"name": %q, "namespace": "shop", "uid": %q, "annotations": {"password": "hunter2"}, %s "resourceVersion": "%d"},
		"spec": {%s "restartPolicy": %q, "terminationGracePeriodSeconds": 30, "containers": [%s], "initContainers": [%s]},
		"status": {"conditions": [{"type": "PodReadyToStartContainers", "status": %q}], %s "phase": %q, "containerStatuses": [%s], "initContainerStatuses": [%s]}}`,
		p.name, p.uid, p.metadata, version, p.spec, p.policy, specs, initSpecs, hasSandbox, p.status, p.phase, statuses, initStatuses)))
	if err != nil {
		panic(err)
	}
	return string(line)
}
