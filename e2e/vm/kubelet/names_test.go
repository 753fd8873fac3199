//go:build guest

package kubelet

import (
	"errors"
	"runtime"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func TestContainersHaveTheirNamesAndLimits(t *testing.T) {
	t.Parallel()
	server, sidecar := awaitContainer(t, "shop", "web", "server"), awaitContainer(t, "shop", "web", "sidecar")
	namesake, proxy := awaitContainer(t, "staging", "web", "server"), awaitContainer(t, "kube-system", "proxy", "proxy")
	self := inPod.container(t)
	awaitAll(t, func(e exporter, s harness.Samples) error {
		return errors.Join(
			server.hasNames(s, "image", e.image()),
			sidecar.hasNames(s, "image", e.image()),
			namesake.hasNames(s, "image", e.image()),
			proxy.hasNames(s, "image", e.image()),
			self.hasNames(s),
			s.Equal(64<<20, "workload_memory_limit_bytes", server.labels()...),
			s.Equal(0.5, "workload_cpu_limit_cores", server.labels()...),
			s.Equal(48<<20, "workload_memory_limit_bytes", proxy.labels()...),
			s.Equal(float64(runtime.NumCPU()), "workload_cpu_limit_cores", namesake.labels()...),
			s.Equal(1, "workload_info", "containerID", "kubelet.service"))
	})
	harness.Must(t, inPod.endpoint(t).Scrape(t).Between(0, 1, "cpu_host_usage", server.labels("hostname", nodeName)...))
}

func TestInitContainerGivesWayToTheApp(t *testing.T) {
	t.Parallel()
	gate := newGate(t)
	runPod(t, "shop", "db", `
  terminationGracePeriodSeconds: 1
  volumes: [{name: gate, hostPath: {path: `+string(gate)+`}}]
  initContainers:
    - {name: migrate, image: "busybox:1", command: [sh, -c, "read line </gate; exit 0"], volumeMounts: [{name: gate, mountPath: /gate}]}
  containers:
    - {name: db, image: "busybox:1", command: [sleep, "86400"]}`)
	migrate := awaitContainer(t, "shop", "db", "migrate")
	awaitAll(t, func(_ exporter, s harness.Samples) error { return migrate.hasNames(s) })

	gate.open(t)
	db := awaitContainer(t, "shop", "db", "db")
	app := []string{"appname", db.pod.Metadata.Name, "entrypoint", "migrate"}
	awaitAll(t, func(e exporter, s harness.Samples) error {
		return errors.Join(db.hasNames(s), s.Absent("mem_usage", migrate.labels()...),
			s.Equal(1, "workload_exits_total", app...), e.hasExitCode(s, 0, app...))
	})
}

func TestCrashLoopIsOneApp(t *testing.T) {
	t.Parallel()
	const crashes = 2
	gate := newGate(t)
	runPod(t, "shop", "crasher", `
  terminationGracePeriodSeconds: 1
  volumes: [{name: gate, hostPath: {path: `+string(gate)+`}}]
  containers:
    - {name: worker, image: "busybox:1", command: [sh, -c, "read line </gate; exit 3"], volumeMounts: [{name: gate, mountPath: /gate}]}`)
	// Each run lasts until every exporter has seen it, since one without the socket knows only what its steps see.
	for restarts := range crashes {
		run := awaitRestart(t, "shop", "crasher", "worker", restarts)
		awaitAll(t, func(_ exporter, s harness.Samples) error { return run.hasNames(s) })
		gate.open(t)
	}

	last := awaitRestart(t, "shop", "crasher", "worker", crashes)
	app := []string{"appname", last.pod.Metadata.Name, "entrypoint", "worker"}
	awaitAll(t, func(e exporter, s harness.Samples) error {
		_, err := s.Find("mem_usage", app...)
		return errors.Join(err, last.hasNames(s), s.Equal(crashes, "workload_exits_total", app...), e.hasExitCode(s, 3, app...))
	})
}

// hasExitCode wants the code from an exporter that has the socket, and no made-up one from the other.
func (e exporter) hasExitCode(s harness.Samples, code float64, app ...string) error {
	if e.hasSocket {
		return s.Equal(code, "workload_last_exit_code", app...)
	}
	return s.Absent("workload_last_exit_code", app...)
}
