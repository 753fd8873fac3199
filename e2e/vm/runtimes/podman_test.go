//go:build guest

package runtimes

import (
	"errors"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

func TestPodmanAsRoot(t *testing.T) {
	t.Parallel()
	const image = inguest.PodmanBusybox
	podman := inguest.RootPodman(t)
	// A count moves from a container's id to its name only within the hold, and an emulated Podman is slow to tell a name.
	exporter := harness.StartExporter(t, "--metrics.step=1s", "--collector.lifecycle.hold=30s")
	id := podman.RunContainer(t, "db", "--network=none", "--label=team=pay",
		"--label=com.docker.compose.project=blog", "--label=com.docker.compose.service=db", image, "sleep", "9999")

	// The socket is off, so the name is the storage's.
	inguest.AwaitNamed(t, exporter, inguest.Named{ID: id, Appname: "db", Orchestrator: "podman"},
		"image", image, "cgroup", "/machine.slice/libpod-"+id+".scope")

	podman.StartSocket(t)
	inguest.AwaitNamed(t, exporter, inguest.Named{ID: id, Appname: "blog", Entrypoint: "db", Orchestrator: "compose"}, "labels", "com.docker.compose.project=blog,com.docker.compose.service=db")

	inguest.Sh(t, "! podman run --rm --name=brief --network=none "+image+" sh -c 'exit 7'")
	exporter.ScrapeUntil(t, func(s harness.Samples) error {
		return errors.Join(
			s.Equal(7, "workload_last_exit_code", "appname", "brief", "orchestrator", "podman"),
			s.Equal(1, "workload_exits_total", "appname", "brief", "orchestrator", "podman"))
	})
}
