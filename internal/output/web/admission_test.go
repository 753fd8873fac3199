package web

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/workloadexporter/workload_exporter/internal/budget"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// oneReply leaves room for one reply about the rig's node, and for 24 connections.
var oneReply = budget.Limits{MemoryBytes: procfs.Some[uint64](24 << 20)}

func TestEveryRouteWithDataWaitsForRoom(t *testing.T) {
	withRig(t, Config{Limits: oneReply}, func(t *testing.T, r *rig) {
		r.admission.memory.enter(t.Context(), oneReply.ReplyBytes())
		for path := range r.routes {
			want := fmt.Sprint("503 1 ", queueTimeout)
			if slices.Contains(publicPaths(), path) {
				want = "200  0s"
			}
			if path == processesPath {
				want = fmt.Sprint("503 1 ", time.Second+queueTimeout)
			}
			start := time.Now()
			reply := get(r.Server, withQuery(path))
			expect(t, path, fmt.Sprint(reply.Code, " ", reply.Header().Get("Retry-After"), " ", time.Since(start)), want)
		}
		expect(t, "refusals", testutil.ToFloat64(r.meter.refusedRequests), float64(len(r.routes)-len(publicPaths())))
	})
}

func TestAReplyThatDoesNotFitWaitsForTheOneBeforeIt(t *testing.T) {
	withRig(t, Config{Limits: oneReply}, func(t *testing.T, r *rig) {
		first, second := r.send(request("/metrics")), r.send(request("/metrics"))
		time.Sleep(yieldTimeout / 2)
		expect(t, "the second waits", r.admission.memory.contended(), true)
		expect(t, "the replies", []int{statusOf(first), statusOf(second)}, []int{200, 200})
	})
}

func TestAScraperGetsPastStalledReaders(t *testing.T) {
	for name, limits := range map[string]budget.Limits{"memory": oneReply, "descriptors": eightConnections} {
		withRig(t, Config{Limits: limits}, func(t *testing.T, r *rig) {
			for range 40 {
				conn := r.send(request("/metrics"))
				// The kernel would take a refusal off the server's hands, which a pipe does not.
				go func() { _, _ = conn.Read(make([]byte, 4096)) }()
			}
			start := time.Now()
			expect(t, name+": a probe", statusOf(r.send(request(healthyPath))), 200)
			expect(t, name+": a scrape", statusOf(r.send(request("/metrics"))), 200)
			if took := time.Since(start); took > yieldTimeout+time.Second/2 {
				t.Errorf("%s: they took %v", name, took)
			}
		})
	}
}

func TestAConnectionWithARequestIsNeverClosedForAnother(t *testing.T) {
	withRig(t, Config{}, func(t *testing.T, r *rig) {
		const clients = 120
		statuses := make(chan int)
		for range clients {
			go func() {
				client, server := net.Pipe()
				defer client.Close()
				r.listener.conns <- server
				time.Sleep(silenceTimeout / 2)
				go func() { _, _ = client.Write([]byte(request("/metrics?collect[]=eru"))) }()
				statuses <- statusOf(client)
			}()
		}
		for range clients {
			if status := <-statuses; status != 200 && status != 503 {
				t.Errorf("a reply has the status %d", status)
			}
		}
	})
}

func TestTheQueueTakesTheNewestAndForgetsWhoLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := &queue{capacity: 10, room: 4}
		expect(t, "a cost above the capacity, alone", q.enter(t.Context(), 11), true)
		answers := make(chan string, 4)
		leaving, hangUp := context.WithCancel(t.Context())
		for i, ctx := range []context.Context{t.Context(), t.Context(), t.Context(), leaving} {
			go func() { answers <- fmt.Sprint(i, q.enter(ctx, 6)) }()
			time.Sleep(time.Millisecond)
		}
		start := time.Now()
		expect(t, "with no room left", <-answers, "0 false")
		hangUp()
		expect(t, "after a client hangs up", <-answers, "3 false")
		q.leave(11)
		expect(t, "after the holder leaves", <-answers, "2 true")
		expect(t, "time so far", time.Since(start), 0)
		expect(t, "the one that does not fit beside it", <-answers, "1 false")
	})
}

// A weighingWriter finds the most that the heap holds while a reply is written.
type weighingWriter struct {
	countingWriter
	writes int
	most   uint64
}

func liveBytes() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func (w *weighingWriter) Write(p []byte) (int, error) {
	w.writes++
	if w.writes&(w.writes-1) == 0 {
		w.most = max(w.most, liveBytes())
	}
	return len(p), nil
}

func TestAReplyHoldsNoMoreThanItIsCharged(t *testing.T) {
	for _, size := range []struct{ containers, labelBytes int }{{1, 0}, {300, 0}, {300, 1000}} {
		server := newTestServer(t, Config{}, sampleNode(t, size.containers))
		snapshot := server.content.Latest()
		for _, w := range snapshot.Workloads {
			w.Labels = []workload.Label{{Key: "note", Value: strings.Repeat("x", size.labelBytes)}}
		}
		all := []output{{"protobuf-zstd", "/metrics", protobufType, "zstd"}, {"protobuf-gzip", "/metrics", protobufType, "gzip"}}
		for _, path := range slices.Sorted(maps.Keys(server.routes)) {
			if server.routes[path].kind == dataRoute {
				all = append(all, output{path, withQuery(path), "", "gzip"})
			}
		}
		for _, o := range all {
			runtime.GC() // With the next one, it empties the pools.
			before, w := liveBytes(), &weighingWriter{countingWriter: countingWriter{header: http.Header{}}}
			server.ServeHTTP(w, o.request())
			held, charged := w.most-min(w.most, before), replyBytes(snapshot)
			t.Logf("%+v, %s: holds %d KiB, is charged %d KiB", size, o.name, held>>10, charged>>10)
			if held == 0 || held > charged {
				t.Error("the estimate is too low, or the reply was not weighed")
			}
		}
	}
}
