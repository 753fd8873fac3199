package otlp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"
	collectorpb "go.opentelemetry.io/proto/slim/otlp/collector/metrics/v1"
	metricspb "go.opentelemetry.io/proto/slim/otlp/metrics/v1"
	"google.golang.org/protobuf/proto"
)

// Answers that are no HTTP status.
const (
	unreachable = -1
	hang        = -2
)

// A rig runs a sink under synctest's clock, with a node that steps and a collector that answers as told.
type rig struct {
	*sink
	t    *testing.T
	stop func()
	log  strings.Builder

	mu         sync.Mutex
	status     int
	retryAfter string
	reply      []byte
	tries      []time.Time
	// accepted has the node's metrics from each export that got 200.
	accepted [][]*metricspb.Metric
}

func newRig(t *testing.T, config *Config, workloads, status int) *rig {
	r := &rig{t: t, status: status}
	r.sink = newSink(config, log.NewLogfmtLogger(log.NewSyncWriter(&r.log)))
	r.client.http.Transport = r
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	running.Go(func() {
		for i := uint64(0); ctx.Err() == nil; i++ {
			r.Offer(busyNode(workloads, i))
			// Steps end a little early or late.
			jitter := time.Duration([]int{100, -200, 100}[i%3]) * time.Millisecond
			select {
			case <-time.After(step + jitter):
			case <-ctx.Done():
			}
		}
	})
	r.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(r.stop)
	return r
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	status, header, reply := r.status, http.Header{"Retry-After": {r.retryAfter}}, r.reply
	r.tries = append(r.tries, time.Now())
	if status == http.StatusOK {
		r.accepted = append(r.accepted, decode(r.t, body)[0].GetScopeMetrics()[0].GetMetrics())
	}
	r.mu.Unlock()
	switch status {
	case hang:
		<-request.Context().Done()
		return nil, request.Context().Err()
	case unreachable:
		return nil, errors.New("connection refused")
	}
	return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(bytes.NewReader(reply))}, nil
}

func (r *rig) answer(status int, retryAfter string, reply []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status, r.retryAfter, r.reply = status, retryAfter, reply
}

// values has a sum's value, or a histogram's sum, for each accepted export.
func (r *rig) values(name string) (values []float64) {
	for _, metrics := range r.accepted {
		for _, m := range metrics {
			if m.GetName() != name {
				continue
			}
			if m.GetSum() != nil {
				values = append(values, float64(m.GetSum().GetDataPoints()[0].GetAsInt()))
			} else {
				values = append(values, m.GetExponentialHistogram().GetDataPoints()[0].GetSum())
			}
		}
	}
	return values
}

func TestEveryIntervalHasAsManyStepsAndStopFlushesTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, newConfig(t), 1, http.StatusOK)
		time.Sleep(5*time.Minute + 35*time.Second)
		r.stop()
		if got, want := r.values("workload.cpu_time"), []float64{4, 4, 4, 4, 4, 2}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		if sent, lost := r.Counts(); sent != 6 || lost != 0 || r.log.Len() > 0 {
			t.Errorf("sent %d, lost %d, logged %q", sent, lost, r.log.String())
		}
	})
}

func TestWhatIsRetried(t *testing.T) {
	for status, retried := range map[int]bool{
		429: true, 502: true, 503: true, 504: true, unreachable: true, hang: true,
		301: false, 400: false, 401: false, 404: false, 408: false, 413: false, 500: false,
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, newConfig(t), 1, status)
			time.Sleep(65 * time.Second)
			r.answer(http.StatusOK, "", nil)
			time.Sleep(time.Minute)
			r.stop()
			want := []float64{1}
			if retried {
				want = []float64{0, 0}
			}
			if got := r.values("workload.metrics.shed"); !slices.Equal(got, want) || strings.Count(r.log.String(), "\n") != 2 {
				t.Errorf("status %d: shed %v, want %v; logged:\n%s", status, got, want, r.log.String())
			}
		})
	}
}

func TestOneInFlightOneWaitingAndTheRestShed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, newConfig(t), 1, http.StatusServiceUnavailable)
		time.Sleep(4*time.Minute + 5*time.Second)
		r.answer(http.StatusOK, "", nil)
		time.Sleep(2 * time.Minute)
		r.stop()
		if got, want := r.values("workload.metrics.shed"), []float64{0, 0, 2, 0}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		// What was shed is not moved into a later interval.
		if got, want := r.values("workload.cpu_time"), []float64{4, 4, 4, 4}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestLongOutageIsAccountedForAndMemoryStaysFlat(t *testing.T) {
	heap := func() int64 {
		synctest.Wait()
		runtime.GC()
		runtime.GC() // The first leaves sync.Pool's contents.
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	synctest.Test(t, func(t *testing.T) {
		config := newConfig(t)
		config.workloads = true
		r := newRig(t, config, 100, unreachable)
		time.Sleep(10*time.Minute + 5*time.Second)
		before := heap()
		time.Sleep(110 * time.Minute)
		// An export has 100 kB, and 110 more have come due.
		if grown := heap() - before; grown > 1<<20 {
			t.Errorf("the heap grew by %d bytes", grown)
		}
		r.answer(http.StatusOK, "", nil)
		time.Sleep(3 * time.Minute)
		r.stop()
		var reported float64
		for _, shed := range r.values("workload.metrics.shed") {
			reported += shed
		}
		if sent, lost := r.Counts(); sent+lost != 123 || reported != float64(lost) || sent > 5 {
			t.Errorf("sent %d, lost %d, reported %v", sent, lost, reported)
		}
	})
}

func TestBackOffGrowsAndEndsAfterFiveMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, newConfig(t, "OTEL_METRIC_EXPORT_INTERVAL=3600000"), 1, unreachable)
		time.Sleep(90 * time.Minute)
		r.mu.Lock()
		defer r.mu.Unlock()
		last := len(r.tries) - 1
		first, final, all := r.tries[1].Sub(r.tries[0]), r.tries[last].Sub(r.tries[last-1]), r.tries[last].Sub(r.tries[0])
		if _, lost := r.Counts(); lost != 1 || first > 2*time.Second || final < 10*time.Second || all < 4*time.Minute || all > 5*time.Minute {
			t.Errorf("lost %d; pauses from %v to %v, over %v", lost, first, final, all)
		}
	})
}

func TestRetryAfterIsObeyed(t *testing.T) {
	// The first export is at 00:01:02 by synctest's clock.
	for header, want := range map[string]time.Duration{
		"100": 100 * time.Second, "Sat, 01 Jan 2000 00:03:02 GMT": 2 * time.Minute, "86400": 5 * time.Minute,
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, newConfig(t), 1, 0)
			r.answer(http.StatusTooManyRequests, header, nil)
			time.Sleep(7 * time.Minute)
			r.stop()
			if got := r.tries[1].Sub(r.tries[0]); got != want {
				t.Errorf("%s: waited %v", header, got)
			}
		})
	}
}

func FuzzRetryAfter(f *testing.F) {
	for _, header := range []string{"5", "-5", "99999999999999999999", "4294967295", "Thu, 01 Jan 1970 00:00:00 GMT"} {
		f.Add(header)
	}
	f.Fuzz(func(t *testing.T, header string) {
		if wait := parseRetryAfter(header, time.Unix(1e9, 0)); wait < 0 {
			t.Errorf("got %v", wait)
		}
	})
}

func TestStopIsQuickWhenTheCollectorIsNot(t *testing.T) {
	for _, status := range []int{hang, unreachable} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, newConfig(t), 1, status)
			time.Sleep(200 * time.Second)
			began := time.Now()
			r.stop()
			if sent, lost := r.Counts(); time.Since(began) > 2*time.Second || sent != 0 || lost != 4 {
				t.Errorf("status %d: took %v, sent %d, lost %d", status, time.Since(began), sent, lost)
			}
		})
	}
}

func TestPartialSuccessIsLoggedAndNoSecretIs(t *testing.T) {
	reply, err := proto.Marshal(&collectorpb.ExportMetricsServiceResponse{
		PartialSuccess: &collectorpb.ExportMetricsPartialSuccess{RejectedDataPoints: 7, ErrorMessage: "hunter2 is over its quota"},
	})
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, newConfig(t, general+"HEADERS=Authorization=Bearer hunter2", special+"ENDPOINT=http://hunter2@127.0.0.1/?key=hunter2"), 1, 0)
		time.Sleep(30 * time.Second)
		for _, status := range []int{unreachable, http.StatusUnauthorized, http.StatusUnauthorized, http.StatusOK, http.StatusOK} {
			r.answer(status, "", reply)
			time.Sleep(time.Minute)
		}
		r.stop()
		logged := r.log.String()
		if strings.Contains(logged, "hunter2") || strings.Count(logged, "7 data points rejected") != 1 ||
			!strings.Contains(logged, "over its quota") || !strings.Contains(logged, "401") || !strings.Contains(logged, "connection refused") {
			t.Errorf("logged:\n%s", logged)
		}
		if sent, _ := r.Counts(); sent != 3 || len(r.accepted) != 3 {
			t.Errorf("sent %d in %d requests", sent, len(r.accepted))
		}
	})
}
