//go:build guest

package exits

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

const lastCode = "workload_last_exit_code"

// installUnits writes unit files, which are stopped and removed after the test.
func installUnits(t *testing.T, files map[string]string) {
	t.Helper()
	for name, text := range files {
		inguest.WriteFile(t, "/run/systemd/system/"+name, text+"\n")
	}
	names := strings.Join(slices.Collect(maps.Keys(files)), " ")
	inguest.Undo(t, "sh", "-c", fmt.Sprintf("cd /run/systemd/system; systemctl stop %s; systemctl reset-failed; rm %[1]s; systemctl daemon-reload", names))
	harness.Run(t, "systemctl", "daemon-reload")
}

func nobodysStateFile(t *testing.T) string {
	t.Helper()
	dir := "/run/" + t.Name()
	harness.Run(t, "install", "--directory", "--owner=65534", dir)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return "--state.file=" + dir + "/state"
}

//guest:full
func TestUnitsEndAlikeWhetherWatchedOrNot(t *testing.T) {
	const sleeps = "ExecStart=sleep 9999"
	endings := []struct {
		name, lines string
		// then is a verb of systemctl's for the running unit.
		then, cause, state string
		code               float64
	}{
		{"stray-term", sleeps, "kill", "signal", "stopped", 143},
		{"stray-kill", sleeps, "kill --signal=KILL", "signal", "failed", 137},
		{"excused-term", sleeps + "\nSuccessExitStatus=TERM", "kill", "completed", "stopped", 143},
		{"stopped", sleeps, "stop", "stopped", "stopped", 143},
		{"stopped-badly", `ExecStart=busybox sh -c 'trap "exit 1" TERM; busybox sleep 9999 & wait'`, "stop", "stopped", "stopped", 1},
		{"failed-post", sleeps + "\nExecStartPost=busybox sh -c 'exit 8'", "", "error", "failed", 8},
		{"no-program", "ExecStart=/nowhere", "", "start_failed", "failed", 203},
		{"no-user", sleeps + "\nUser=no-such-user", "", "start_failed", "failed", 217},
		{"no-file", sleeps + "\nEnvironmentFile=/nowhere", "", "start_failed", "failed", 0},
		{"no-dependency", sleeps + "\n[Unit]\nRequires=missing-one.service\nAfter=missing-one.service", "", "start_failed", "failed", 0},
		{"declined", sleeps + "\nExecCondition=false", "", "", "", 0},
	}
	units, names := map[string]string{"missing-one.service": "[Service]\nType=oneshot\nExecStart=false"}, map[string]string{}
	for _, x := range endings {
		for _, group := range []string{"seen-", "unseen-"} {
			units[group+x.name+".service"] = "[Service]\n" + x.lines + "\n[Install]\nWantedBy=multi-user.target"
			names[group] += " " + group + x.name
		}
	}
	installUnits(t, units)
	inguest.Undo(t, "sh", "-c", "systemctl disable --runtime"+names["seen-"]+names["unseen-"])
	inguest.Sh(t, "systemctl enable --runtime"+names["seen-"]+names["unseen-"])

	play := func(group string) {
		script := "systemctl start" + names[group] + " || true\n"
		script += "until [ $(wc -l </sys/fs/cgroup/system.slice/" + group + "stopped-badly.service/cgroup.procs) = 2 ]; do sleep 0.1; done\n"
		for _, x := range endings {
			if x.then != "" {
				script += fmt.Sprintln("systemctl", x.then, group+x.name)
			}
		}
		inguest.Sh(t, script)
	}
	check := func(group string, r report) (err error) {
		for _, x := range endings {
			app := group + x.name
			if err = errors.Join(err, r.isIn(app, x.state)); x.cause == "" {
				err = errors.Join(err, r.Absent(byCause, "appname", app), r.Absent(lastCode, "appname", app))
				continue
			}
			if errors.Join(r.Equal(1, exits, "appname", app), r.Equal(1, byCause, "appname", app, "cause", x.cause)) != nil {
				err = errors.Join(err, fmt.Errorf("want one exit of %s, by %s: %v", app, x.cause, r.of(app)))
			}
			if x.code != 0 {
				err = errors.Join(err, r.Equal(x.code, lastCode, "appname", app))
			}
		}
		return err
	}

	stateFile := nobodysStateFile(t)
	e := watchAsNobody(t, stateFile)
	play("seen-")
	_, err := e.poll(t, func(r report) error { return check("seen-", r) })
	if err != nil {
		t.Error(err)
	}
	harness.Must(t, e.Stop())

	play("unseen-")
	watchAsNobody(t, stateFile).await(t, func(r report) error { return errors.Join(check("seen-", r), check("unseen-", r)) })
}

//guest:full
func TestAPausedExporterLosesNoExitOfALoop(t *testing.T) {
	const runs = 24
	e := watchAsNobody(t)
	systemd.start(t, job{name: "paused-loop", script: "exit 7", properties: []string{
		"Restart=always", "RestartSec=1", "StartLimitIntervalSec=1h", fmt.Sprint("StartLimitBurst=", runs),
	}})
	inguest.Undo(t, "systemctl", "reset-failed", "paused-loop")
	e.Signal(t, syscall.SIGSTOP)
	awaitProperty(t, "paused-loop", "NRestarts", runs)
	e.Signal(t, syscall.SIGCONT)
	e.await(t, func(r report) error {
		return errors.Join(r.ended("paused-loop", runs, "error"), r.isIn("paused-loop", "failed"))
	})
}

func TestRefusedForksAndTimeHeldBackAreTheKernels(t *testing.T) {
	const (
		// Each subshell keeps one child for as long as there is room for both, and is refused from then on.
		forker = `for i in $(busybox seq 20); do (busybox sleep 9999 &) 2>/dev/null; done; : >/run/NAME; exec busybox sleep 9999`
		system = inguest.CgroupRoot + "/system.slice/"
	)
	e := watchAsNobody(t)
	few, slow := startSlice(t, "few", "TasksMax=8"), startSlice(t, "slow", "CPUQuota=10%")
	inguest.Undo(t, "systemctl", "stop", "own-forks", few, slow)
	systemd.start(t, job{name: "own-forks", script: strings.Replace(forker, "NAME", "own-forks", 1), properties: []string{"TasksMax=8"}})
	systemd.start(t, job{name: "slice-forks", script: strings.Replace(forker, "NAME", "slice-forks", 1), slice: few})
	systemd.start(t, job{name: "held-back", script: "while :; do :; done", slice: slow, properties: []string{"CPUWeight=100"}})
	systemd.start(t, job{name: "neighbour", script: idle, slice: slow, properties: []string{"CPUWeight=100"}})
	inguest.Sh(t, "until [ -e /run/own-forks -a -e /run/slice-forks ]; do sleep 0.2; done; rm /run/*-forks")

	counted := func(file string) float64 {
		fields := strings.Fields(inguest.ReadFile(t, file))
		return max(1, number(t, fields[len(fields)-1])) // Zero would prove nothing.
	}
	const refused, groupRefused, heldBack = "workload_pids_refused_total", "workload_group_pids_refused_total", "workload_cpu_held_back_seconds_total"
	e.ScrapeUntil(t, func(s harness.Samples) error {
		own := errors.Join(s.Equal(counted(system+"own-forks.service/pids.events"), refused, "appname", "own-forks"),
			s.Equal(counted(system+"own-forks.service/memory.peak"), "workload_memory_peak_bytes", "appname", "own-forks"))
		if inguest.OnDebian12(t) {
			return errors.Join(own, s.Absent(groupRefused), s.Absent(heldBack),
				s.Equal(counted(inguest.CgroupRoot+"/few.slice/slice-forks.service/pids.events"), refused, "appname", "slice-forks"))
		}
		return errors.Join(own, s.Equal(counted(inguest.CgroupRoot+"/few.slice/pids.events.local"), groupRefused, "cgroup", "/few.slice"),
			s.Between(5, counted(inguest.CgroupRoot+"/slow.slice/held-back.service/cpu.stat.local")/1e6, heldBack, "appname", "held-back"),
			s.Between(0, s.Select(heldBack, "appname", "held-back").Sum()/4, heldBack, "appname", "neighbour"))
	})
}
