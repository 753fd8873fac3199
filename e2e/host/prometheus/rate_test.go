package prometheus_test

import (
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// steadyNode returns a node whose one unit uses half a core.
func steadyNode(t *testing.T) harness.Node {
	t.Helper()
	node := harness.NewNode(t)
	node.AddUnit("steady", 1, 1)
	stat, err := os.Create(node.Path(harness.CgroupDir + "system.slice/steady.service/cpu.stat"))
	harness.Must(t, err)

	start := time.Now()
	var load sync.WaitGroup
	load.Go(func() {
		defer stat.Close()
		for ; t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			// The number keeps its width, so one write replaces the whole file.
			used := 1e9 + time.Since(start).Microseconds()/2
			if _, err := stat.WriteAt(fmt.Appendf(nil, "usage_usec %d\nuser_usec %[1]d\nsystem_usec 0\n", used), 0); err != nil {
				t.Error(err)
				return
			}
		}
	})
	t.Cleanup(load.Wait)
	return node
}

func TestRateIsFlatWhenTheStepDividesTheScrapeInterval(t *testing.T) {
	t.Parallel()
	exporter := steadyNode(t).Serve()
	prometheus := harness.StartPrometheus(t, fmt.Sprintf(`scrape_configs:
- {job_name: divides, scrape_interval: 2s, static_configs: [{targets: [%[1]q]}]}
- {job_name: ripples, scrape_interval: 1500ms, static_configs: [{targets: [%[1]q]}]}
`, exporter.Address))

	// worstError is the largest error of rate() over four scrapes, during the last four scrapes and more.
	worstError := func(job, fourScrapes string) string {
		return fmt.Sprintf(`max_over_time(abs(rate(workload_cpu_seconds_total{job=%q, mode="user"}[%s]) / 0.5 - 1)[8s:250ms])`, job, fourScrapes)
	}
	// The first windows are incomplete, and a starved machine makes the load itself uneven, so this waits for a good stretch.
	flat := prometheus.AwaitQuery(t, worstError("divides", "8s")+" < 0.02")
	// The same measure must show the ripple of a step that does not divide the interval.
	rippling := prometheus.AwaitQuery(t, worstError("ripples", "6s")+" > 0.05")
	t.Logf("worst error %.2f%%, against %.1f%% where the step does not divide the interval", 100*flat[0].Value, 100*rippling[0].Value)
}
