//go:build guest && full

package runtimes

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// leakOnCue idles until /tmp/leak exists. Then tail, which is pid 1, keeps an endless line that grows by 3 MiB a second.
const leakOnCue = `mkfifo /tmp/line
(until [ -e /tmp/leak ]; do sleep 1; done; while head -c 3145728 /dev/zero; do sleep 1; done) >/tmp/line &
exec tail /tmp/line`

// TestRecordAKilledReplica keeps the exporter's replies from before and after the kernel kills one of two replicas.
// The browser tests play them back; docs/contributing/testing.md has the command that renews their copy.
func TestRecordAKilledReplica(t *testing.T) {
	replica := func(number int, limit string) string {
		return inguest.RunContainer(t, fmt.Sprint("shop-web-", number), "--memory="+limit, "--memory-swap="+limit, "--cpus=0.5",
			"--label=com.docker.compose.project=shop", "--label=com.docker.compose.service=web", inguest.Busybox, "sh", "-c", leakOnCue)
	}
	ids := []string{replica(1, "96m"), replica(2, "64m")}
	exporter := harness.StartExporter(t, "--metrics.step=2s", "--web.history=4m", "--node.hostname=guest")
	record := func(moment string) {
		dir := filepath.Join("/job/out/killed-replica", moment)
		harness.Must(t, os.MkdirAll(dir, 0o755))
		routes := map[string]string{"state": "/state", "incidents": "/incidents", "sparklines": "/history/sparklines"}
		for i, id := range ids {
			routes[fmt.Sprint("history-", i+1)] = "/history?id=" + id
		}
		for name, route := range routes {
			inguest.WriteFile(t, filepath.Join(dir, name+".json"), string(exporter.Get(t, route)))
		}
	}

	harness.Eventually(t, func() error {
		var past struct{ Times []float64 }
		if body, err := exporter.Fetch("/history?id=" + ids[1]); err == nil {
			harness.Must(t, json.Unmarshal(body, &past))
		}
		return harness.Between("points", float64(len(past.Times)), 8, 120)
	})
	record("before")

	inguest.Docker(t, "exec", ids[1], "touch", "/tmp/leak")
	inguest.Docker(t, "wait", ids[1])
	if killed := inguest.Docker(t, "inspect", "--format={{.State.OOMKilled}}", ids[1]); killed != "true" {
		t.Fatalf("by Docker's account OOMKilled is %s", killed)
	}
	exporter.AwaitSeries(t, "workload_last_exit_timestamp_seconds", "appname", "shop")
	exporter.AwaitSeries(t, "workload_state", "containerID", ids[1], "state", "failed")
	record("after")
}
