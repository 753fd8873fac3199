package push_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

const workingSet = "workload_memory_working_set_bytes"

// An export is one request that came out of the collector, with /state at the two ends of its interval.
type export struct {
	node          map[string][]point
	workloads     []resource
	before, after state
}

// awaitExport waits for an export that covers one step in which no workload came or went.
func awaitExport(t *testing.T, c *collector, n *node) (e export) {
	t.Helper()
	births := func(s state) (list []string) {
		for _, w := range s.Workloads {
			list = append(list, w.ID+string(w.Values["workload_start_time_seconds"]))
		}
		return list
	}
	harness.Eventually(t, func() error {
		n.poll(t, "")
		for _, b := range c.batches(t) {
			e = export{node: b.ResourceMetrics[0].points(), workloads: b.ResourceMetrics[1:]}
			cpu := e.node["workload.cpu_time"]
			if b.ResourceMetrics[0].Resource.Attributes.get("host.name") != n.hostname || len(cpu) == 0 || cpu[0].Time-cpu[0].Start > 1.5e9 {
				continue
			}
			e.before, e.after = n.states[cpu[0].Start/1e6], n.states[cpu[0].Time/1e6]
			if len(e.after.Workloads) > 0 && slices.Equal(births(e.before), births(e.after)) {
				return nil
			}
		}
		return errors.New("no export has the times of two states")
	})
	return e
}

func TestOTLPValuesEqualState(t *testing.T) {
	c := startCollector(t)
	n := startNode(t, "n1.example.com", []string{"OTEL_EXPORTER_OTLP_COMPRESSION=gzip"}, "--otlp.endpoint=http://"+c.address, "--otlp.workloads")
	e := awaitExport(t, c, n)

	want := append(e.after.Node.Values.samples(t),
		harness.Sample{Name: "workload_node_exporter_open_files", Value: e.after.Exporter.OpenFiles},
		harness.Sample{Name: "workload_node_exporter_resident_bytes", Value: e.after.Exporter.ResidentBytes})
	want = slices.DeleteFunc(want, func(s harness.Sample) bool {
		isHistogram := strings.HasSuffix(s.Name, "_bucket") || strings.HasSuffix(s.Name, "_sum") || strings.HasSuffix(s.Name, "_count")
		return isHistogram || !strings.HasPrefix(s.Name, "workload_node_")
	})
	gauges := 0
	for name, points := range e.node {
		if !strings.HasPrefix(name, "workload.node.") {
			continue
		}
		for _, p := range points {
			var labels []string
			for _, a := range p.Attributes {
				labels = append(labels, a.Key, a.Value.StringValue)
			}
			harness.Must(t, want.Equal(p.value(), strings.ReplaceAll(name, ".", "_"), labels...))
			gauges++
		}
	}
	if gauges != len(want) || gauges < 19 {
		t.Errorf("got %d gauges, want %v", gauges, want)
	}

	if len(e.workloads) != len(e.after.Workloads) {
		t.Fatalf("%d resources for %d workloads", len(e.workloads), len(e.after.Workloads))
	}
	seen := map[string]bool{}
	for i, w := range e.after.Workloads {
		if id := e.workloads[i].Resource.Attributes.get("container.id"); id != w.ID {
			t.Fatalf("resource %d is %q, want %q", i, id, w.ID)
		}
		for name, points := range e.workloads[i].points() {
			seen[name] = true
			for _, p := range points {
				harness.Must(t, checkContainerPoint(w.Values.samples(t), name, p))
			}
		}
	}
	if len(seen) != 7 {
		t.Errorf("want seven container metrics, got %v", seen)
	}
}

func checkContainerPoint(want harness.Samples, name string, p point) error {
	get := p.Attributes.get
	switch name {
	case "container.cpu.time":
		return want.Equal(p.value(), "workload_cpu_seconds_total", "mode", get("cpu.mode"))
	case "container.memory.usage":
		return want.Equal(p.value(), "mem_usage")
	case "container.memory.rss":
		return want.Equal(p.value(), "mem_rss")
	case "container.memory.working_set":
		return want.Equal(p.value(), workingSet)
	case "container.network.io":
		return want.Equal(p.value(), "workload_network_"+get("network.io.direction")+"_bytes_total", "nic", get("network.interface.name"))
	case "container.disk.io":
		return want.Equal(p.value(), "io_service_bytes_"+get("disk.io.direction"), "dev", get("system.device"))
	case "container.uptime":
		start := float64(p.Time)/1e9 - p.value()
		return want.Between(start-0.001, start+0.001, "workload_start_time_seconds")
	}
	return fmt.Errorf("unknown metric %s", name)
}

func TestPointsOfTwoExportersMerge(t *testing.T) {
	c := startCollector(t)
	var cpu, memory []point
	var seconds, bytes []float64
	// The second starts when the first has run a while, so that their values differ.
	for _, hostname := range []string{"n1", "n2"} {
		e := awaitExport(t, c, startNode(t, hostname, []string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + c.address}))
		if len(e.workloads) > 0 {
			t.Errorf("%d workloads are named without --otlp.workloads", len(e.workloads))
		}
		cpu, memory = append(cpu, e.node["workload.cpu_time"]...), append(memory, e.node["workload.memory_bytes"]...)
		for i, w := range e.after.Workloads {
			now, then := w.Values.samples(t), e.before.Workloads[i].Values.samples(t)
			bytes = append(bytes, now.Value(t, workingSet))
			used := now.Select("workload_cpu_seconds_total").Sum() - then.Select("workload_cpu_seconds_total").Sum()
			if microseconds := math.Round(used * 1e6); microseconds > 0 {
				seconds = append(seconds, microseconds/1e6)
			}
		}
	}
	checkMerged(t, cpu, seconds)
	checkMerged(t, memory, bytes)
}

// checkMerged merges histograms as a backend does, at the coarser scale, and compares that with their observations.
func checkMerged(t *testing.T, points []point, observations []float64) {
	t.Helper()
	a, b := points[0], points[1]
	scale := min(a.Scale, b.Scale)
	buckets := map[int]int64{}
	for _, p := range points {
		for i, number := range p.Positive.BucketCounts {
			count, err := number.Int64()
			harness.Must(t, err)
			buckets[(p.Positive.Offset+i)>>(p.Scale-scale)] += count
		}
	}
	var sum float64
	for _, value := range observations {
		sum += value
		buckets[int(math.Ceil(math.Ldexp(math.Log2(value), scale)))-1]--
	}
	for index, excess := range buckets {
		if excess != 0 {
			t.Errorf("bucket %d at scale %d is off by %d", index, scale, excess)
		}
	}
	harness.Must(t, errors.Join(
		harness.Near("count", float64(a.Count+b.Count), float64(len(observations)), 0),
		harness.Near("sum", a.Sum+b.Sum, sum, 1e-9),
		harness.Near("min", min(a.Min, b.Min), slices.Min(observations), 0),
		harness.Near("max", max(a.Max, b.Max), slices.Max(observations), 0)))
}

func TestRestartedCollectorIsToldWhatWasShed(t *testing.T) {
	const lost = "workload_exporter_sink_lost_total"
	c := startCollector(t)
	n := startNode(t, "n1", []string{"OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20hunter2"}, "--otlp.endpoint=http://"+c.address)
	awaitExport(t, c, n)

	harness.Must(t, c.Stop())
	n.ScrapeUntil(t, func(s harness.Samples) error { return s.Between(2, 1000, lost, "sink", "otlp") })
	c.start(t)
	harness.Eventually(t, func() error {
		var told float64
		for _, b := range c.batches(t) {
			told += b.ResourceMetrics[0].points()["workload.metrics.shed"][0].value()
		}
		return n.Scrape(t).Equal(told, lost, "sink", "otlp")
	})
	if said := n.Log() + string(n.Get(t, "/state")); strings.Contains(said, "hunter2") {
		t.Error("the header is in the log or in /state")
	}
	harness.Must(t, n.Stop())
}
