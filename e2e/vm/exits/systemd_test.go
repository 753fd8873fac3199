//go:build guest

package exits

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

func asUser(uid string) []string {
	return []string{"setpriv", "--reuid=" + uid, "--regid=" + uid, "--clear-groups"}
}

// watchAsNobody starts an exporter of the units alone, with no privilege.
func watchAsNobody(t *testing.T, args ...string) exporter {
	t.Helper()
	e := exporter{harness.StartExporterWith(t, harness.Options{Wrapper: asUser("65534"), Args: append(args, shortStep, noHold, "--workload.sources=systemd")})}
	e.awaitBus(t, 1)
	return e
}

func (e exporter) awaitBus(t *testing.T, up float64) report {
	t.Helper()
	return e.await(t, func(r report) error { return r.Equal(up, "workload_exporter_source_up", "source", "systemd") })
}

//guest:full
func TestStatesOfUnits(t *testing.T) {
	inguest.WriteFile(t, "/etc/systemd/system/wanted.service", "[Service]\nExecStart=sleep 9999\n[Install]\nWantedBy=multi-user.target\n")
	inguest.Sh(t, "systemctl enable --now wanted && systemctl stop wanted")
	systemd.start(t, job{name: "long-failed", script: "exit 1"})
	harness.Eventually(t, func() error { _, err := harness.Output("systemctl", "is-failed", "long-failed"); return err })
	e := watchAsNobody(t)
	systemd.start(t, job{name: "waiting", script: "exit 1", properties: []string{"Restart=always", "RestartSec=1h"}})
	systemd.start(t, job{name: "frozen", script: idle})
	harness.Run(t, "systemctl", "freeze", "frozen")
	states := func(r report) error {
		return errors.Join(r.isIn("wanted", "stopped"), r.isIn("long-failed", "failed"), r.isIn("waiting", "restarting"), r.isIn("frozen", "paused"),
			r.isIn("systemd-journald", "running"), r.Equal(0, "workload_restarts_total", "appname", "systemd-journald"))
	}
	e.await(t, states)

	for i, verb := range []string{"daemon-reload", "daemon-reexec"} {
		harness.Run(t, "systemctl", verb)
		e.awaitSteps(t, 2)
		e.awaitBus(t, 1)
		systemd.start(t, job{name: "after-" + verb, script: fmt.Sprint("exit ", i+1)})
		e.await(t, func(r report) error { return errors.Join(states(r), r.ended("after-"+verb, 1, "error")) })
	}

	inguest.Sh(t, "systemctl restart wanted && systemctl restart wanted && systemctl stop wanted && systemctl disable wanted && systemctl reset-failed long-failed")
	e.await(t, func(r report) error {
		return errors.Join(r.ended("wanted", 2, "stopped"), r.isIn("wanted", ""), r.isIn("long-failed", ""),
			r.Equal(0, exits, "appname", "long-failed"), r.Equal(1, "workload_last_exit_code", "appname", "long-failed"))
	})
}

func (e exporter) awaitSteps(t *testing.T, steps int) {
	t.Helper()
	for range steps {
		last := e.report(t).Value(t, harness.LastStep)
		e.await(t, func(r report) error { return r.Between(last+0.001, 2*last, harness.LastStep) })
	}
}

func TestAQuietNodeGetsNoRequest(t *testing.T) {
	monitor := harness.Start(t, exec.Command("stdbuf", "-oL", "busctl", "monitor", "--match=type=method_call,destination=org.freedesktop.systemd1"))
	logged := func(text string) func() error {
		return func() error { return harness.Between(text, float64(strings.Count(monitor.Log(), text)), 1, 1) }
	}
	monitor.Await(t, logged("Monitoring"))
	e := watchAsNobody(t)
	e.awaitSteps(t, 1)
	monitor.Await(t, logged(`"*.timer"`))
	atFirst := strings.Count(monitor.Log(), "Member=")
	e.awaitSteps(t, 3)
	t.Logf("connecting took %d requests", atFirst)
	if later := strings.Count(monitor.Log(), "Member=") - atFirst; later != 0 {
		t.Errorf("systemd got %d more requests", later)
	}
}

//guest:full
func TestABusThatFails(t *testing.T) {
	inguest.ExpectCheck(t, append(asUser("61234"), harness.Binary(t), "check", "--workload.sources=systemd"), 0, "the bus refuses the exporter as user 61234")
	inguest.ExpectCheck(t, []string{harness.Binary(t), "check", "--workload.sources=systemd", "--systemd.socket=/run/no-bus"}, 0, "mount /run/dbus")

	e := watchAsNobody(t)
	systemd.start(t, job{name: "before-the-hang", script: "exit 1"})
	e.awaitState(t, "before-the-hang", "failed")

	const overruns = "workload_exporter_step_overruns_total"
	before := e.report(t).Value(t, overruns) // An emulated first step is slow.

	// As root, systemctl has a socket of its own.
	inguest.Undo(t, "systemctl", "kill", "--signal=CONT", "dbus")
	harness.Run(t, "systemctl", "kill", "--signal=STOP", "dbus")
	inguest.WriteFile(t, "/run/systemd/system/during-the-hang.service", "[Service]\nExecStart=sleep 9999\n")
	harness.Run(t, "systemctl", "start", "during-the-hang")
	r := e.awaitBus(t, 0)
	harness.Must(t, errors.Join(r.isIn("before-the-hang", ""), r.isIn("during-the-hang", "running"), r.Equal(before, overruns)))

	inguest.Sh(t, "systemctl kill --signal=CONT dbus && systemctl restart dbus")
	e.awaitSteps(t, 2)
	e.awaitState(t, "before-the-hang", "failed")
	systemd.stop(t, "during-the-hang")
	e.await(t, func(r report) error {
		return errors.Join(r.ended("before-the-hang", 1, "error"), r.ended("during-the-hang", 1, "stopped"))
	})
}
