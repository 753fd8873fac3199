//go:build guest

package exits

import (
	"errors"
	"syscall"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func TestNothingIsLostOrRepeatedAfterSIGKILL(t *testing.T) {
	args := []string{shortStep, noHold, "--state.file=" + t.TempDir() + "/state"}
	e := watch(t, units, args...)
	systemd.start(t, job{name: "saved-failure", script: "exit 3"})
	getKilled(t, e, systemd, job{name: "saved-kill", script: hog, memoryLimit: smallLimit})
	systemd.start(t, job{name: "unwatched-crash", script: idle})
	saved := func(r report) error {
		return errors.Join(r.ended("saved-failure", 1, "error"), r.ended("saved-kill", 1, "oom_own_limit"), r.Equal(1, oomKills, "appname", "saved-kill"))
	}
	before := e.await(t, func(r report) error { return errors.Join(saved(r), r.isIn("unwatched-crash", "running")) })
	e.awaitSteps(t, 1) // The file is written beside the steps.

	e.Signal(t, syscall.SIGKILL)
	_ = e.Wait()
	harness.Run(t, "systemctl", "kill", "--signal=SEGV", "unwatched-crash")
	awaitProperty(t, "unwatched-crash", "ExecMainStatus", float64(syscall.SIGSEGV))

	const cpu = "workload_app_cpu_seconds_total"
	watch(t, units, args...).settle(t,
		expectation{"what was counted", saved},
		expectation{"CPU time", func(r report) error {
			return r.Equal(before.Value(t, cpu, "appname", "saved-kill"), cpu, "appname", "saved-kill")
		}},
		expectation{"what ended meanwhile", func(r report) error { return r.ended("unwatched-crash", 1, "signal") }},
		allKillsNamed(1),
	)
}
