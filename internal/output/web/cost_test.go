package web

import (
	"fmt"
	"net/http"
	"runtime"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/collector"
	"github.com/workloadexporter/workload_exporter/workload"
)

// countingWriter is a client that keeps nothing.
type countingWriter struct {
	header         http.Header
	bytes, largest int
	atFirstWrite   func()
}

func (w *countingWriter) Header() http.Header { return w.header }
func (*countingWriter) WriteHeader(int)       {}

func (w *countingWriter) Write(p []byte) (int, error) {
	if w.bytes == 0 && w.atFirstWrite != nil {
		w.atFirstWrite()
	}
	w.bytes, w.largest = w.bytes+len(p), max(w.largest, len(p))
	return len(p), nil
}

type output struct{ name, path, accept, coding string }

func outputs() []output {
	return []output{
		{"text", "/metrics", textType, ""},
		{"openmetrics", "/metrics", openMetrics, ""},
		{"protobuf", "/metrics", protobufType, ""},
		{"json", "/metrics", stargateJSON, ""},
		{"varz", varzPath, "", ""},
		{"state", statePath, "", ""},
		{"text-gzip", "/metrics", textType, "gzip"},
		{"text-zstd", "/metrics", textType, "zstd"},
		{"openmetrics-gzip", "/metrics", openMetrics, "gzip"},
		{"json-gzip", "/metrics", stargateJSON, "gzip"},
		{"state-gzip", statePath, "", "gzip"},
	}
}

func (o output) request() *http.Request {
	return newRequest(http.MethodGet, o.path, "Accept", o.accept, "Accept-Encoding", o.coding)
}

func (o output) scrape(server *Server) *countingWriter {
	w := &countingWriter{header: http.Header{}}
	server.ServeHTTP(w, o.request())
	return w
}

func defaultServer(tb testing.TB, containers int) *Server {
	tb.Helper()
	return newTestServer(tb, Config{}, sampleNode(tb, containers), signalsWhere(func(g collector.Group) bool { return g.Default })...)
}

func TestRepliesAreStreamedWithoutAllocatingPerSeries(t *testing.T) {
	const few, many = 2, 50
	small, large := defaultServer(t, few), defaultServer(t, many)
	for _, o := range outputs()[:6] {
		allocations := func(server *Server) float64 { return testing.AllocsPerRun(1, func() { o.scrape(server) }) }
		// A workload has about 100 series. The race detector empties pools at random, which alone costs it 35.
		if each := (allocations(large) - allocations(small)) / (many - few); each > 60 {
			t.Errorf("%s: %.0f allocations for each workload", o.name, each)
		}
		if reply := o.scrape(large); reply.largest > reply.bytes/4 {
			t.Errorf("%s: %d of %d bytes came in one write", o.name, reply.largest, reply.bytes)
		}
	}
}

// BenchmarkScrape measures whole requests with the default collectors. cpu-ms/op includes the garbage collector,
// and leaves out the time that other programs had the processor.
func BenchmarkScrape(b *testing.B) {
	cpuTime := func() time.Duration {
		var now unix.Timespec
		if err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now); err != nil {
			b.Fatal(err)
		}
		return time.Duration(now.Nano())
	}
	for _, containers := range []int{200, 2000} {
		b.Run(fmt.Sprint(containers), func(b *testing.B) {
			server := defaultServer(b, containers)
			for _, o := range outputs() {
				b.Run(o.name, func(b *testing.B) {
					runtime.GC()
					size, start := o.scrape(server).bytes, cpuTime()
					for b.Loop() {
						o.scrape(server)
					}
					b.ReportMetric((cpuTime()-start).Seconds()*1000/float64(b.N), "cpu-ms/op")
					b.ReportMetric(float64(size)/1000, "kB/reply")
				})
			}
		})
	}
}

// BenchmarkGrowth takes a gzipped text scrape of 200 containers with ten times the labels, and ten times the scrapers.
func BenchmarkGrowth(b *testing.B) {
	gzipped := output{path: "/metrics", accept: textType, coding: "gzip"}
	for _, size := range []int{100, 1000} {
		b.Run(fmt.Sprint("label_bytes=", size), func(b *testing.B) {
			server := defaultServer(b, 200)
			for i, w := range server.content.Latest().Workloads {
				w.Labels = nil
				for pair := range size / len("k00=0123456789abcde,") {
					w.Labels = append(w.Labels, workload.Label{Key: fmt.Sprintf("k%02d", pair), Value: fmt.Sprintf("%015x", uint64(i*size+pair)*0x9e3779b97f4a7c15>>4)})
				}
			}
			for b.Loop() {
				gzipped.scrape(server)
			}
		})
	}
	for _, scrapers := range []int{4, 40} {
		b.Run(fmt.Sprint("scrapers=", scrapers), func(b *testing.B) {
			server := defaultServer(b, 200)
			for b.Loop() {
				// Two collections empty the pools, so that the bytes allocated are what the scrapers hold at once.
				b.StopTimer()
				runtime.GC()
				runtime.GC()
				b.StartTimer()
				scrapeAtOnce(server, gzipped, scrapers)
			}
		})
	}
}

// scrapeAtOnce has each reply wait at its first write, until all have come that far.
func scrapeAtOnce(server *Server, o output, scrapers int) {
	var begun, ended sync.WaitGroup
	begun.Add(scrapers)
	for range scrapers {
		ended.Go(func() {
			server.ServeHTTP(&countingWriter{header: http.Header{}, atFirstWrite: func() { begun.Done(); begun.Wait() }}, o.request())
		})
	}
	ended.Wait()
}
