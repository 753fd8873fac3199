package prometheus_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

const (
	nodeCPU = "workload_node_cpu_usage_cores"
	traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
)

// scrapeAs starts a Prometheus that scrapes the demo through a proxy, and checks which format passed.
// If accept is not empty, the proxy asks for that instead.
func scrapeAs(t *testing.T, wantType, accept string, flags ...string) (*harness.Exporter, *harness.Prometheus) {
	t.Helper()
	exporter := startDemo(t, "--collector.histograms", "--collector.cadvisor")
	var passed atomic.Pointer[string]
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: exporter.Address})
			if accept != "" {
				r.Out.Header.Set("Accept", accept)
			}
		},
		ModifyResponse: func(reply *http.Response) error {
			passed.Store(new(reply.Header.Get("Content-Encoding") + " " + reply.Header.Get("Content-Type")))
			return nil
		},
	})
	t.Cleanup(proxy.Close)
	prometheus := harness.StartPrometheus(t, harness.ScrapeConfig(proxy.Listener.Addr().String()), flags...)
	expectWorkloads(t, prometheus)
	if got := *passed.Load(); !strings.HasPrefix(got, "gzip "+wantType) {
		t.Fatalf("Prometheus got %s, want gzip %s", got, wantType)
	}
	// These stand at both ends of a scrape, and do not change.
	own := exporter.Scrape(t)
	for _, name := range []string{"workload_node_memory_bytes", "machine_cpu_cores", "process_start_time_seconds"} {
		harness.Must(t, prometheus.Query(t, name).Equal(own.Value(t, name), name))
	}
	return exporter, prometheus
}

// awaitExemplar waits until Prometheus has an exemplar for the query whose label has a wanted value.
func awaitExemplar(t *testing.T, prometheus *harness.Prometheus, query, label string, wanted func(string) bool) {
	t.Helper()
	harness.Eventually(t, func() error {
		var reply struct {
			Data []struct {
				Exemplars []struct{ Labels map[string]string }
			}
		}
		harness.Must(t, json.Unmarshal(prometheus.Get(t, "/api/v1/query_exemplars?query="+url.QueryEscape(query)), &reply))
		for _, series := range reply.Data {
			for _, exemplar := range series.Exemplars {
				if wanted(exemplar.Labels[label]) {
					return nil
				}
			}
		}
		return fmt.Errorf("%s has no exemplar with the right %s among %v", query, label, reply.Data)
	})
}

func TestText(t *testing.T) {
	t.Parallel()
	_, prometheus := scrapeAs(t, "text/plain; version=0.0.4", "text/plain")
	prometheus.AwaitQuery(t, "histogram_quantile(0.9, "+nodeCPU+"_bucket) > 0")
}

func TestOpenMetricsWithExemplars(t *testing.T) {
	t.Parallel()
	exporter, prometheus := scrapeAs(t, "application/openmetrics-text; version=1.0.0", "", "--enable-feature=exemplar-storage")
	awaitExemplar(t, prometheus, nodeCPU+"_bucket", "containerID", func(id string) bool {
		return len(prometheus.Query(t, fmt.Sprintf("workload_info{containerID=%q}", id))) == 1
	})
	expectStatus(t, http.StatusOK, nil, exporter.URL("/-/healthy"), "Traceparent: 00-"+traceID+"-00f067aa0ba902b7-01")
	awaitExemplar(t, prometheus, "workload_exporter_http_requests_total", "trace_id", func(id string) bool { return id == traceID })
}

func TestOpenMetricsPassesAStrictParser(t *testing.T) {
	t.Parallel()
	exporter := startDemo(t, "--collector.histograms", "--collector.cadvisor")
	exporter.AwaitSeries(t, "cpu_host_usage", "appname", "shop", "entrypoint", "db")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, exporter.URL("/metrics"), nil)
	harness.Must(t, err)
	request.Header.Set("Accept", expfmt.OpenMetricsType)
	reply, err := http.DefaultClient.Do(request)
	harness.Must(t, err)
	defer reply.Body.Close()
	scrape, err := io.ReadAll(reply.Body)
	harness.Must(t, err)

	// The parser takes milliseconds a line, so one workload stands for all.
	var kept strings.Builder
	for line := range strings.Lines(string(scrape)) {
		sample, _, _ := strings.Cut(line, " # ")
		ofWorkload := strings.Contains(sample, `appname="`) || strings.Contains(sample, `image="`)
		if !ofWorkload || strings.Contains(sample, `entrypoint="db"`) || strings.Contains(sample, `name="shop-db-1"`) {
			kept.WriteString(line)
		}
	}
	decoder := expfmt.NewDecoder(strings.NewReader(kept.String()), expfmt.Format(reply.Header.Get("Content-Type")))
	for families := 0; ; families++ {
		if err := decoder.Decode(&dto.MetricFamily{}); err != nil {
			if !errors.Is(err, io.EOF) || families < 100 {
				t.Fatalf("after %d families: %v", families, err)
			}
			return
		}
	}
}

func TestProtobufWithNativeHistograms(t *testing.T) {
	t.Parallel()
	_, prometheus := scrapeAs(t, "application/vnd.google.protobuf", "", "--enable-feature=native-histograms")
	// Without _bucket in the name, only a native histogram gives a quantile. The largest observation is in the
	// last bucket, which is less than twice as wide at any schema that is used.
	const memory = "workload_node_memory_working_set_bytes"
	ratio := prometheus.AwaitQuery(t, "histogram_quantile(1, "+memory+") / on(instance) "+memory+`_stats{stat="max"}`)
	harness.Must(t, harness.Between("the top quantile over the largest working set", ratio[0].Value, 1, 2))
	median := prometheus.AwaitQuery(t, "histogram_quantile(0.5, "+nodeCPU+")")
	harness.Must(t, harness.Between("the median of cores", median[0].Value, 0.001, 4))
}

func TestPromtoolFindsNothingThatIsOurs(t *testing.T) {
	t.Parallel()
	exporter := startDemo(t, "--collector.histograms", "--collector.cadvisor", "--metrics.transfers="+harness.FreeAddress(t))
	exporter.ScrapeUntil(t, func(s harness.Samples) error {
		if len(s.Select("io_serviced_read_per_second")) == 0 {
			return errors.New("no rates yet")
		}
		return nil
	})
	inherited := exporter.Scrape(t, "eru", "cadvisor")

	promtool := exec.Command("promtool", "check", "metrics")
	promtool.Stdin = bytes.NewReader(bytes.ReplaceAll(exporter.Get(t, "/metrics"), []byte(`containerID="`), []byte(`container_id="`)))
	findings, err := promtool.CombinedOutput()
	const lintProblems = 3
	if err != nil && promtool.ProcessState.ExitCode() != lintProblems {
		t.Fatalf("%v\n%s", err, findings)
	}
	for finding := range strings.Lines(string(findings)) {
		if name, _, _ := strings.Cut(finding, " "); len(inherited.Select(name)) == 0 {
			t.Error(finding)
		}
	}
}
