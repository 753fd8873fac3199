// Package golden_test pins all that the built exporter says of one fixed node, which has every runtime's shape.
// After a change that is meant to show, run it with -update and read the difference.
package golden_test

import (
	"errors"
	"flag"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestGolden(t *testing.T) {
	n := newNode(t)
	n.addWorkloads()
	// Each run takes one step, so that every output is of the same snapshot however slow the machine is. The state
	// file carries the first step's readings to the second, which therefore has rates.
	saved := n.firstStep()
	n.advance()
	second := n.step(saved)

	second.ScrapeUntil(t, func(s harness.Samples) error {
		return s.Between(1, 1e9, "workload_exporter_sink_sent_total", "sink", "statsd")
	})
	match(t, "scrape.txt", masked(string(second.Get(t, "/metrics")), scrapeMasks))
	match(t, "openmetrics.txt", masked(string(scrapeAs(t, second.Exporter, "application/openmetrics-text; version=1.0.0")), scrapeMasks))
	state := strings.ReplaceAll(string(second.Get(t, "/state")), n.Path(""), "")
	match(t, "state.json", knownValues.ReplaceAllString(masked(state, stateMasks), "\n  $0"))
	harness.Must(t, second.Stop()) // It makes its one OTLP export as it stops.
	match(t, "statsd.txt", second.statsd())
	match(t, "otlp.txt", masked(second.otlp(), otlpMasks))
}

// knownValues finds where to break the long lines of /state, so that a difference can be read.
var knownValues = regexp.MustCompile(`"(rates|gaps|values|\w+_\w+)":[^n]`)

// A run is an exporter that has taken its only step.
type run struct {
	*harness.Exporter
	stateFile    string
	statsd, otlp func() string
}

// firstStep returns the state that one step leaves.
func (n node) firstStep() []byte {
	first := n.step(nil)
	harness.Must(n.t, first.Stop())
	saved, err := os.ReadFile(first.stateFile)
	harness.Must(n.t, err)
	return saved
}

// step starts an exporter from a saved state. It starts over if the step came before a daemon's answer.
func (n node) step(saved []byte) (r run) {
	t := n.t
	harness.Eventually(t, func() error {
		var statsdAddress, otlpURL string
		statsdAddress, r.statsd = receiveStatsd(t)
		otlpURL, r.otlp = receiveOTLP(t)
		r.stateFile = filepath.Join(t.TempDir(), "state")
		if saved != nil {
			harness.Must(t, os.WriteFile(r.stateFile, saved, 0o600))
		}
		r.Exporter = harness.StartExporter(t, slices.Concat(n.Flags(), n.moreFlags, everyCollector(t), []string{
			"--metrics.step=1h", "--node.hostname=" + n.hostname, "--state.file=" + r.stateFile, "--workload.cgroup=jobs/*",
			"--collector.lifecycle.hold=0s", "--collector.histograms.buckets=0.5,1", "--log.level=error",
			"--metrics.transfers=" + statsdAddress, "--otlp.endpoint=" + otlpURL, "--otlp.workloads",
		})...)
		for _, source := range r.Scrape(t, "exporter").Select("workload_exporter_source_up") {
			if source.Value == 0 && !slices.Contains([]string{"systemd", "kubernetes-api"}, source.Labels["source"]) { // The node has neither.
				return errors.Join(errors.New("a source is not up: "+source.Labels["source"]), r.Stop())
			}
		}
		return nil
	})
	return r
}

// everyCollector takes the flags from the help, so that a new collector cannot be forgotten.
func everyCollector(t *testing.T) (flags []string) {
	help, err := harness.Command(t, "--help").CombinedOutput()
	harness.Must(t, err)
	for _, found := range regexp.MustCompile(`--\[no-\](collector\.\w+)\s`).FindAllSubmatch(help, -1) {
		flags = append(flags, "--"+string(found[1]))
	}
	return flags
}

func scrapeAs(t *testing.T, exporter *harness.Exporter, mediaType string) []byte {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, exporter.URL("/metrics"), nil)
	harness.Must(t, err)
	request.Header.Set("Accept", mediaType)
	reply, err := http.DefaultClient.Do(request)
	harness.Must(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	harness.Must(t, err)
	return body
}

func match(t *testing.T, name, got string) {
	t.Helper()
	golden, actual := filepath.Join("testdata", name), filepath.Join(t.TempDir(), name)
	if *update {
		actual = golden
	}
	harness.Must(t, os.WriteFile(actual, []byte(got), 0o644))
	if _, err := harness.Output("diff", "--text", "-U0", golden, actual); err != nil {
		t.Errorf("%s differs. If that is meant, run this test with -update.\n%.6000s", name, err)
	}
}
