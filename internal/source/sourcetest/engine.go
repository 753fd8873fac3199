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
	// Since is the parameter of the latest request for events.
	Since atomic.Pointer[string]
	Stop  func()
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
	ExitCode, RestartCount      int
	StartedAt, FinishedAt       time.Time
	OOMKilled, StoppedByUser    bool
	Image, Health, CgroupParent string
	CPUShares                   uint64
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
	id := path.Base(path.Dir(r.URL.Path))
	switch r.Method + " " + r.URL.Path {
	case "GET /_ping":
		w.Header().Set("API-Version", "1.52")
	case "GET /v1.52/events":
		d.Since.Store(new(r.FormValue("since")))
		Stream(w, r, d.Lines)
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
				"Status": c.State, "ExitCode": details.ExitCode, "StartedAt": details.StartedAt, "FinishedAt": details.FinishedAt,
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

// EmitAt is Emit with a time.
func (d *Engine) EmitAt(at time.Time, action, id, attributes string) {
	d.Lines <- strings.Replace(EngineEventLine(action, id, attributes), "{", fmt.Sprintf(`{"timeNano": %d, `, at.UnixNano()), 1)
}
