package prometheus_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// A series with a timestamp would linger for five minutes, which is longer than the wait.
func TestRemovedContainerIsGoneFromPrometheus(t *testing.T) {
	t.Parallel()
	id := strings.Repeat("a1", 32)
	node := harness.NewNode(t)
	node.AddCgroup("docker/"+id, 5, 10)
	exporter := node.Serve("--collector.cadvisor", "--collector.histograms")
	prometheus := harness.StartPrometheus(t, harness.ScrapeConfig(exporter.Address))
	series := fmt.Sprintf(`count({containerID=%q}) or count({id="/docker/%[1]s", __name__!="container_last_seen"})`, id)
	prometheus.AwaitQuery(t, "("+series+") > 10")

	harness.Must(t, os.Rename(node.Path(harness.CgroupDir+"docker/"+id), node.Path("removed")))
	prometheus.AwaitQuery(t, "absent("+series+") and on() up == 1 and on() container_last_seen")
}
