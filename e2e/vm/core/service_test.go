//go:build guest

package core

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

func show(t *testing.T, unit, property string) float64 {
	t.Helper()
	return number(t, harness.Run(t, "systemctl", "show", "--value", "--property="+property, unit))
}

func startOf(t *testing.T, s snapshot, labels ...string) time.Time {
	t.Helper()
	return time.UnixMilli(int64(s.Value(t, "workload_start_time_seconds", labels...) * 1e3))
}

func TestServiceStartsRestartsAndStops(t *testing.T) {
	t.Parallel()
	e := watch(t, "worker@")
	launched := time.Now()
	unit := inguest.RunService(t, "worker@blue", append([]string{"--property=CPUQuota=20%"}, spinForever...)...)
	worker := []string{id, unit, "appname", "worker", "entrypoint", "blue"}
	hasRate := func(s snapshot) error { return s.Between(0.7, 1.3, "cpu_container_usage", worker...) }
	e.until(t, hasRate)

	before := show(t, unit, "CPUUsageNSec")
	s := e.next(t)
	after, used := show(t, unit, "CPUUsageNSec"), show(t, unit, "MemoryCurrent")
	check(t,
		s.Equal(1, "workload_info", id, unit, "kind", "process", "orchestrator", "systemd", "network", "host"),
		harness.Between("cpu seconds", s.Select("workload_cpu_seconds_total", worker...).Sum(), before/1e9-0.001, after/1e9+0.001),
		s.Between(used-mib/2, used+mib/2, "mem_usage", worker...),
		s.Equal(show(t, unit, "TasksCurrent"), "workload_pids", worker...),
		s.Equal(show(t, unit, "TasksMax"), "workload_pids_limit", worker...),
		s.Between(float64(launched.Unix()-2), float64(s.ended.Unix()), "workload_start_time_seconds", worker...),
		s.Absent("workload_memory_limit_bytes", worker...),
		s.Absent("bytes_send", worker...),
	)

	for range 2 {
		started := startOf(t, s, worker...)
		harness.Run(t, "systemctl", "restart", "--no-block", unit)
		// Every snapshot on the way is checked for impossible values, and the watermark keeps any that was missed.
		s = e.until(t, func(s snapshot) error {
			return errors.Join(hasRate(s), s.Between(float64(started.UnixMilli())/1e3+0.5, 1e10, "workload_start_time_seconds", worker...))
		})
	}
	check(t, s.Between(0.1, 1.5, "workload_cpu_usage_cores_high_watermark", worker...))

	harness.Run(t, "systemctl", "stop", unit)
	check(t, e.next(t).Absent("", id, unit))
	e.checkQuiet(t)
}

func TestUnitReportsItsSlicesLimits(t *testing.T) {
	t.Parallel()
	unit := inguest.RunService(t, "tenant", append([]string{"--slice=capped.slice", "--property=TasksMax=infinity"}, sleepForever...)...)
	inguest.Undo(t, "systemctl", "stop", "capped.slice")
	e := watch(t, "capped")
	for _, limit := range []struct{ percent, bytes, tasks float64 }{{150, 1024 * mib, 100}, {25, 32 * mib, 7}} {
		harness.Run(t, "systemctl", strings.Fields(fmt.Sprintf(
			"set-property --runtime capped.slice CPUQuota=%.0f%% MemoryMax=%.0f TasksMax=%.0f", limit.percent, limit.bytes, limit.tasks))...)
		// systemd answers before it writes the files, but not the next request.
		check(t, harness.Near("MemoryMax", show(t, "capped.slice", "MemoryMax"), limit.bytes, 0))
		s := e.next(t)
		check(t,
			s.Equal(limit.percent/100, "workload_cpu_limit_cores", id, unit),
			s.Equal(limit.bytes, "workload_memory_limit_bytes", id, unit),
			s.Equal(limit.tasks, "workload_pids_limit", id, unit),
			s.Absent("workload_cpu_throttled_periods_total", id, unit),
		)
	}
	e.checkQuiet(t)
}
