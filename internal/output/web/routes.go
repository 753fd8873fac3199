package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/pprof"
	profiles "runtime/pprof"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/output/page"
	"github.com/workloadexporter/workload_exporter/internal/output/web/token"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	varzPath      = "/imetrics/varz:get"
	statePath     = "/state"
	incidentsPath = "/incidents"
	healthyPath   = "/-/healthy"
	readyPath     = "/-/ready"
	pprofPath     = "/debug/pprof/"
)

// A routeKind decides what a request must pass before it is served.
type routeKind int

const (
	// A dataRoute needs the token, and room for its reply. It is the zero kind, so a route has both unless it says otherwise.
	dataRoute routeKind = iota
	// A slowRoute needs the token, and asks for room itself once it has its answer, so that its wait holds up no scrape.
	slowRoute
	// A debugRoute needs the token only, since a profile is wanted most when there is no room.
	debugRoute
	// A publicRoute has a small reply with no data, and needs neither.
	publicRoute
)

type route struct {
	serve http.HandlerFunc
	kind  routeKind
	// template names the routes that are alike. Empty: the path.
	template string
}

// fixedRoutes lists the paths that no setting moves or switches off. A new route is a line here.
func (s *Server) fixedRoutes() map[string]route {
	routes := map[string]route{
		varzPath:       {serve: s.serveVarz},
		statePath:      {serve: s.serveState},
		runsPath:       {serve: s.serveRuns},
		incidentsPath:  {serve: s.serveIncidents},
		healthyPath:    {serve: s.serveHealthy, kind: publicRoute},
		readyPath:      {serve: s.serveReady, kind: publicRoute},
		historyPath:    {serve: s.serveHistory},
		sparklinesPath: {serve: s.serveSparklines},
		processesPath:  {serve: s.serveProcesses, kind: slowRoute},
	}
	files := page.Handler()
	for _, path := range page.Paths() {
		routes[path] = route{serve: files.ServeHTTP, kind: publicRoute}
	}
	return routes
}

// newRoutes lists every path that is served. There are no patterns, so the paths in the http metrics are bounded.
func (s *Server) newRoutes() map[string]route {
	routes := s.fixedRoutes()
	routes[s.config.TelemetryPath] = route{serve: s.metricsHandler()}
	if s.config.EnablePprof {
		routes[pprofPath] = route{serve: pprof.Index, kind: debugRoute}
		handlers := map[string]http.HandlerFunc{"cmdline": pprof.Cmdline, "profile": pprof.Profile, "symbol": pprof.Symbol, "trace": pprof.Trace}
		for _, profile := range profiles.Profiles() {
			handlers[profile.Name()] = pprof.Index
		}
		for name, handler := range handlers {
			routes[pprofPath+name] = route{serve: handler, kind: debugRoute, template: pprofPath + "{profile}"}
		}
	}
	return routes
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	route, known := s.routes[r.URL.Path]
	w := &meteredWriter{ResponseWriter: out}
	defer s.meter.record(w, r, route, time.Now())
	w.Header().Set("X-Content-Type-Options", "nosniff")
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		refuse(w, refusal{Code: http.StatusMethodNotAllowed, Message: "only GET and HEAD are served"})
	case !known:
		refuse(w, refusal{Code: http.StatusNotFound, Message: "no such route"})
	case route.kind != publicRoute && !s.authorize(w, r):
	case route.kind == dataRoute:
		s.admit(w, r, route.serve)
	default:
		route.serve(w, r)
	}
}

// authorize reports whether the request may have data, and answers it if not.
func (s *Server) authorize(w http.ResponseWriter, r *http.Request) bool {
	if s.tokens == nil {
		return true
	}
	scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	err := errors.New("a bearer token is needed")
	if strings.EqualFold(scheme, "Bearer") {
		err = s.tokens.Check(strings.TrimSpace(bearer))
	}
	switch {
	case errors.Is(err, token.ErrForbidden):
		refuse(w, refusal{Code: http.StatusForbidden, Message: err.Error()})
	case err != nil:
		w.Header().Set("WWW-Authenticate", "Bearer")
		refuse(w, refusal{Code: http.StatusUnauthorized, Message: err.Error()})
	}
	return err == nil
}

func (s *Server) serveHealthy(w http.ResponseWriter, _ *http.Request) {
	snapshot := s.content.Latest()
	if snapshot == nil {
		// A first step that never ends is as bad as steps that stop.
		snapshot = &workload.Snapshot{Time: s.started, Step: s.content.Step}
	}
	if snapshot.Stale() {
		message := fmt.Sprintf("the snapshot is stale: no step has ended for %s", time.Since(snapshot.Time).Round(time.Second))
		refuse(w, refusal{Code: http.StatusServiceUnavailable, Message: message})
		return
	}
	_, _ = fmt.Fprintln(w, "Healthy")
}

func (s *Server) serveReady(w http.ResponseWriter, _ *http.Request) {
	if s.content.Latest() == nil {
		refuseTooEarly(w)
		return
	}
	_, _ = fmt.Fprintln(w, "Ready")
}

// A refusal is the body of every error.
type refusal struct {
	Code              int      `json:"code"`
	Message           string   `json:"message"`
	AllowedMediaTypes []string `json:"allowedMediaTypes,omitempty"`
}

func refuse(w http.ResponseWriter, why refusal) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(why.Code)
	_ = json.NewEncoder(w).Encode(why) // It fails only when the client has gone.
}

// refuseForNow answers a request for which there is no room.
func refuseForNow(w http.ResponseWriter, message string) {
	w.Header().Set("Retry-After", "1")
	refuse(w, refusal{Code: http.StatusServiceUnavailable, Message: message})
}

func refuseTooEarly(w http.ResponseWriter) {
	refuse(w, refusal{Code: http.StatusServiceUnavailable, Message: "the first step has not ended yet"})
}
