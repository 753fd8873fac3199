//go:build guest

package exits

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

const (
	// Scripts for busybox's shell.
	idle     = "exec busybox sleep 9999"
	obedient = "trap 'exit 0' TERM; busybox sleep 9999 & wait"
	stubborn = "trap '' TERM; " + idle
	hog      = "exec busybox tail /dev/zero"

	smallLimit = 32 << 20
)

// A job is a workload that any runtime can run. Its name is its app's.
type job struct {
	name, script string
	memoryLimit  int
	slice        string
	// properties are for a unit.
	properties []string
}

// option returns an option if it has a value.
func option[T comparable](name string, value T) []string {
	var zero T
	if value == zero {
		return nil
	}
	return []string{fmt.Sprint(name, "=", value)}
}

type runtime struct {
	name string
	// setUp may be nil.
	setUp func(*testing.T)
	start func(*testing.T, job)
	// stop sends SIGTERM, and SIGKILL if that is ignored.
	stop func(t *testing.T, name string)
}

var runtimes = []runtime{systemd, docker, podman, containerd}

// setUp starts some runtimes, and returns their names.
func setUp(t *testing.T, some ...runtime) (names []string) {
	for _, r := range some {
		names = append(names, r.name)
		if r.setUp != nil {
			r.setUp(t)
		}
	}
	return names
}

var systemd = runtime{
	name: "systemd",
	start: func(t *testing.T, j job) {
		t.Helper()
		args := slices.Concat([]string{"--quiet", "--unit=" + j.name}, option("--slice", j.slice), option("--property=MemoryMax", j.memoryLimit))
		for _, property := range j.properties {
			args = append(args, "--property="+property)
		}
		// systemd would expand a single $.
		harness.Run(t, "systemd-run", append(args, "busybox", "sh", "-c", strings.ReplaceAll(j.script, "$", "$$"))...)
	},
	stop: func(t *testing.T, name string) { harness.Run(t, "systemctl", "stop", name) },
}

var (
	docker = engine("docker", inguest.Busybox, func(t *testing.T) { inguest.StartDocker(t) })
	podman = engine("podman", inguest.PodmanBusybox, func(t *testing.T) { inguest.RootPodman(t).StartSocket(t) })
)

// engine returns a runtime that has Docker's command line.
func engine(command, image string, setUp func(*testing.T)) runtime {
	return runtime{
		name: command, setUp: setUp,
		start: func(t *testing.T, j job) {
			t.Helper()
			grace := "--stop-timeout=200" // However starved, a job that obeys must not be killed.
			if j.script == stubborn {
				grace = "--stop-timeout=1"
			}
			harness.Run(t, command, slices.Concat([]string{"run", "--detach", "--network=none", grace, "--name=" + j.name},
				option("--cgroup-parent", j.slice), option("--memory", j.memoryLimit), []string{image, "sh", "-c", j.script})...)
		},
		stop: func(t *testing.T, name string) { harness.Run(t, command, "stop", name) },
	}
}

const taskRoot = "/srv/exits"

var containerd = runtime{
	name: "containerd",
	setUp: func(t *testing.T) {
		harness.Run(t, "systemctl", "start", "containerd")
		inguest.UnpackBusybox(t, taskRoot)
	},
	start: func(t *testing.T, j job) {
		t.Helper()
		harness.Run(t, "ctr", slices.Concat([]string{"run", "--detach", "--null-io", "--env=PATH=/bin", "--cgroup=/" + cmp.Or(j.slice, "default") + "/" + j.name},
			option("--memory-limit", j.memoryLimit), []string{"--rootfs", taskRoot, j.name, "/bin/sh", "-c", j.script})...)
	},
	stop: func(t *testing.T, name string) { harness.Run(t, "ctr", "task", "kill", "--signal=KILL", name) },
}

// startSlice makes NAME.slice, with systemd's properties.
func startSlice(t *testing.T, name string, properties ...string) string {
	t.Helper()
	slice := name + ".slice"
	setProperties(t, slice, properties...)
	harness.Run(t, "systemctl", "start", slice)
	return slice
}

func setProperties(t *testing.T, unit string, properties ...string) {
	t.Helper()
	harness.Run(t, "systemctl", append([]string{"set-property", "--runtime", unit}, properties...)...)
}

// awaitKills waits until the kernel's count has risen by that many.
func awaitKills(t *testing.T, before, kills float64) {
	t.Helper()
	harness.Eventually(t, func() error { return harness.Between("the kernel's kills", kernelKills(t)-before, kills, math.Inf(1)) })
}
