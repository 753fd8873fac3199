//go:build guest

// Package runtimes checks the names that Docker, containerd and Podman give to workloads.
package runtimes

import (
	"errors"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

const sourceUp = "workload_exporter_source_up"

func startExporter(t *testing.T, args ...string) *harness.Exporter {
	t.Helper()
	return harness.StartExporter(t, append(args, "--metrics.step=1s", "--collector.lifecycle.hold=1s")...)
}

// awaitSteps returns a scrape from at least n steps later.
func awaitSteps(t *testing.T, exporter *harness.Exporter, n int) harness.Samples {
	t.Helper()
	samples := exporter.Scrape(t, "exporter")
	for range n {
		last := samples.Value(t, harness.LastStep)
		samples = exporter.ScrapeUntil(t, func(s harness.Samples) error { return s.Between(last+0.001, 1e12, harness.LastStep) }, "exporter")
	}
	return exporter.Scrape(t)
}

func TestDockerNamesAndNetworks(t *testing.T) {
	t.Parallel()
	inguest.StartDocker(t)
	exporter := startExporter(t, "--workload.sources=docker,compose")
	web := inguest.RunContainer(t, "shop-web-1", "--label=com.docker.compose.project=shop", "--label=com.docker.compose.service=web",
		"--label=team=pay", "--label=traefik.auth=secret", inguest.Busybox, "sleep", "9999")
	sidecar := inguest.RunContainer(t, "sidecar", "--network=container:"+web, inguest.Busybox, "sleep", "9999")
	onHost := inguest.RunContainer(t, "on-host", "--network=host", "--health-cmd=true", "--health-interval=3s",
		inguest.Busybox, "sleep", "9999")

	inguest.AwaitNamed(t, exporter, inguest.Named{ID: web, Appname: "shop", Entrypoint: "web", Orchestrator: "compose"},
		"name", "shop-web-1", "image", inguest.Busybox, "labels", "com.docker.compose.project=shop,com.docker.compose.service=web", "network", "own", "cgroup", "/system.slice/docker-"+web+".scope")
	inguest.AwaitNamed(t, exporter, inguest.Named{ID: sidecar, Appname: "sidecar", Orchestrator: "docker"}, "network", web)
	inguest.AwaitNamed(t, exporter, inguest.Named{ID: onHost, Appname: "on-host", Orchestrator: "docker"}, "network", "host")
	exporter.ScrapeUntil(t, func(s harness.Samples) error {
		return errors.Join(
			s.Between(0, 1e6, "bytes_send", "containerID", web, "nic", "eth0"),
			s.Absent("bytes_send", "containerID", sidecar),
			s.Absent("bytes_send", "containerID", onHost),
			s.Equal(1, "workload_health_status", "containerID", onHost, "status", "healthy"),
			s.Absent("workload_info", "orchestrator", "systemd"))
	})

	inguest.Docker(t, "rename", "sidecar", "proxy")
	// One step may be under way, and the rename has the two that follow.
	harness.Must(t, awaitSteps(t, exporter, 3).Equal(1, "workload_info", "containerID", sidecar, "appname", "proxy"))
}

// TestDockerRestartsWithTheOtherDriver stops the Docker that all tests share, so it must not be parallel.
//
//guest:full
func TestDockerRestartsWithTheOtherDriver(t *testing.T) {
	inguest.StartDocker(t)
	exporter := startExporter(t)
	harness.Must(t, exporter.Scrape(t).Equal(1, sourceUp, "source", "docker"))

	inguest.Undo(t, "sh", "-c", "rm /etc/docker/daemon.json; systemctl stop docker docker.socket; systemctl reset-failed docker")
	harness.Run(t, "systemctl", "stop", "docker")
	samples := awaitSteps(t, exporter, 4)
	harness.Must(t, samples.Equal(0, sourceUp, "source", "docker"))
	harness.Must(t, samples.Between(1, 1<<32, "mem_usage", "containerID", "containerd.service"))
	if state, _ := harness.Output("systemctl", "is-active", "docker.service", "docker.socket"); state != "inactive\nactive" {
		t.Fatalf("docker.service and its socket are %q: the exporter must not wake a stopped Docker", state)
	}

	inguest.WriteFile(t, "/etc/docker/daemon.json", `{"exec-opts": ["native.cgroupdriver=cgroupfs"]}`)
	id := inguest.RunContainer(t, "plain", "--network=none", inguest.Busybox, "sleep", "9999")
	samples = inguest.AwaitNamed(t, exporter, inguest.Named{ID: id, Appname: "plain", Orchestrator: "docker"}, "cgroup", "/docker/"+id)
	harness.Must(t, samples.Equal(1, sourceUp, "source", "docker"))
	if n := strings.Count(exporter.Log(), `go on" source=docker`); n != 1 {
		t.Errorf("the outage is logged %d times, want once", n)
	}
}

// TestDockerIsNotCalledWhileItShutsDown also stops the shared Docker.
//
//guest:full
func TestDockerIsNotCalledWhileItShutsDown(t *testing.T) {
	inguest.StartDocker(t)
	exporter := startExporter(t)
	id := inguest.RunContainer(t, "lingering", "--network=none", "--stop-timeout=200", inguest.Busybox, "sleep", "9999")
	pid := inguest.Docker(t, "inspect", "--format={{.State.Pid}}", id)
	exporter.ScrapeUntil(t, func(s harness.Samples) error {
		return errors.Join(s.Equal(1, sourceUp, "source", "systemd"), s.Equal(1, "workload_info", "containerID", id, "appname", "lingering"))
	})

	inguest.Undo(t, "sh", "-c", "systemctl reset-failed docker; systemctl restart docker")
	harness.Run(t, "systemctl", "stop", "--no-block", "docker.service")
	awaitSteps(t, exporter, 2)
	// The exporter would like to ask for this one's name.
	stranger := strings.Repeat("5", 64)
	inguest.Sh(t, "systemd-run --scope --unit=docker-"+stranger+" sleep 9999 >/dev/null 2>&1 &")
	exporter.ScrapeUntil(t, func(s harness.Samples) error { return s.Equal(1, "workload_info", "containerID", stranger) })
	awaitSteps(t, exporter, 2)
	inguest.Sh(t, "systemctl stop docker-"+stranger+".scope; kill -KILL "+pid+"; systemctl stop docker.service")
	if state, _ := harness.Output("systemctl", "is-active", "docker.service", "docker.socket"); state != "inactive\nactive" {
		t.Errorf("docker.service and its socket are %q after the shutdown", state)
	}
}

//guest:full
func TestExporterInAContainer(t *testing.T) {
	t.Parallel()
	inguest.ImportExporterImage(t, "packed-exporter")
	inguest.CheckImage(t, "packed-exporter")
}
