package push_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

const temporality = "OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE"

// A receiver is Prometheus 3's own, for OTLP.
type receiver struct{ flag, file string }

func startReceiver(t *testing.T) receiver {
	t.Helper()
	address, file := harness.FreeAddress(t), filepath.Join(t.TempDir(), "out")
	harness.Start(t, exec.Command(harness.Program(t, "promreceiver"), address, file)).AwaitListening(t, address)
	return receiver{"--otlp.endpoint=http://" + address + "/api/v1/otlp", file}
}

// stored returns the latest sample of each series, and the number of requests. It fails the test for a sample that
// Prometheus' database would refuse.
func (r receiver) stored(t *testing.T) (latest harness.Samples, requests int) {
	t.Helper()
	out, err := os.ReadFile(r.file)
	harness.Must(t, err)
	type sample struct {
		Labels map[string]string
		Time   int64
		Value  float64
	}
	series := map[string]sample{}
	for line := range bytes.Lines(out[:bytes.LastIndexByte(out, '\n')+1]) {
		var samples []sample
		harness.Must(t, json.Unmarshal(line, &samples))
		for _, s := range samples {
			key := fmt.Sprint(s.Labels)
			if last, ok := series[key]; ok && (s.Time < last.Time || s.Time == last.Time && s.Value != last.Value) {
				t.Fatalf("%v comes after %v", s, last)
			}
			series[key] = s
		}
		requests++
	}
	for _, s := range series {
		latest = append(latest, harness.Sample{Name: s.Labels["__name__"], Labels: s.Labels, Value: s.Value})
	}
	return latest, requests
}

func startPusher(t *testing.T, hostname string, env []string, args ...string) *harness.Exporter {
	t.Helper()
	n := harness.NewNode(t)
	n.AddUnit("web", 5, 10)
	n.AddUnit("db", 7, 10)
	return harness.StartExporterWith(t, harness.Options{
		Args: append(append(args, "--metrics.step=1s", "--node.hostname="+hostname), n.Flags()...),
		// Exports come more often than steps, which must not give the database two values for one time.
		Env: append(env, "OTEL_METRIC_EXPORT_INTERVAL=400"),
	})
}

func TestPrometheusStoresCumulativeExports(t *testing.T) {
	r := startReceiver(t)
	var exporters []*harness.Exporter
	for _, hostname := range []string{"n1", "n2"} {
		exporters = append(exporters, startPusher(t, hostname, []string{temporality + "=cumulative"}, r.flag, "--otlp.workloads"))
	}
	harness.Eventually(t, func() error {
		s, _ := r.stored(t)
		var errs []error
		for _, node := range []string{"n1", "n2"} {
			errs = append(errs,
				s.Equal(5<<20, "container_memory_usage_bytes", "job", "web", "instance", node+"/web.service"),
				s.Equal(7<<20, "container_memory_usage_bytes", "job", "db", "instance", node+"/db.service"),
				s.Equal(0, "workload_metrics_shed_total", "job", "workload_exporter", "instance", node),
				s.Equal(0, "workload_samples_skipped_total", "instance", node),
				// Each export adds an observation for each of the two workloads.
				s.Between(6, 1e3, "workload_memory_bytes", "instance", node))
		}
		return errors.Join(errs...)
	})
	for _, e := range exporters {
		harness.Must(t, e.Scrape(t).Equal(0, "workload_exporter_sink_lost_total", "sink", "otlp"))
		harness.Must(t, e.Stop())
	}
	r.stored(t)
}

func TestARefusalOfDeltasNamesTheCure(t *testing.T) {
	r := startReceiver(t)
	e := startPusher(t, "n1", nil, r.flag)
	e.ScrapeUntil(t, func(s harness.Samples) error {
		return s.Between(1, 1e3, "workload_exporter_sink_lost_total", "sink", "otlp")
	})
	harness.Must(t, e.Stop())
	if _, requests := r.stored(t); requests > 0 || !strings.Contains(e.Log(), temporality+"=cumulative") {
		t.Errorf("%d requests were stored, or the log does not name the variable", requests)
	}
}

func TestVariablesForOtherProgramsDoNotStopTheExporter(t *testing.T) {
	c := startCollector(t)
	unknown := []string{"OTEL_SDK_DISABLED=0", "OTEL_METRICS_EXPORTER=prometheus", "OTEL_EXPORTER_OTLP_PROTOCOL=grpc"}
	e := startPusher(t, "n1", append(unknown, "OTEL_EXPORTER_OTLP_TIMEOUT=0", "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+c.address))
	e.ScrapeUntil(t, func(s harness.Samples) error {
		return s.Between(1, 1e3, "workload_exporter_sink_sent_total", "sink", "otlp")
	})
	for _, variable := range unknown {
		if name, _, _ := strings.Cut(variable, "="); strings.Count(e.Log(), name+" is ignored") != 1 {
			t.Errorf("want one warning about %s", name)
		}
	}
}
