package sourcetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
)

// Serve answers HTTP on a socket.
func (n *Node) Serve(socket string, handler http.HandlerFunc) (stop func()) {
	server, listener := &http.Server{Handler: handler}, n.Listen(socket)
	go func() { _ = server.Serve(listener) }()
	stop = func() { _, _ = server.Close(), listener.Close() }
	n.TB.Cleanup(stop)
	return stop
}

// Stream copies lines to a client until it leaves.
func Stream(w http.ResponseWriter, r *http.Request, lines <-chan string) {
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

// An Engine speaks Docker's API. It accepts its own version alone, as the strictest Docker would.
type Engine struct {
	containers sync.Map
	// Lines are sent as the stream of events.
	Lines    chan string
	Requests atomic.Int64
	Stop     func()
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

// ServeHTTP implements http.Handler.
func (d *Engine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.Requests.Add(1)
	switch r.Method + " " + r.URL.Path {
	case "GET /_ping":
		w.Header().Set("API-Version", "1.52")
	case "GET /v1.52/events":
		Stream(w, r, d.Lines)
	case "GET /v1.52/containers/json":
		list, filter := []any{}, r.FormValue("filters")
		for id, c := range d.containers.Range {
			if c.(EngineContainer).Status == "Created" && r.FormValue("all") != "1" {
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

// Set adds or replaces a container.
func (d *Engine) Set(c EngineContainer) { d.containers.Store(c.ID, c) }

// EngineEventLine returns an event as the daemon sends it. attributes is JSON without its braces.
func EngineEventLine(action, id, attributes string) string {
	return fmt.Sprintf(`{"Type": "container", "Action": %q, "Actor": {"ID": %q, "Attributes": {%s}}}`+"\n", action, id, attributes)
}

// Emit sends an event, once a client listens.
func (d *Engine) Emit(action, id, attributes string) {
	d.Lines <- EngineEventLine(action, id, attributes)
}

// Named returns a container with only a name.
func Named(id, name string) EngineContainer {
	return EngineContainer{ID: id, Names: []string{"/" + name}}
}

// Endless sends a JSON string that never closes.
func Endless(opening string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		_, err := io.WriteString(w, opening)
		for filler := bytes.Repeat([]byte("x"), 1<<16); err == nil; {
			_, err = w.Write(filler)
		}
	}
}

// An EngineContainer is an entry of an Engine's list.
type EngineContainer struct {
	ID            string `json:"Id"`
	Names         []string
	Image, Status string
	Labels        map[string]string
}
