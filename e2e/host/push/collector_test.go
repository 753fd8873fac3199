// Package push_test sends statsd and OTLP to a real OpenTelemetry Collector.
package push_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// A collector takes OTLP on a TCP port, and statsd on the UDP port of the same number.
type collector struct {
	*harness.Process
	address, dir string
}

func startCollector(t *testing.T) *collector {
	t.Helper()
	c := &collector{address: harness.FreeAddress(t), dir: t.TempDir()}
	config := fmt.Sprintf(`
receivers:
  otlp: {protocols: {http: {endpoint: %[1]q}}}
  statsd: {endpoint: %[1]q, aggregation_interval: 200ms}
exporters:
  lines: {path: %[2]q}
service:
  pipelines:
    metrics: {receivers: [otlp, statsd], exporters: [lines]}
`, c.address, filepath.Join(c.dir, "out"))
	harness.Must(t, os.WriteFile(filepath.Join(c.dir, "config.yaml"), []byte(config), 0o600))
	c.start(t)
	return c
}

func (c *collector) start(t *testing.T) {
	t.Helper()
	c.Process = harness.Start(t, exec.Command(harness.Program(t, "otelcol"), "--config=file:"+filepath.Join(c.dir, "config.yaml")))
	c.AwaitListening(t, c.address)
}

// batches returns all that has come out of the collector.
func (c *collector) batches(t *testing.T) []batch {
	t.Helper()
	out, err := os.ReadFile(filepath.Join(c.dir, "out"))
	harness.Must(t, err)
	var batches []batch
	for line := range bytes.Lines(out[:bytes.LastIndexByte(out, '\n')+1]) {
		var b batch
		harness.Must(t, json.Unmarshal(line, &b))
		batches = append(batches, b)
	}
	return batches
}

// These are the parts of OTLP's JSON that the tests read.
type (
	batch    struct{ ResourceMetrics []resource }
	resource struct {
		Resource     struct{ Attributes attributes }
		ScopeMetrics []struct{ Metrics []metric }
	}
	metric struct {
		Name                             string
		Gauge, Sum, ExponentialHistogram struct{ DataPoints []point }
	}
	point struct {
		Attributes    attributes
		Start         int64 `json:"startTimeUnixNano,string"`
		Time          int64 `json:"timeUnixNano,string"`
		AsDouble      float64
		AsInt         int64 `json:",string"`
		Count         int64 `json:",string"`
		Sum, Min, Max float64
		Scale         int
		Positive      struct {
			Offset       int
			BucketCounts []json.Number
		}
	}
	attributes []struct {
		Key   string
		Value struct{ StringValue string }
	}
)

func (a attributes) get(key string) string {
	for _, attribute := range a {
		if attribute.Key == key {
			return attribute.Value.StringValue
		}
	}
	return ""
}

func (p point) value() float64 { return p.AsDouble + float64(p.AsInt) }

// points returns the resource's data points by metric.
func (r resource) points() map[string][]point {
	points := map[string][]point{}
	for _, scope := range r.ScopeMetrics {
		for _, m := range scope.Metrics {
			for _, data := range [][]point{m.Gauge.DataPoints, m.Sum.DataPoints, m.ExponentialHistogram.DataPoints} {
				points[m.Name] = append(points[m.Name], data...)
			}
		}
	}
	return points
}
