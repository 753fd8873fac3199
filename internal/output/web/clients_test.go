package web

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	toolkit "github.com/prometheus/exporter-toolkit/web"

	"github.com/workloadexporter/workload_exporter/internal/budget"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A pipeListener makes connections in memory, where synctest's clock applies. They have no buffer, so a client that
// does not read blocks the server at once.
type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l pipeListener) Close() error { close(l.closed); return nil }
func (pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }

var eightConnections = budget.Limits{Descriptors: procfs.Some[uint64](64)}

// A rig is a server behind the toolkit. Unless its config has other limits, it has room for eight connections.
type rig struct {
	*Server
	t        *testing.T
	listener pipeListener
	stop     context.CancelFunc
	stopped  chan struct{}
}

func withRig(t *testing.T, config Config, test func(*testing.T, *rig)) {
	t.Helper()
	snapshot := sampleNode(t, 20)
	config.Limits = cmp.Or(config.Limits, eightConnections)
	synctest.Test(t, func(t *testing.T) {
		snapshot.Time = time.Now()
		ctx, stop := context.WithCancel(t.Context())
		r := &rig{
			Server: newTestServer(t, config, snapshot, workload.EruSignal, workload.CAdvisorSignal), t: t,
			listener: pipeListener{make(chan net.Conn), make(chan struct{})}, stop: stop, stopped: make(chan struct{}),
		}
		server := r.httpServer()
		go func() {
			_ = toolkit.Serve(r.listener, server, &toolkit.FlagConfig{WebConfigFile: &config.ConfigFile}, slog.New(slog.DiscardHandler))
		}()
		go func() {
			<-ctx.Done()
			r.drain(server)
			close(r.stopped)
		}()
		test(t, r)
		stop()
		<-r.stopped
		time.Sleep(time.Second) // net/http lingers before it closes a connection that it has refused.
	})
}

// send connects, sends text, and lets the server do what it can.
func (r *rig) send(text string) net.Conn {
	client, server := net.Pipe()
	r.t.Cleanup(func() { client.Close() })
	r.listener.conns <- server
	if text != "" {
		go func() { _, _ = io.WriteString(client, text) }()
	}
	time.Sleep(time.Millisecond)
	synctest.Wait()
	return client
}

func request(path string, headers ...string) string {
	return "GET " + path + " HTTP/1.1\r\nHost: node\r\n" + strings.Join(headers, "") + "\r\n"
}

// statusOf reads a whole reply. One that is cut short has the status 0.
func statusOf(conn io.Reader) int {
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return 0
	}
	defer reply.Body.Close()
	if _, err := io.Copy(io.Discard, reply.Body); err != nil {
		return 0
	}
	return reply.StatusCode
}

func TestAClientThatDoesNotReadLosesItsPlace(t *testing.T) {
	withRig(t, Config{MaxRequests: 2}, func(t *testing.T, r *rig) {
		stuck := []net.Conn{r.send(request("/metrics")), r.send(request(statePath))}
		for path, want := range map[string]int{"/metrics": 503, varzPath: 503, statePath: 503, healthyPath: 200, "/": 200} {
			expect(t, path+" while all places are taken", statusOf(r.send(request(path))), want)
		}
		expect(t, "refusals", testutil.ToFloat64(r.meter.refusedRequests), 3)
		time.Sleep(stallTimeout)
		expect(t, "afterwards", statusOf(r.send(request("/metrics"))), 200)
		expect(t, "the stuck clients", []int{statusOf(stuck[0]), statusOf(stuck[1])}, []int{0, 0})
	})
}

type slowReader struct {
	io.Reader
	perByte time.Duration
}

func (r slowReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p[:min(len(p), 1024)])
	time.Sleep(time.Duration(n) * r.perByte)
	return n, err
}

func TestASlowReaderHasAMinute(t *testing.T) {
	withRig(t, Config{}, func(t *testing.T, r *rig) {
		size := time.Duration(len(body(t, r.Server, "/metrics")))
		expect(t, "a reply read in 30 s", statusOf(slowReader{r.send(request("/metrics")), 30 * time.Second / size}), 200)
		start := time.Now()
		expect(t, "a reply read in 70 s", statusOf(slowReader{r.send(request("/metrics")), 70 * time.Second / size}), 0)
		expect(t, "cut off after", time.Since(start).Round(5*time.Second), writeTimeout)
	})
}

func TestSilentClientsAreDisconnected(t *testing.T) {
	withRig(t, Config{}, func(t *testing.T, r *rig) {
		for text, want := range map[string]time.Duration{
			"": readTimeout, "GET /metrics HTTP/1.1\r\nHo": readTimeout,
			request(healthyPath, "Content-Length: 9\r\n"): readTimeout, request(healthyPath): idleTimeout,
		} {
			start := time.Now()
			_, _ = io.Copy(io.Discard, r.send(text))
			expect(t, fmt.Sprintf("after %q", text), time.Since(start).Round(2*time.Second), want)
		}
		expect(t, "a large header", statusOf(r.send(request("/metrics", "Cookie: "+strings.Repeat("x", 2*maxHeaderBytes)+"\r\n"))), 431)
	})
}

func TestSilentConnectionsMakeRoomForAScraper(t *testing.T) {
	withRig(t, Config{}, func(t *testing.T, r *rig) {
		busy, oldest := r.send(request("/metrics")), r.send("")
		for range 20 {
			r.send("GET /")
		}
		start := time.Now()
		if _, err := oldest.Read(make([]byte, 1)); !errors.Is(err, io.EOF) || time.Since(start) > 0 {
			t.Errorf("the oldest silent connection ended with %v after %v", err, time.Since(start))
		}
		expect(t, "a new and an older scrape", []int{statusOf(r.send(request("/metrics"))), statusOf(busy)}, []int{200, 200})
		expect(t, "refusals", testutil.ToFloat64(r.meter.refusedConnections), 23-8)
	})
}

func TestShutdownFinishesScrapesInFlight(t *testing.T) {
	withRig(t, Config{}, func(t *testing.T, r *rig) {
		inFlight := r.send(request("/metrics"))
		r.send("")
		start := time.Now()
		r.stop()
		time.Sleep(time.Second)
		expect(t, "the scrape", statusOf(inFlight), 200)
		<-r.stopped
		if took := time.Since(start); took > 2*time.Second {
			t.Errorf("a silent connection held the shutdown for %v", took)
		}
	})
}

func TestShutdownCutsOffAStuckClient(t *testing.T) {
	withRig(t, Config{}, func(t *testing.T, r *rig) {
		r.send(request("/metrics"))
		start := time.Now()
		r.stop()
		<-r.stopped
		expect(t, "the shutdown's time", time.Since(start), drainTimeout)
	})
}
