package sourcetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// An Engine speaks Docker's API. It accepts its own version alone, as the strictest Docker would.
type Engine struct {
	containers sync.Map
	// Lines are sent as the stream of events.
	Lines chan string
	// Requests counts all, and Inspections those for one container.
	Requests, Inspections atomic.Int64
	// Refuses makes new calls fail, as they do while Docker shuts down.
	Refuses atomic.Bool
	Stop    func()
	// Libpod is the version of a Podman. Set it before the first call.
	Libpod string

	mu sync.Mutex
	// past are the events that it replays.
	past []string
}

// An EngineContainer is an entry of an Engine's list.
type EngineContainer struct {
	ID    string `json:"Id"`
	Names []string
	// An empty State is "running".
	Image, State, Status string
	Labels               map[string]string
	Details              EngineDetails `json:"-"`
}

// EngineDetails are what only an inspection tells.
type EngineDetails struct {
	ExitCode, RestartCount             int
	StartedAt, FinishedAt              time.Time
	OOMKilled, StoppedByUser           bool
	Image, Health, CgroupParent, Error string
	CPUShares                          uint64
	// Hangs and Forbidden say that an inspection gets no answer, or a refusal.
	Hangs, Forbidden bool
}

// Named returns a container with only a name.
func Named(id, name string) EngineContainer {
	return EngineContainer{ID: id, Names: []string{"/" + name}}
}

// ServeEngine starts an Engine on a socket.
func (n *Node) ServeEngine(socket string, containers ...EngineContainer) *Engine {
	d := &Engine{Lines: make(chan string)}
	if strings.HasSuffix(socket, "podman.sock") {
		d.Libpod = "5.4.2"
	}
	for _, c := range containers {
		d.Set(c)
	}
	d.Stop = n.Serve(socket, d.ServeHTTP)
	return d
}

// Set adds or replaces a container.
func (d *Engine) Set(c EngineContainer) {
	c.State = cmp.Or(c.State, "running")
	d.containers.Store(c.ID, c)
}

// Delete removes a container.
func (d *Engine) Delete(id string) { d.containers.Delete(id) }

// ServeHTTP implements http.Handler.
func (d *Engine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.Requests.Add(1)
	if d.Refuses.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	id := path.Base(path.Dir(r.URL.Path))
	switch r.Method + " " + r.URL.Path {
	case "GET /_ping":
		w.Header().Set("API-Version", "1.52")
	case "GET /v1.52/events":
		if r.FormValue("until") == "" {
			w.Header().Set("Libpod-Api-Version", d.Libpod)
			Stream(w, r, d.Lines)
			return
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		_, _ = io.WriteString(w, strings.Join(d.past, ""))
	case "GET /v1.52/containers/json":
		d.list(w, r)
	case "GET /v1.52/containers/" + id + "/json":
		d.inspect(w, r, id, false)
	case "GET /v4.0.0/libpod/containers/" + id + "/json":
		d.inspect(w, r, id, true)
	default:
		http.Error(w, "client version is too old", http.StatusBadRequest)
	}
}

func (d *Engine) list(w io.Writer, r *http.Request) {
	list, filter := []any{}, r.FormValue("filters")
	for id, c := range d.containers.Range {
		if (c.(EngineContainer).State == "running" || r.FormValue("all") == "1") && (filter == "" || strings.Contains(filter, id.(string))) {
			list = append(list, c)
		}
	}
	_ = json.NewEncoder(w).Encode(list)
}

func (d *Engine) inspect(w http.ResponseWriter, r *http.Request, id string, libpod bool) {
	d.Inspections.Add(1)
	stored, _ := d.containers.Load(id)
	c, ok := stored.(EngineContainer)
	type object = map[string]any
	switch details := c.Details; {
	case !ok:
		http.NotFound(w, r)
	case details.Hangs:
		<-r.Context().Done()
	case details.Forbidden:
		w.WriteHeader(http.StatusForbidden)
	default:
		_ = json.NewEncoder(w).Encode(object{
			"State": object{
				"Status": c.State, "Error": details.Error, "ExitCode": details.ExitCode, "StartedAt": details.StartedAt, "FinishedAt": details.FinishedAt,
				"OOMKilled": details.OOMKilled, "StoppedByUser": libpod && details.StoppedByUser, "Health": object{"Status": details.Health},
			},
			"RestartCount": details.RestartCount,
			"Config":       object{"Image": cmp.Or(details.Image, c.Image), "Labels": c.Labels},
			"HostConfig":   object{"CgroupParent": details.CgroupParent, "CpuShares": details.CPUShares},
		})
	}
}

// EngineEventLine returns an event as the daemon sends it. attributes is JSON without its braces.
func EngineEventLine(action, id, attributes string) string {
	return fmt.Sprintf(`{"Type": "container", "Action": %q, "Actor": {"ID": %q, "Attributes": {%s}}}`+"\n", action, id, attributes)
}

// Emit sends an event with no time, once a client listens.
func (d *Engine) Emit(action, id, attributes string) {
	d.Lines <- EngineEventLine(action, id, attributes)
}

// EmitAt is Emit with a time. The event is also remembered.
func (d *Engine) EmitAt(at time.Time, action, id, attributes string) {
	d.Remember(at, action, id, attributes)
	d.Lines <- timedEventLine(at, action, id, attributes)
}

// Remember adds an event to those that are replayed, of which Docker keeps 256.
func (d *Engine) Remember(at time.Time, action, id, attributes string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.past = append(d.past[max(0, len(d.past)-255):], timedEventLine(at, action, id, attributes))
}

func timedEventLine(at time.Time, action, id, attributes string) string {
	return strings.Replace(EngineEventLine(action, id, attributes), "{", fmt.Sprintf(`{"timeNano": %d, `, at.UnixNano()), 1)
}
