//go:build guest

package exits

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// An episode happens on real nodes, mostly between two steps. It returns what the exporter must then say.
type episode struct {
	name string
	play func(*testing.T) func(report) error
}

//guest:full
func TestEpisodesAtTheDefaultStep(t *testing.T) {
	checkEpisodes(t, setUp(t, systemd, docker),
		episode{"a stop, and then another's kill", stopThenKill},
		episode{"23 short units are killed", shortUnitsAreKilled},
		episode{"a unit restarts 42 times", unitRestarts},
		episode{"a timer's job succeeds", timerSucceeds},
		episode{"twenty short units use CPU", shortUnitsUseCPU},
	)
}

func checkEpisodes(t *testing.T, sources []string, episodes ...episode) {
	e := watch(t, sources, noHold)
	before := kernelKills(t)
	var all []expectation
	for _, one := range episodes {
		t.Run("play/"+one.name, func(t *testing.T) { all = append(all, expectation{one.name, one.play(t)}) })
	}
	e.settle(t, append(all, allKillsNamed(kernelKills(t)-before))...)
}

func stopThenKill(t *testing.T) func(report) error {
	docker.start(t, job{name: "bystander", script: stubborn})
	docker.stop(t, "bystander")
	getKilled(t, exporter{}, systemd, job{name: "victim", script: hog, memoryLimit: smallLimit})
	return func(r report) error {
		return errors.Join(r.ended("bystander", 1, "stopped"), r.ended("victim", 1, "oom_own_limit"), r.Equal(1, oomKills, "appname", "victim"))
	}
}

func shortUnitsAreKilled(t *testing.T) func(report) error {
	const count = 23
	for i := range count {
		getKilled(t, exporter{}, systemd, job{name: fmt.Sprint("short@", i), script: hog, memoryLimit: 8 << 20})
	}
	return func(r report) error {
		return errors.Join(r.ended("short", count, "oom_own_limit"), harness.Near("its kills", r.Select(oomKills, "appname", "short").Sum(), count, 0))
	}
}

func unitRestarts(t *testing.T) func(report) error {
	const count = 42
	systemd.start(t, job{name: "loop", script: "exit 7", properties: []string{
		"Restart=always", "RestartSec=0", "StartLimitIntervalSec=1h", fmt.Sprint("StartLimitBurst=", count),
	}})
	awaitProperty(t, "loop", "NRestarts", count)
	return func(r report) error {
		return errors.Join(r.ended("loop", count, "error"), r.isIn("loop", "failed"),
			r.Equal(7, "workload_last_exit_code", "appname", "loop"), r.Equal(count, "workload_restarts_total", "appname", "loop"))
	}
}

func awaitProperty(t *testing.T, unit, property string, want float64) {
	t.Helper()
	harness.Eventually(t, func() error {
		return harness.Near(property, number(t, harness.Run(t, "systemctl", "show", "--value", "--property="+property, unit)), want, 0)
	})
}

func timerSucceeds(t *testing.T) func(report) error {
	runs := t.TempDir() + "/runs"
	inguest.WriteFile(t, runs, "")
	harness.Run(t, "systemd-run", "--quiet", "--unit=backup", "--on-active=1ms", "--on-unit-inactive=300ms", "--timer-property=AccuracySec=1ms",
		"--property=Type=oneshot", "--property=StartLimitIntervalSec=0", "busybox", "sh", "-c", "echo -n . >>"+runs)
	harness.Eventually(t, func() error { return harness.Between("runs", float64(len(inguest.ReadFile(t, runs))), 5, 1000) })
	inguest.Sh(t, "systemctl stop backup.timer; while systemctl list-jobs | grep -q backup; do :; done")
	count := float64(len(inguest.ReadFile(t, runs)))
	return func(r report) error { return errors.Join(r.ended("backup", count, "completed"), r.isIn("backup", "")) }
}

const shortJobs = 20

// spin uses the CPU for 2 s, and then prints how many microseconds its cgroup has used.
const spin = `exec 2>/dev/null; busybox timeout 2 busybox yes >/dev/null
	read -r own </proc/self/cgroup; read -r key used <"/sys/fs/cgroup${own#0::}/cpu.stat"; echo "$used"`

func shortUnitsUseCPU(t *testing.T) func(report) error {
	output := t.TempDir() + "/used"
	for i := range shortJobs {
		// Two at a time: systemd-run waits for a one-shot job.
		kind := []string{"Type=exec", "Type=oneshot"}[i%2]
		systemd.start(t, job{name: fmt.Sprint("spin@", i), script: spin, properties: []string{kind, "StandardOutput=append:" + output}})
	}
	harness.Eventually(t, func() error {
		return harness.Near("jobs that have ended", float64(len(strings.Fields(inguest.ReadFile(t, output)))), shortJobs, 0)
	})
	return usedCPU(t, "spin", strings.Fields(inguest.ReadFile(t, output)))
}

// usedCPU takes what each of an app's jobs has printed.
func usedCPU(t *testing.T, app string, printed []string) func(report) error {
	var want float64
	for _, microseconds := range printed {
		want += number(t, microseconds) / 1e6
	}
	var logged float64
	return func(r report) error {
		got := r.Select("workload_app_cpu_seconds_total", "appname", app).Sum()
		if got != logged {
			logged = got
			fmt.Fprintf(os.Stdout, "The jobs of %s used %.2f s, and their app has %.1f%% of that\n", app, want, 100*got/want)
		}
		return errors.Join(r.ended(app, shortJobs, "completed"), harness.Between("its CPU time", got, 0.9*want, 1.02*want))
	}
}
