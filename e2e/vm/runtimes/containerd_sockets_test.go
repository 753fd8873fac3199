//go:build guest

package runtimes

import (
	"errors"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// It does not run in parallel, since the other tests' exporters would find its daemon, and miss it later.
//
//guest:full
func TestSecondContainerdWithALargeRecord(t *testing.T) {
	const socket = "/run/k3s/containerd/containerd.sock"
	const ctr = "ctr --address " + socket + " "
	harness.Run(t, "systemctl", "start", "containerd")
	rootfs := inguest.UnpackBusybox(t, "/srv/k3s")
	early := startExporter(t, "--workload.sources=containerd")

	inguest.Undo(t, "rm", "-rf", "/run/k3s")
	inguest.RunService(t, "k3s", "--service-type=notify", "containerd", "--address="+socket, "--root=/run/k3s/root", "--state=/run/k3s/containerd")
	inguest.Undo(t, "sh", "-c", ctr+"task delete --force small")
	inguest.WriteFile(t, "/run/k3s/env", strings.Repeat("A="+strings.Repeat("x", 45_000)+"\n", 100))
	inguest.Sh(t, `awk '{ print "V" NR $0 }' /run/k3s/env >/run/k3s/large.env
		`+ctr+`container create --env-file /run/k3s/large.env --rootfs `+rootfs+` large /bin/true
		test "$(`+ctr+`container info large | wc -c)" -gt 4500000
		`+ctr+`run --detach --null-io --rootfs `+rootfs+` small /bin/sleep 9999`)

	for _, exporter := range []*harness.Exporter{early, startExporter(t, "--workload.sources=containerd")} {
		samples := inguest.AwaitNamed(t, exporter, inguest.Named{ID: "small", Appname: "small", Orchestrator: "containerd"})
		harness.Must(t, errors.Join(
			samples.Equal(1, sourceUp, "source", "containerd"),
			samples.Equal(0, "workload_exporter_refusals_total", "limit", "daemon_reply_size")))
	}
}
