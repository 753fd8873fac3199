//go:build guest

// Package node checks that the node adds up, and that headroom and shared limits are the kernel's. No two of its tests
// are parallel.
package node

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

const (
	mib  = 1 << 20
	burn = "while :; do :; done"
)

func startExporter(t *testing.T, args ...string) *harness.Exporter {
	t.Helper()
	return harness.StartExporter(t, append(args, "--collector.lifecycle.hold=0s")...)
}

// nextStep returns a scrape, as soon as there is one of a step that ended after the call.
func nextStep(t *testing.T, e *harness.Exporter) harness.Samples {
	t.Helper()
	now := float64(time.Now().UnixMilli()) / 1e3
	e.ScrapeUntil(t, func(s harness.Samples) error { return s.Between(now, 1e12, harness.LastStep) }, "exporter")
	return e.Scrape(t)
}

func number(t *testing.T, script string) float64 {
	t.Helper()
	n, err := strconv.ParseFloat(inguest.Sh(t, script), 64)
	harness.Must(t, err)
	return n
}

// A cpuReading has the CPU seconds that the exporter has counted, and those that the kernel has, each with its time.
type cpuReading struct {
	harness.Samples
	ours, oursAt, kernels, idle, kernelsAt float64
}

func readCPU(t *testing.T, e *harness.Exporter) cpuReading {
	t.Helper()
	r := cpuReading{Samples: nextStep(t, e)}
	r.ours = r.Select("workload_app_cpu_seconds_total").Sum() + r.Select("workload_rest_cpu_seconds_total").Sum()
	r.oursAt, r.kernelsAt = r.Value(t, harness.LastStep), float64(time.Now().UnixMilli())/1e3
	var user, nice, system, idle, iowait, irq, softirq float64
	_, err := fmt.Sscanf(inguest.ReadFile(t, "/proc/stat"), "cpu %f %f %f %f %f %f %f", &user, &nice, &system, &idle, &iowait, &irq, &softirq)
	harness.Must(t, err)
	r.kernels, r.idle = (user+nice+system+irq+softirq)/100, (idle+iowait)/100
	return r
}

//guest:full
func TestTheWorkloadsAndTheRestAddUpToTheNode(t *testing.T) {
	inguest.RunContainer(t, "burner", "--network=none", "--cpus=0.2", inguest.Busybox, "sh", "-c", burn)
	e := startExporter(t, "--metrics.step=3s")
	inguest.RunService(t, "jobs", "sh", "-c", `while :; do systemd-run -q --wait --unit=brief timeout 1 sh -c '`+burn+`; exit 0'; systemctl reset-failed brief; sleep 4; done`)
	harness.Start(t, exec.Command("systemd-run", "--quiet", "--scope", "--unit=session-7", "--slice=user-1000.slice", "--property=CPUQuota=20%",
		"python3", "-c", "held = b'x' * (200 << 20)\nwhile True: pass"))
	build := exec.Command("docker", "build", "--network=none", "--force-rm", "--cpu-quota=20000", "-")
	build.Stdin = strings.NewReader("FROM " + inguest.Busybox + "\nRUN " + burn + " # building\n")
	harness.Start(t, build)
	harness.Eventually(t, func() error { _, err := harness.Output("pgrep", "-f", "# buildin[g]"); return err })
	e.ScrapeUntil(t, func(s harness.Samples) error {
		return s.Between(200*mib, 300*mib, "workload_rest_memory_working_set_bytes", "cgroup", "/user.slice")
	}, "rest")

	first := readCPU(t, e)
	last := first
	for last.oursAt < first.oursAt+60 {
		last = readCPU(t, e)
	}
	used := number(t, `awk '/^(MemTotal):/ {n += $2} /^(MemFree|Inactive\(file\)):/ {n -= $2} END {printf "%.0f", n * 1024}' /proc/meminfo`)
	workingSets := last.Select("workload_memory_working_set_bytes").Sum() + last.Select("workload_rest_memory_working_set_bytes").Sum()
	cores, kernelsCores := (last.ours-first.ours)/(last.oursAt-first.oursAt), (last.kernels-first.kernels)/(last.kernelsAt-first.kernelsAt)
	// The kernel samples busy time at its ticks, which a starved emulator loses. It measures idle time, as it does cgroups'.
	notIdle := float64(runtime.NumCPU()) - (last.idle-first.idle)/(last.kernelsAt-first.kernelsAt)
	t.Logf("CPU: %.3f cores, and the kernel has %.3f busy and %.3f not idle", cores, kernelsCores, notIdle)
	t.Logf("Memory: %.0f MiB, and the kernel has %.0f", workingSets/mib, used/mib)

	rise := func(name string, labels ...string) float64 {
		return last.Select(name, labels...).Sum() - first.Select(name, labels...).Sum()
	}
	harness.Must(t, errors.Join(
		harness.Between("the cores in use", cores, 0.97*kernelsCores, 1.03*max(kernelsCores, notIdle)),
		harness.Near("the memory in use", workingSets, used, 0.03),
		harness.Between("the login session's CPU seconds", rise("workload_rest_cpu_seconds_total", "cgroup", "/user.slice"), 3, 20),
		harness.Between("the jobs' CPU seconds", rise("workload_app_cpu_seconds_total", "appname", "brief"), 1, 20)))
	if state := string(e.Get(t, "/state")); !strings.Contains(state, "--workload.cgroup=") || !strings.Contains(state, "session-7.scope") {
		t.Errorf("/state does not name the login session:\n%s", state[:min(len(state), 3000)])
	}
}

//guest:full
func TestASlicesQuotaShowsItsThrottling(t *testing.T) {
	const slice = "/tight.slice"
	inguest.Undo(t, "systemctl", "stop", "tight.slice")
	inguest.Sh(t, "systemctl set-property --runtime tight.slice CPUQuota=10%")
	unit := inguest.RunService(t, "spinner", "--slice=tight.slice", "sh", "-c", burn)
	startExporter(t, "--metrics.step=2s").ScrapeUntil(t, func(s harness.Samples) error {
		periods := s.Select("workload_group_cpu_periods_total", "cgroup", slice).Sum()
		return errors.Join(
			s.Equal(0.1, "workload_group_cpu_limit_cores", "cgroup", slice),
			s.Between(max(20, periods/2), periods, "workload_group_cpu_throttled_periods_total", "cgroup", slice),
			s.Equal(1, "workload_limit_info", "containerID", unit, "resource", "cpu", "cgroup", slice))
	})
}
