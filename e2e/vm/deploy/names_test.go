//go:build guest

package deploy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

const (
	grantDocker = "sudo " + grantNames + " docker"
	grantAll    = "sudo " + grantNames + " all"
)

// A container has a health check that passes.
type container struct{ id, name, orchestrator string }

// containers are one of each kind that people run on a single machine.
type containers struct {
	docker container
	podman []container
}

func startContainers(t *testing.T) containers {
	t.Helper()
	// A check costs the emulator seconds, so there are few. Podman makes the first at once.
	checked := []string{"--health-cmd=true", "--health-interval=2m", "--health-timeout=1m"}
	sleep := []string{inguest.PodmanBusybox, "sleep", "9999"}
	offline := []string{"--network=none"}
	root, user := inguest.RootPodman(t), inguest.RootlessPodman(t)
	root.Undo(t, "podman", "pod", "rm", "--force", "--time=0", "blog")
	root.Run(t, "pod", "create", "--network=none", "blog")
	return containers{
		docker: container{inguest.RunContainer(t, "shop", "--network=none", "--health-cmd=true", "--health-interval=20s",
			inguest.Busybox, "sleep", "9999"), "shop", "docker"},
		podman: []container{
			{root.RunContainer(t, "rootful", slices.Concat(checked, offline, sleep)...), "rootful", "podman"},
			{root.RunContainer(t, "in-pod", slices.Concat(checked, []string{"--pod=blog"}, sleep)...), "in-pod", "podman"},
			{user.RunContainer(t, "rootless", slices.Concat(checked, offline, sleep)...), "rootless", "podman"},
			{user.StartQuadlet(t, "wiki", "HealthCmd=true", "HealthInterval=2m", "HealthTimeout=1m"), "systemd-wiki", "podman"},
		},
	}
}

// appear returns an error unless each container is measured, under its name or else under its id.
func appear(s harness.Samples, named bool, all ...container) error {
	var err error
	for _, c := range all {
		appname := c.id[:12]
		if named {
			appname = c.name
		}
		if missing := s.Between(1, 1<<32, "mem_usage", "containerID", c.id, "appname", appname, "orchestrator", c.orchestrator); missing != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w; there is %v", c.name, missing, s.Select("workload_info", "containerID", c.id)))
		}
	}
	return err
}

func areHealthy(s harness.Samples, all ...container) error {
	var err error
	for _, c := range all {
		err = errors.Join(err, s.Equal(1, "workload_health_status", "containerID", c.id, "status", "healthy"))
	}
	return err
}

func (c containers) noneIsNamed(s harness.Samples) error {
	return errors.Join(appear(s, false, c.docker), appear(s, false, c.podman...), s.Absent("workload_health_status"))
}

func (c containers) onlyDockersIsNamed(s harness.Samples) error {
	return errors.Join(appear(s, true, c.docker), areHealthy(s, c.docker), appear(s, false, c.podman...))
}

func (c containers) allAreNamed(s harness.Samples) error {
	return errors.Join(appear(s, true, c.docker), areHealthy(s, c.docker), appear(s, true, c.podman...))
}

func TestNamesOfEveryDeployment(t *testing.T) {
	inguest.SkipOnDebian12(t, "Compose or Quadlet")
	running := startContainers(t)
	t.Run("Compose", func(t *testing.T) { testCompose(t, running) })
	t.Run("package", func(t *testing.T) { testPackage(t, running) })
}

// testCompose starts only the exporter's service, since the guest cannot pull Prometheus or Grafana.
func testCompose(t *testing.T, running containers) {
	const compose = "cd /job/deploy && DOCKER_GID=$(stat -c %g /run/docker.sock) docker compose --file=compose.yaml "
	inguest.ImportExporterImage(t, "workload_exporter")
	inguest.Undo(t, "sh", "-c", compose+"down")

	inguest.Sh(t, compose+"up --detach workload-exporter")
	await(t, running.noneIsNamed)
	harness.Must(t, exporter.Scrape(t).Between(1, 1<<32, "mem_usage", "containerID", running.docker.id, "hostname", "guest-example-com"))

	// After each answer of an emulated Docker, the default budget would pause for many minutes.
	inguest.Sh(t, `cd /job/deploy && sed -i 's|# \(- /run/dbus:\)|\1|; s|--collector.disk|&, &.budget=100%|' compose.yaml`)
	inguest.Sh(t, compose+"--file=compose.docker-names.yaml up --detach workload-exporter")
	await(t, func(s harness.Samples) error {
		return errors.Join(running.onlyDockersIsNamed(s), hasSystemBus(s),
			s.Between(0, 1<<20, "workload_disk_bytes", "containerID", running.docker.id, "type", "layer"),
			s.Between(1<<30, 1<<34, "workload_storage_size_bytes", "orchestrator", "docker"),
			s.Equal(1, "workload_info", "appname", "workload-exporter", "entrypoint", "workload-exporter", "orchestrator", "compose"))
	})
}

func testPackage(t *testing.T, running containers) {
	expectText(t, "dpkg's output", installPackage(t), grantDocker, grantAll)
	expectText(t, "the output of the rpm's script", inguest.Sh(t, "sh /job/deploy/packaging/rpm/post 1"), grantDocker, grantAll)
	await(t, running.noneIsNamed)
	expectText(t, "the log", inguest.Sh(t, "journalctl --no-pager -o cat -u "+unit), grantDocker, grantAll)
	// Root can read what the service cannot, and is told so.
	inguest.ExpectCheck(t, checkAsService[:2], 0, "sudo workload_exporter check --service\n")
	inguest.ExpectCheck(t, checkAsService, 0, "Gap in names from docker", grantDocker, "Gap in names from podman", grantAll)

	inguest.WriteFile(t, settings, `ARGS="--metrics.step=3s"`)
	harness.Run(t, grantNames, "docker")
	await(t, running.onlyDockersIsNamed)
	expectNoText(t, "the report", inguest.ExpectCheck(t, checkAsService, 0, "Gap in names from podman"),
		"names from docker", "names from containerd", "check --service")

	harness.Run(t, grantNames, "all")
	await(t, running.allAreNamed)
	expectNoText(t, "the report", inguest.ExpectCheck(t, checkAsService, 0, "with uid 0,"), "Gap in names")
	expectNoText(t, "the advice", harness.Run(t, grantNames, "advise"), "sudo")

	harness.Run(t, grantNames, "none")
	await(t, running.noneIsNamed)

	harness.Run(t, "systemctl", "stop", unit)
	inguest.ExpectCheck(t, checkAsService, 1, unit+" is not running")
	inguest.ExpectCheck(t, append([]string{"runuser", "--user=nobody", "--"}, checkAsService...), 1, "with sudo")
}

func expectText(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func expectNoText(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s has %q:\n%s", what, part, text)
		}
	}
}
