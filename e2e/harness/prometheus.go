package harness

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
)

// Prometheus is a running Prometheus server. It takes about five seconds to begin scraping.
type Prometheus struct {
	*Process
	Endpoint
}

// ScrapeConfig returns a Prometheus configuration with one job, which scrapes the address every second.
// Each setting is a line of that job, such as "scheme: https".
func ScrapeConfig(address string, settings ...string) string {
	return fmt.Sprintf(`global: {scrape_interval: 1s}
scrape_configs:
- job_name: workload_exporter
  static_configs: [{targets: [%q]}]
  %s
`, address, strings.Join(settings, "\n  "))
}

// StartPrometheus starts the prometheus on the PATH with the given configuration, and waits until it is ready.
func StartPrometheus(tb testing.TB, config string, flags ...string) *Prometheus {
	tb.Helper()
	dir, address := tb.TempDir(), FreeAddress(tb)
	configFile := filepath.Join(dir, "prometheus.yml")
	Must(tb, os.WriteFile(configFile, []byte(config), 0o600))
	cmd := exec.Command("prometheus", append([]string{
		"--config.file=" + configFile,
		"--storage.tsdb.path=" + filepath.Join(dir, "data"),
		"--web.listen-address=" + address,
	}, flags...)...)
	p := &Prometheus{Process: Start(tb, cmd), Endpoint: Endpoint{Address: address}}
	p.Await(tb, func() error {
		_, err := p.Fetch("/-/ready")
		return err
	})
	return p
}

// Query returns the result of an instant query that gives a vector.
func (p *Prometheus) Query(tb testing.TB, query string) Samples {
	tb.Helper()
	var reply struct {
		Data struct {
			Result model.Vector `json:"result"`
		} `json:"data"`
	}
	Must(tb, json.Unmarshal(p.Get(tb, "/api/v1/query?query="+url.QueryEscape(query)), &reply))
	return fromVector(reply.Data.Result)
}

// AwaitQuery repeats a query until its result is not empty.
func (p *Prometheus) AwaitQuery(tb testing.TB, query string) Samples {
	tb.Helper()
	var samples Samples
	p.Await(tb, func() error {
		tb.Helper()
		samples = p.Query(tb, query)
		if len(samples) == 0 {
			return fmt.Errorf("%s gives nothing", query)
		}
		return nil
	})
	return samples
}
