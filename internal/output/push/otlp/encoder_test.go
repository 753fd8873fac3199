package otlp

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"
	collectorpb "go.opentelemetry.io/proto/slim/otlp/collector/metrics/v1"
	commonpb "go.opentelemetry.io/proto/slim/otlp/common/v1"
	metricspb "go.opentelemetry.io/proto/slim/otlp/metrics/v1"
	"google.golang.org/protobuf/proto"

	"github.com/workloadexporter/workload_exporter/internal/output/self"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// busyNode has workloads that have each used as many seconds of cpu time as given.
func busyNode(workloads int, cpu uint64) *workload.Snapshot {
	some := procfs.Some[uint64]
	snapshot := snapshotOf()
	snapshot.Node.MemoryBytes = some(1 << 30)
	snapshot.Node.Summary = &workload.Summary{
		Containers: uint64(workloads), Throttled: some(1), NearMemoryLimit: some(0),
		CPU:        workload.Distribution{Latest: workload.Stats{N: 2, Min: 1, Max: 4, Sum: 5, SumOfSquares: 17}},
		WorkingSet: workload.Distribution{Latest: workload.Stats{N: 2, Min: 10, Max: 20, Sum: 30, SumOfSquares: 500}},
	}
	for i := range workloads {
		snapshot.Workloads = append(snapshot.Workloads, workload.Workload{
			Target:    &workload.Target{ID: fmt.Sprintf("id%04d", i), Name: "shop-web-1", Image: "nginx:1.27"},
			Inode:     1,
			StartTime: procfs.Some(float64(time.Now().Unix() - 600)),
			CPU:       workload.CPU{CPUStat: procfs.CPUStat{Usage: some(cpu * 1e6), User: some(cpu * 75e4), System: some(cpu * 25e4)}},
			Memory:    workload.Memory{Current: some(900), WorkingSet: some(800 + uint64(i)), Stat: procfs.MemoryStat{Anon: some(700)}},
			NICs: []workload.NIC{{Name: "lo"}, {Name: "eth0", Total: procfs.Traffic[uint64]{
				Received: procfs.Flow[uint64]{Bytes: 11}, Sent: procfs.Flow[uint64]{Bytes: 12},
			}}},
			Devices: []workload.Device{{Name: "/dev/sda", Total: procfs.IO[uint64]{ReadBytes: 21, WrittenBytes: 22}}},
		})
	}
	return snapshot
}

func intervalOf(snapshots ...*workload.Snapshot) interval {
	var l ledger
	for _, snapshot := range snapshots {
		l.record(snapshot)
	}
	return l.settle()
}

func decode(tb testing.TB, body []byte) []*metricspb.ResourceMetrics {
	tb.Helper()
	var request collectorpb.ExportMetricsServiceRequest
	if err := proto.Unmarshal(body, &request); err != nil {
		tb.Error(err)
	}
	return request.GetResourceMetrics()
}

func encode(tb testing.TB, config *Config, in interval) []*metricspb.ResourceMetrics {
	tb.Helper()
	e := newEncoder(config)
	e.usage = func(*workload.Snapshot) self.Figures {
		return self.Figures{OpenFiles: procfs.Some[uint64](9), ResidentBytes: procfs.Some[uint64](4096)}
	}
	body, err := e.encode(in, window{time.Now().Add(-time.Minute), time.Now()}, 3)
	if err != nil {
		tb.Fatal(err)
	}
	return decode(tb, body)
}

func describeAttributes(list []*commonpb.KeyValue) (pairs []string) {
	for _, a := range list {
		value := a.GetValue().GetStringValue()
		for _, item := range a.GetValue().GetArrayValue().GetValues() {
			value += "[" + item.GetStringValue() + "]"
		}
		pairs = append(pairs, a.GetKey()+"="+value)
	}
	return pairs
}

// describe gives a line for each resource and data point. Times are in seconds from now.
func describe(resources []*metricspb.ResourceMetrics) (lines []string) {
	when := func(nanos uint64) string {
		if nanos == 0 {
			return ""
		}
		return fmt.Sprint(time.Until(time.Unix(0, int64(nanos))).Seconds())
	}
	for _, resource := range resources {
		lines = append(lines, fmt.Sprint("resource ", describeAttributes(resource.GetResource().GetAttributes())))
		for _, m := range resource.GetScopeMetrics()[0].GetMetrics() {
			kind, points := "gauge", m.GetGauge().GetDataPoints()
			if sum := m.GetSum(); sum != nil {
				kind, points = fmt.Sprintf("sum delta=%t monotonic=%t", sum.GetAggregationTemporality() == delta, sum.GetIsMonotonic()), sum.GetDataPoints()
			}
			for _, p := range points {
				lines = append(lines, fmt.Sprintf("%s%s (%s) %s %s..%s: %.10g", m.GetName(), describeAttributes(p.GetAttributes()), m.GetUnit(), kind,
					when(p.GetStartTimeUnixNano()), when(p.GetTimeUnixNano()), p.GetAsDouble()+float64(p.GetAsInt())))
			}
			for _, p := range m.GetExponentialHistogram().GetDataPoints() {
				lines = append(lines, fmt.Sprintf("%s (%s) histogram delta=%t %s..%s: count=%d sum=%g min=%g max=%g", m.GetName(), m.GetUnit(),
					m.GetExponentialHistogram().GetAggregationTemporality() == delta,
					when(p.GetStartTimeUnixNano()), when(p.GetTimeUnixNano()), p.GetCount(), p.GetSum(), p.GetMin(), p.GetMax()))
			}
		}
	}
	return lines
}

// The names are promised for good: a line of the golden file may be added, but never changed.
func TestGoldenExport(t *testing.T) {
	want, err := os.ReadFile("testdata/export.golden")
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		config := newConfig(t, "OTEL_SERVICE_NAME=nodes", "OTEL_RESOURCE_ATTRIBUTES=service.name=loses,region=eu%20west,container.id=own")
		config.workloads = true
		first := busyNode(2, 4)
		time.Sleep(step)
		in := intervalOf(first, busyNode(2, 10))
		time.Sleep(2 * time.Second)
		if got := strings.Join(describe(encode(t, config, in)), "\n") + "\n"; got != string(want) {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	})
}

func TestAnImagesNameLacksItsTag(t *testing.T) {
	for reference, want := range map[string]string{
		"": "", "nginx": "name=nginx", "nginx:1.27": "name=nginx tags=[1.27]", "sha256:4f1e": "name=sha256:4f1e",
		"registry:5000/web": "name=registry:5000/web", "web@sha256:4f1e": "name=web repo_digests=[web@sha256:4f1e]",
		"registry:5000/web:1@sha256:4f1e": "name=registry:5000/web tags=[1] repo_digests=[registry:5000/web@sha256:4f1e]",
	} {
		if got := strings.ReplaceAll(strings.Join(describeAttributes(imageAttributes(reference)), " "), "container.image.", ""); got != want {
			t.Errorf("%q: got %q, want %q", reference, got, want)
		}
	}
}

func TestCumulativePointsKeepWhatALostExportHad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSink(newConfig(t, temporalityVariable+"=Cumulative"), log.NewNopLogger())
		s.Offer(busyNode(2, 4))
		time.Sleep(time.Minute)
		s.Offer(busyNode(2, 10))
		s.settle()
		s.lose(export{})
		time.Sleep(time.Minute)
		last := busyNode(2, 11)
		last.Workloads[1].Memory.WorkingSet.OK = false
		s.Offer(last)
		time.Sleep(2 * time.Second)
		s.queue(s.settle(), window{time.Now().Add(-time.Minute), time.Now()})
		want := []string{
			"workload.metrics.shed[] ({export}) sum delta=false monotonic=true -122..-2: 1",
			"workload.samples_skipped[] ({workload}) sum delta=false monotonic=true -122..-2: 1",
			"workload.cpu_time (s) histogram delta=false -122..-2: count=4 sum=14 min=1 max=6",
			"workload.memory_bytes (By) histogram delta=false -122..-2: count=3 sum=2401 min=800 max=801",
		}
		if got := describe(decode(t, (<-s.waiting).body))[1:5]; !slices.Equal(got, want) {
			t.Errorf("got\n%s", strings.Join(got, "\n"))
		}
	})
}

func TestUnknownIsLeftOut(t *testing.T) {
	config := newConfig(t)
	config.workloads = true
	blank := snapshotOf(workload.Workload{Target: &workload.Target{ID: "unread"}})
	blank.Node.CPUs = procfs.Maybe[uint64]{}
	stale := busyNode(1, 1)
	stale.Time = stale.Time.Add(-time.Hour)

	for want, snapshot := range map[string]*workload.Snapshot{"workload.metrics.shed workload.samples_skipped": blank, "workload.metrics.shed": stale} {
		e := newEncoder(config)
		e.usage = func(*workload.Snapshot) self.Figures { return self.Figures{} }
		body, err := e.encode(intervalOf(snapshot), window{}, 0)
		var names []string
		for _, resource := range decode(t, body) {
			for _, metric := range resource.GetScopeMetrics()[0].GetMetrics() {
				names = append(names, metric.GetName())
			}
		}
		if got := strings.Join(names, " "); err != nil || got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestPointsDoNotGrowWithWorkloads(t *testing.T) {
	points := func(workloads int) int {
		return len(describe(encode(t, newConfig(t), intervalOf(busyNode(workloads, 1), busyNode(workloads, 2)))))
	}
	if few, many := points(20), points(2000); few != many {
		t.Errorf("%d at 20 workloads, %d at 2000", few, many)
	}
}

func TestClockSetBackGivesNoNegativeWindow(t *testing.T) {
	if start, end := (window{time.Unix(100, 0), time.Unix(40, 0)}).nanos(); start != 40e9 || end != 40e9 {
		t.Errorf("got %d..%d", start, end)
	}
}

func TestBucketsHoldTheirObservations(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for spread := range 40 {
		snapshot := busyNode(200, 1)
		for i := range snapshot.Workloads {
			snapshot.Workloads[i].Memory.WorkingSet.Value = random.Uint64N(2 << random.IntN(spread+1))
		}
		metrics := encode(t, newConfig(t), intervalOf(snapshot))[0].GetScopeMetrics()[0].GetMetrics()
		i := slices.IndexFunc(metrics, func(m *metricspb.Metric) bool { return m.GetName() == "workload.memory_bytes" })
		point := metrics[i].GetExponentialHistogram().GetDataPoints()[0]

		// Bucket i holds the values in (base^i, base^(i+1)], where the base is 2^(2^-scale).
		var zeros uint64
		want := make([]uint64, len(point.GetPositive().GetBucketCounts()))
		for _, w := range snapshot.Workloads {
			if value := float64(w.Memory.WorkingSet.Value); value == 0 {
				zeros++
			} else {
				want[int32(math.Ceil(math.Ldexp(math.Log2(value), int(point.GetScale()))))-1-point.GetPositive().GetOffset()]++
			}
		}
		if len(want) > 160 || zeros != point.GetZeroCount() || !slices.Equal(point.GetPositive().GetBucketCounts(), want) {
			t.Errorf("got %v, want %d zeros and %v", point, zeros, want)
		}
	}
}

func FuzzAnyNameIsExported(f *testing.F) {
	f.Add("web")
	f.Add("\xff\x00\n\ufffd")
	f.Fuzz(func(t *testing.T, name string) {
		config := newConfig(t)
		config.workloads, config.resource = true, []pair{{name, name}}
		snapshot := busyNode(1, 1)
		w := &snapshot.Workloads[0]
		snapshot.Node.Hostname, w.ID, w.Name, w.Image, w.NICs[1].Name, w.Devices[0].Name = name, name, name, name, name, name
		id := encode(t, config, intervalOf(snapshot))[1].GetResource().GetAttributes()[0]
		if got := id.GetValue().GetStringValue(); got != text.Valid(name) {
			t.Errorf("the id is %q", got)
		}
	})
}

func BenchmarkOffer(b *testing.B) {
	for _, workloads := range []int{200, 2000} {
		b.Run(fmt.Sprint("workloads=", workloads), func(b *testing.B) {
			var l ledger
			snapshot := busyNode(workloads, 1)
			for b.Loop() {
				l.record(snapshot)
			}
		})
	}
}

func BenchmarkEncode(b *testing.B) {
	for _, perWorkload := range []bool{false, true} {
		for _, workloads := range []int{200, 2000} {
			b.Run(fmt.Sprintf("resources=%t/workloads=%d", perWorkload, workloads), func(b *testing.B) {
				config := newConfig(b)
				config.workloads = perWorkload
				e, in := newEncoder(config), intervalOf(busyNode(workloads, 1), busyNode(workloads, 2))
				in.snapshot.Step = time.Hour
				for b.Loop() {
					body, err := e.encode(in, window{}, 0)
					if err != nil {
						b.Fatal(err)
					}
					b.ReportMetric(float64(len(body)), "B/export")
				}
			})
		}
	}
}
