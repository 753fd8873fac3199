//go:build guest && full

package runtimes

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// leakOnCue idles until /tmp/leak exists. Then tail, which is pid 1, keeps an endless line that grows by 3 MiB a second.
const leakOnCue = `mkfifo /tmp/line
(until [ -e /tmp/leak ]; do sleep 1; done; while head -c 3145728 /dev/zero; do sleep 1; done) >/tmp/line &
exec tail /tmp/line`

// TestRecordANodeInTrouble keeps the exporter's replies after the kernel has killed two replicas in a row and a service has
// failed, while a slice is throttled. The browser tests play them back; the manual on testing says how to renew their copy.
func TestRecordANodeInTrouble(t *testing.T) {
	replica := func(number int, limit string) string {
		return inguest.RunContainer(t, fmt.Sprint("shop-web-", number), "--memory="+limit, "--memory-swap="+limit, "--cpus=0.5",
			"--label=com.docker.compose.project=shop", "--label=com.docker.compose.service=web", inguest.Busybox, "sh", "-c", leakOnCue)
	}
	replicas := []string{replica(1, "96m"), replica(2, "64m")}
	worker := inguest.RunService(t, "orders", "--slice=queue.slice", "sh", "-c", "while :; do :; done")
	inguest.Sh(t, "systemctl set-property --runtime queue.slice CPUQuota=10%")
	// RunService would have systemd forget it once it has failed.
	const failing = "mailer.service"
	inguest.Undo(t, "systemctl", "reset-failed", failing)
	harness.Run(t, "systemd-run", "--unit="+failing, "sh", "-c", "until [ -e /run/fail ]; do sleep 1; done; exit 3")
	exporter := harness.StartExporter(t, "--metrics.step=2s", "--web.history=4m", "--node.hostname=guest")

	harness.Eventually(t, func() error {
		var past struct{ Times []float64 }
		if body, err := exporter.Fetch("/history?id=" + replicas[1]); err == nil {
			harness.Must(t, json.Unmarshal(body, &past))
		}
		return harness.Between("points", float64(len(past.Times)), 5, 120)
	})
	inguest.WriteFile(t, "/run/fail", "")
	inguest.Undo(t, "rm", "/run/fail")
	for _, id := range replicas {
		inguest.Docker(t, "exec", id, "touch", "/tmp/leak")
	}
	for _, id := range replicas {
		inguest.Docker(t, "wait", id)
		if killed := inguest.Docker(t, "inspect", "--format={{.State.OOMKilled}}", id); killed != "true" {
			t.Fatalf("by Docker's account OOMKilled is %s", killed)
		}
	}
	for _, id := range append(replicas, failing) {
		exporter.AwaitSeries(t, "workload_state", "containerID", id, "state", "failed")
	}
	harness.Eventually(t, func() error {
		var log struct{ Incidents []struct{} }
		harness.Must(t, json.Unmarshal(exporter.Get(t, "/incidents"), &log))
		return harness.Between("incidents", float64(len(log.Incidents)), 3, 10)
	})

	routes := []string{"/state", "/incidents", "/history/sparklines", "/processes?id=" + worker}
	for _, id := range append(replicas, failing, worker) {
		routes = append(routes, "/history?id="+id)
	}
	for _, app := range []string{"shop", "mailer", "orders"} {
		routes = append(routes, "/runs?appname="+app)
	}
	replies := map[string]json.RawMessage{}
	for _, route := range routes {
		replies[route] = exporter.Get(t, route)
	}
	recording, err := json.Marshal(replies)
	harness.Must(t, err)
	harness.Must(t, os.MkdirAll("/job/out", 0o755))
	inguest.WriteFile(t, "/job/out/node-in-trouble.json", string(recording)+"\n")
}
