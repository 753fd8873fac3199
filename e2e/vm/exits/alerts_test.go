//go:build guest

package exits

import (
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// This is the suite's first test, so it finds the node as it has booted.
//
//guest:full
func TestNoAlertIsPendingOnAFreshNode(t *testing.T) {
	e := watchAsNobody(t)
	config := strings.Replace(harness.ScrapeConfig(e.Address), "1s", "4s, evaluation_interval: 4s", 1)
	prometheus := harness.StartPrometheus(t, config+"\nrule_files: [/job/alerts.yml]\n")
	prometheus.AwaitQuery(t, "count_over_time("+nextTrigger+"[5m]) >= 5")
	t.Log(prometheus.Query(t, nextTrigger), prometheus.Query(t, timerResult))
	if alerts := prometheus.Query(t, "count_over_time(ALERTS[1h])"); len(alerts) > 0 {
		t.Errorf("these have been pending: %v", alerts)
	}
}
