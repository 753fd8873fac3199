//go:build full

package prometheus_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func TestTheDefaultStepSuitsEveryScrapeInterval(t *testing.T) {
	t.Parallel()
	const firstRight, enough = 4, 7
	node, config := steadyNode(t), "scrape_configs:\n"
	var jobs []string
	// Each list has an exporter of its own.
	for _, intervals := range [][]int{{5}, {10}, {15}, {20}, {30}, {10, 15}, {20, 30}} {
		exporter := harness.StartExporter(t, node.Flags()...)
		for _, seconds := range intervals {
			job := fmt.Sprintf("%ds of %v", seconds, intervals)
			jobs = append(jobs, job)
			config += fmt.Sprintf("- {job_name: %q, scrape_interval: %ds, static_configs: [{targets: [%q]}]}\n", job, seconds, exporter.Address)
		}
	}
	prometheus := harness.StartPrometheus(t, config)

	// Only time makes the slowest jobs' samples.
	time.Sleep((enough - 1) * 30 * time.Second)
	prometheus.AwaitQuery(t, fmt.Sprintf("count(count_over_time(up[1h]) >= %d) == %d", enough, len(jobs)))
	for _, job := range jobs {
		series := fmt.Sprintf(`workload_cpu_seconds_total{job=%q, mode="user"}`, job)
		var reply struct{ Data struct{ Result model.Matrix } }
		harness.Must(t, json.Unmarshal(prometheus.Get(t, "/api/v1/query?query="+url.QueryEscape(series+"[1h]")), &reply))
		samples, worst := reply.Data.Result[0].Values, 0.0
		for i, sample := range samples[firstRight-1:] {
			cores := prometheus.Query(t, fmt.Sprintf("irate(%s[2m] @ %s)", series, sample.Timestamp))[0].Value
			off := math.Abs(cores/0.5 - 1)
			if off > 0.1 {
				t.Errorf("%s: sample %d reads %.2f cores for 0.5", job, firstRight+i, cores)
			}
			worst = max(worst, off)
		}
		t.Logf("%s: %d samples, worst error %.1f%%", job, len(samples), 100*worst)
	}
}
