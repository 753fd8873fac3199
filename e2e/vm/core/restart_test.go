//go:build guest

package core

import (
	"errors"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func TestStateFileCarriesCountersAndRatesOverARestart(t *testing.T) {
	t.Parallel()
	slice := newSlice(t, "saved", allControllers)
	stateFile := "--state.file=" + filepath.Join(t.TempDir(), "state")
	const hold = "--collector.lifecycle.hold=1s"
	e := watch(t, "saved", stateFile, hold, "--metrics.step=3s")
	service := slice.child(t, "saved.service")
	service.write(t, "cpu.max", "20000 100000")
	service.start(t, 0, spinForever...)
	saved := []string{"appname", "saved"}
	before := e.until(t, func(s snapshot) error {
		return errors.Join(s.Equal(1, "workload_starts_total", saved...), present(s, "cpu_host_usage", saved...))
	})
	harness.Must(t, e.Stop())

	// With so long a step, every scrape is of the first.
	check(t, watch(t, "saved", "--metrics.step=1h").scrape(t).Absent("cpu_host_usage", saved...))
	e = watch(t, "saved", stateFile, hold, "--metrics.step=1h")
	s := e.scrape(t)
	check(t,
		s.Between(0.3, 2, "cpu_container_usage", saved...),
		s.Equal(1, "workload_starts_total", saved...),
		s.Equal(before.Value(t, "workload_start_time_seconds", saved...), "workload_start_time_seconds", saved...),
		s.Between(before.Value(t, "workload_cpu_usage_cores_high_watermark", saved...), 1.5, "workload_cpu_usage_cores_high_watermark", saved...),
	)
	e.checkQuiet(t)
}

func TestPauseGivesNoFalseRate(t *testing.T) {
	t.Parallel()
	checkPause(t, "paused", 10*time.Second)
}

// checkPause stops the exporter. To divide what a workload used in that time by the step would give several
// cores, which its one thread cannot use.
func checkPause(t *testing.T, name string, pause time.Duration) {
	service := newService(t, name)
	service.write(t, "cpu.max", "30000 100000")
	service.start(t, 0, spinForever...)
	e := watch(t, name+".slice")
	e.next(t)

	e.Signal(t, syscall.SIGSTOP)
	time.Sleep(pause)
	e.Signal(t, syscall.SIGCONT)
	s := e.until(t, func(s snapshot) error { return s.Between(0.8, 1.2, "cpu_container_usage", id, service.name()) })
	check(t, s.Between(0.2, 1.2, "workload_cpu_usage_cores_high_watermark", id, service.name()))
	e.Get(t, "/-/healthy")
}
