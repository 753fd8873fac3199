//go:build guest

package core

import (
	"encoding/json"
	"errors"
	"runtime"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// dockerStats is what `docker stats` shows, before its rounding.
type dockerStats struct {
	CPU struct {
		Usage struct {
			Nanoseconds float64 `json:"total_usage"`
		} `json:"cpu_usage"`
		Throttling struct {
			Periods     float64 `json:"periods"`
			Throttled   float64 `json:"throttled_periods"`
			Nanoseconds float64 `json:"throttled_time"`
		} `json:"throttling_data"`
	} `json:"cpu_stats"`
	Memory struct {
		Usage float64 `json:"usage"`
		Limit float64 `json:"limit"`
	} `json:"memory_stats"`
	PIDs struct {
		Current float64 `json:"current"`
	} `json:"pids_stats"`
}

func statsOf(t *testing.T, container string) dockerStats {
	t.Helper()
	var stats dockerStats
	harness.Must(t, json.Unmarshal([]byte(harness.Run(t, "curl", "-fsS", "--unix-socket", "/run/docker.sock",
		"http://localhost/containers/"+container+"/stats?stream=false&one-shot=true")), &stats))
	return stats
}

func TestContainerOverItsQuota(t *testing.T) {
	t.Parallel()
	container := inguest.RunContainer(t, "busy", "--cpus=0.5", "--memory=64m", "--network=none", inguest.Busybox,
		"sh", "-c", "dd if=/dev/zero of=/dev/shm/ballast bs=1M count=16; while :; do :; done")
	e := watch(t, container, "--metrics.step=2s")
	busy := []string{id, container, "appname", "busy"}

	// Others may take the cores for a while, so this waits for a step in which the quota was the only brake.
	ofNode := 0.5 / float64(runtime.NumCPU())
	e.until(t, func(s snapshot) error {
		return errors.Join(
			s.Between(0.9, 1.1, "cpu_container_usage", busy...),
			s.Between(0.9*ofNode, 1.1*ofNode, "cpu_host_usage", busy...),
			s.Between(0.7, 1.01, "cpu_container_user_usage", busy...),
			s.Between(0, 0.3, "cpu_container_sys_usage", busy...),
			s.Between(0.1, 1.5, "cpu_host_user_usage", busy...),
			s.Between(16*mib, 64*mib, "mem_usage", busy...),
			s.Equal(1, "workload_pids", busy...),
		)
	})

	before := statsOf(t, container)
	s := e.next(t)
	after := statsOf(t, container)
	used := after.Memory.Usage
	check(t,
		s.Equal(1, "workload_info", id, container, "name", "busy", "kind", "container", "orchestrator", "docker", "image", inguest.Busybox),
		harness.Between("cpu seconds", s.Select("workload_cpu_seconds_total", busy...).Sum(),
			before.CPU.Usage.Nanoseconds/1e9-0.001, after.CPU.Usage.Nanoseconds/1e9+0.001),
		s.Equal(0.5, "workload_cpu_limit_cores", busy...),
		s.Between(before.CPU.Throttling.Periods, after.CPU.Throttling.Periods, "workload_cpu_periods_total", busy...),
		s.Between(max(1, before.CPU.Throttling.Throttled), after.CPU.Throttling.Throttled, "workload_cpu_throttled_periods_total", busy...),
		s.Between(before.CPU.Throttling.Nanoseconds/1e9-0.001, after.CPU.Throttling.Nanoseconds/1e9+0.001, "workload_cpu_throttled_seconds_total", busy...),
		// A lone task stalls whenever it is throttled, and also while it waits for a core.
		s.Between(before.CPU.Throttling.Nanoseconds/1e9/4, s.ended.Sub(startOf(t, s, busy...)).Seconds()+5,
			"workload_pressure_seconds_total", id, container, "resource", "cpu", "stall", "some"),

		harness.Near("Docker's memory limit", after.Memory.Limit, 64*mib, 0),
		s.Equal(64*mib, "workload_memory_limit_bytes", busy...),
		s.Between(used-mib, used+mib, "mem_usage", busy...),
		s.Between((used-mib)/(64*mib), (used+mib)/(64*mib), "mem_percent", busy...),
		s.Between(used-mib, 64*mib, "mem_max_usage", busy...),
		s.Between(1, 2*mib, "mem_rss", busy...),
		s.Between(15.5*mib, 16.5*mib, "workload_memory_bytes", id, container, "type", "shmem"),
		s.Equal(after.PIDs.Current, "workload_pids", busy...),
	)
	e.checkQuiet(t)
}
