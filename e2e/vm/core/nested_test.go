//go:build guest

package core

import (
	"errors"
	"os"
	"strconv"
	"syscall"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

func TestProcessesInAThreadedChild(t *testing.T) {
	t.Parallel()
	service := newSlice(t, "threads", allControllers).child(t, "threads.service")
	domain := service.child(t, "domain")
	threaded := domain.child(t, "threaded")
	threaded.write(t, "cgroup.type", "threaded")
	process := domain.sleepInNewNetwork(t)
	threaded.write(t, "cgroup.threads", strconv.Itoa(process.Pid))
	if _, err := os.ReadFile(threaded.file("cgroup.procs")); !errors.Is(err, syscall.EOPNOTSUPP) {
		t.Fatalf("reading a threaded cgroup.procs gave %v", err)
	}
	sendFrames(t, newTap(t, process, "eth0").guest, 4, 500)

	e := watch(t, "threads")
	s := e.next(t)
	check(t,
		s.Equal(1, "workload_pids", id, service.name()),
		s.Equal(2000, "workload_network_receive_bytes_total", id, service.name(), "nic", "eth0"),
		present(s, "workload_start_time_seconds", id, service.name()),
	)
	e.checkQuiet(t)
}

func TestCrunKeepsItsLimitsInAChild(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	harness.Run(t, "tar", "-C", root, "-xf", inguest.BusyboxTar(t))
	container := harness.Run(t, "podman", append([]string{"--runtime=crun", "run", "--detach", "--name=nested", "--network=none",
		"--cpus=0.2", "--memory=48m", "--pids-limit=33", "--rootfs", root}, spinForever...)...)
	inguest.Undo(t, "podman", "rm", "--force", "--time=0", container)
	scope := cgroup(inguest.CgroupRoot + "/machine.slice/libpod-" + container + ".scope")
	child := cgroup(scope.file("container"))
	// Some versions of crun also give the limits to systemd for the scope, which would hide a fault.
	for _, file := range []string{"cpu.max", "memory.max", "pids.max"} {
		scope.write(t, file, "max")
	}

	e := watch(t, "libpod", "--metrics.step=2s")
	e.until(t, func(s snapshot) error { return s.Between(0.8, 1.2, "cpu_container_usage", id, container) })
	before := keyed(t, child.file("cpu.stat"), "nr_throttled")
	s := e.next(t)
	check(t,
		s.Equal(1, "workload_info"),
		s.Equal(0.2, "workload_cpu_limit_cores", id, container),
		s.Equal(48*mib, "workload_memory_limit_bytes", id, container),
		s.Equal(33, "workload_pids_limit", id, container),
		s.Between(max(1, before), keyed(t, child.file("cpu.stat"), "nr_throttled"), "workload_cpu_throttled_periods_total", id, container),
		harness.Near("mem_percent", s.Value(t, "mem_percent", id, container), s.Value(t, "mem_usage", id, container)/(48*mib), 1e-9),
	)
}
