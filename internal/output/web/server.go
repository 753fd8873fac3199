// Package web serves the snapshot over HTTP.
//
// A request passes through the files in this order: connections.go lets its client connect, passwords.go gives it a
// turn at the toolkit's check of the web config and holds it to policy.go, routes.go finds its route and checks its
// token, admission.go finds room for its reply, scrape.go writes that, and body.go compresses it.
package web

import (
	"context"
	"errors"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"github.com/prometheus/client_golang/prometheus"
	toolkit "github.com/prometheus/exporter-toolkit/web"
	"golang.org/x/time/rate"

	"github.com/workloadexporter/workload_exporter/collector"
	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/internal/output/history"
	"github.com/workloadexporter/workload_exporter/internal/output/postmortem"
	"github.com/workloadexporter/workload_exporter/internal/output/processes"
	"github.com/workloadexporter/workload_exporter/internal/output/self"
	"github.com/workloadexporter/workload_exporter/internal/output/web/token"
	"github.com/workloadexporter/workload_exporter/workload"
)

// What one client may hold, and for how long.
const (
	maxHeaderBytes = 32 << 10
	// maxStreams is how many requests one HTTP/2 connection may have in flight.
	maxStreams  = 8
	readTimeout = 10 * time.Second
	// silenceTimeout is how long a connection with no request is safe from being closed to make room.
	silenceTimeout = time.Second
	// queueTimeout is how long a request waits for its turn. It outlasts a reply that has stalled.
	queueTimeout = 4 * time.Second
	// A client that reads nothing keeps its reply for stallTimeout, but only for yieldTimeout if others are waiting.
	stallTimeout = 10 * time.Second
	yieldTimeout = 2 * time.Second
	writeTimeout = time.Minute
	idleTimeout  = 2 * time.Minute
	// drainTimeout is what replies in flight get at shutdown.
	drainTimeout = 3500 * time.Millisecond
)

// Content is what a Server serves.
type Content struct {
	// Latest returns nil before the first step.
	Latest func() *workload.Snapshot
	// Scraped is called for each request for the metrics, with a name for its client.
	Scraped     func(client string)
	Step        time.Duration
	Demo        bool
	History     *history.Store
	Postmortems *postmortem.Store
	// Processes is where those of the workloads are read.
	Processes processes.Config
	// Process measures the exporter itself, for /state.
	Process *self.Meter
	// Collector has the metrics of the snapshot, and Own the exporter's others.
	Collector *collector.Collector
	Own       []prometheus.Collector
	// Signals are the collectors that are on, out of Groups.
	Signals []workload.Signal
}

// A Server answers requests. It is an http.Handler, less what the web config adds.
type Server struct {
	config  Config
	content Content
	logger  log.Logger
	started time.Time

	routes map[string]route
	// policies is nil without a web config, and tokens when none is asked for.
	policies   *policyWatch
	tokens     *token.Keeper
	registries map[workload.Signal]*prometheus.Registry
	meter      *meter
	codings    *codings
	admission  admission
	lister     *processes.Lister
	// gathering lets one reply at a time read the process's own files.
	gathering sync.Mutex
}

// New returns a server for a valid config. It opens no port.
func New(config Config, content Content, logger log.Logger) (*Server, error) {
	s := &Server{
		config: config, content: content, logger: logger, started: time.Now(),
		meter:     newMeter(config.Breakdown),
		codings:   newCodings(),
		admission: newAdmission(config.Limits, config.MaxRequests),
		lister:    processes.NewLister(content.Processes, max(1, config.Limits.Connections()/8)),
	}
	s.routes = s.newRoutes()
	s.registries = s.newRegistries()
	var err error
	if config.ConfigFile != "" {
		if s.policies, err = newPolicyWatch(config, logger); err != nil {
			return nil, fmt.Errorf("--web.config.file: %s: %w", config.ConfigFile, err)
		}
	}
	if config.Tokens.KeyFile != "" {
		if s.tokens, err = token.Open(config.Tokens, logger); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Run listens and serves until ctx ends, and then lets the replies in flight finish.
func (s *Server) Run(ctx context.Context) error {
	server := s.httpServer()
	failed := make(chan error, 1)
	go func() {
		failed <- toolkit.ListenAndServe(server, &toolkit.FlagConfig{
			WebListenAddresses: &s.config.ListenAddresses,
			WebSystemdSocket:   &s.config.SystemdSocket,
			WebConfigFile:      &s.config.ConfigFile,
		}, logging.Slog(s.logger))
	}()
	select {
	case err := <-failed:
		if s.config.SystemdSocket {
			return fmt.Errorf("--web.systemd-socket: %w", err)
		}
		return fmt.Errorf("--web.listen-address: %w", err)
	case <-ctx.Done():
		s.drain(server)
		return nil
	}
}

func (s *Server) drain(server *http.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	err := server.Shutdown(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		level.Warn(s.logger).Log("msg", "Cutting off replies that did not finish in time")
		_ = server.Close()
	}
}

func (s *Server) httpServer() *http.Server {
	open := newConnections(s.config.Limits.Connections(), s.meter.refusedConnections.Inc)
	server := &http.Server{
		Handler:           s,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: readTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       idleTimeout,
		ConnState:         open.track,
		ConnContext:       withSocket,
		// No request has a body, so HTTP/2 gets the least buffers that it allows.
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: maxStreams, WriteByteTimeout: stallTimeout,
			MaxReadFrameSize: 16 << 10, MaxReceiveBufferPerConnection: 64 << 10,
		},
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     stdlog.New(&errorLog{s.logger, rate.Sometimes{First: 10, Interval: time.Minute}}, "", 0),
	}
	server.RegisterOnShutdown(open.stop)

	var gate *passwordGate
	if s.policies != nil {
		gate = newPasswordGate(s.policies, open.limit/2, s.meter.refusedRequests.Inc)
		server.Handler = gate.after(server.Handler)
	}
	// The toolkit wraps the server's handler in its own, and serves in the same call. BaseContext is the one hook that
	// runs between the two, and so the place to get in front of it.
	wrap := sync.OnceFunc(func() {
		if gate != nil {
			server.Handler = gate.before(server.Handler)
		}
		server.Handler = open.rotate(server.Handler)
	})
	server.BaseContext = func(net.Listener) context.Context {
		wrap()
		return context.Background()
	}
	return server
}

// errorLog passes on net/http's complaints, sparingly: any stranger can cause one with a failed TLS handshake.
type errorLog struct {
	logger    log.Logger
	sometimes rate.Sometimes
}

func (l *errorLog) Write(line []byte) (int, error) {
	l.sometimes.Do(func() { level.Warn(l.logger).Log("msg", strings.TrimSpace(string(line))) })
	return len(line), nil
}
