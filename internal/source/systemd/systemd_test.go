package systemd_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
	"go.uber.org/goleak"

	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

type node struct {
	*sourcetest.Node
	bus   *fakeBus
	marks uint32
}

func newNode(t *testing.T) *node {
	n := sourcetest.NewNode(t)
	n.Mkdir("/init.scope")
	return &node{Node: n, bus: serveBus(n)}
}

func startNode(t *testing.T) *node {
	n := newNode(t)
	n.Start()
	return n
}

// settle steps until all that systemd has announced has arrived, and describes what is not running.
func (n *node) settle() (inactive []string) {
	n.marks++
	n.bus.play("mark.service", step{"activating/auto-restart", properties{"NRestarts": n.marks}})
	found := n.Until("the mark", func(f sourcetest.Found) bool {
		return slices.ContainsFunc(f.Inactive, func(w *workload.Inactive) bool { return w.Appname == "mark" && w.Restarts.Value == uint64(n.marks) })
	})
	for _, w := range found.Inactive {
		if w.Appname != "mark" {
			inactive = append(inactive, fmt.Sprint(w.ID, " ", w.State, " ", w.Cause))
		}
	}
	n.Step()
	return inactive
}

// history describes the events so far.
func (n *node) history() string {
	var events []string
	for _, e := range n.Events {
		switch {
		case e.Kind == workload.Started:
			events = append(events, "start")
		case e.ExitCode.OK:
			events = append(events, fmt.Sprint(e.Cause, "=", e.ExitCode.Value))
		default:
			events = append(events, string(e.Cause))
		}
	}
	return strings.Join(events, " ")
}

const dead, failed, terminating = "inactive/dead", "failed/failed", "deactivating/stop-sigterm"

func TestCausesAndStates(t *testing.T) {
	asked := step{terminating, stopJob}
	oneshot := step{"activating/start", start.changes}.with(properties{"Type": "oneshot", "Job": job{5, "/job/5"}})
	result := func(state, result string) step { return step{state, properties{"Result": result}} }
	for name, test := range map[string]struct {
		steps         []step
		events, state string
	}{
		"exit 0":                {[]step{start, exits(dead, "success", 0)}, "start completed=0", "stopped completed"},
		"a status of success":   {[]step{start, exits(dead, "success", 3)}, "start completed=3", "stopped completed"},
		"not enabled":           {[]step{start.with(properties{"UnitFileState": "disabled"}), exits(dead, "success", 0)}, "start completed=0", ""},
		"exit 137":              {[]step{start, exits(failed, "exit-code", 137)}, "start error=137", "failed error"},
		"a crash":               {[]step{start, dies(failed, "core-dump", 11)}, "start signal=139", "failed signal"},
		"a stranger's SIGKILL":  {[]step{start, dies(failed, "signal", 9)}, "start signal=137", "failed signal"},
		"an OOM kill":           {[]step{start, result(terminating, "oom-kill"), exits(failed, "oom-kill", 0)}, "start oom=0", "failed oom"},
		"a time limit":          {[]step{oneshot, result(terminating, "timeout"), dies(failed, "timeout", 15)}, "start timeout=143", "failed timeout"},
		"the watchdog":          {[]step{start, result("deactivating/stop-watchdog", "watchdog"), dies(failed, "watchdog", 6)}, "start timeout=134", "failed timeout"},
		"a stop":                {[]step{start, asked, dies(dead, "success", 15)}, "start stopped=143", "stopped stopped"},
		"a stop with SIGKILL":   {[]step{start, asked, result("deactivating/stop-sigkill", "timeout"), dies(failed, "timeout", 9)}, "start stopped=137", "stopped stopped"},
		"a stop of a job":       {[]step{oneshot, asked, dies(failed, "signal", 15)}, "start stopped=143", "stopped stopped"},
		"an OOM kill in a stop": {[]step{start, asked, dies(failed, "oom-kill", 9)}, "start oom=137", "failed oom"},
		"a restart":             {[]step{start, asked, dies(dead, "success", 15), start}, "start stopped=143 start", ""},
		"STOPPING=1":            {[]step{start, {terminating, nil}, exits(dead, "success", 0)}, "start completed=0", "stopped completed"},
		"a job's ExecStopPost":  {[]step{oneshot, exits("deactivating/stop-post", "success", 0), {dead, nil}}, "start completed=0", ""},
		"RemainAfterExit":       {[]step{oneshot, exits("active/exited", "success", 0), {"deactivating/stop", stopJob}, {dead, nil}}, "start completed=0", ""},
		"a failed ExecStartPre": {[]step{{"activating/start-pre", start.changes}, result(failed, "exit-code")}, "start error", "failed error"},
		"a missing file":        {[]step{step{failed, start.changes}.with(properties{"Result": "resources"}), {failed, nil}}, "start error", "failed error"},
		"a pause to restart":    {[]step{start, exits(failed, "exit-code", 1), {"activating/auto-restart", nil}}, "start error=1", "restarting error"},
		"too many starts":       {[]step{start, exits(dead, "success", 0), result(failed, "start-limit-hit")}, "start completed=0", "failed completed"},
	} {
		t.Run(name, func(t *testing.T) {
			n := startNode(t)
			n.bus.play("a.service", test.steps...)
			sourcetest.Equal(t, "state", strings.TrimPrefix(strings.Join(n.settle(), ","), "a.service "), test.state)
			sourcetest.Equal(t, "events", n.history(), test.events)
		})
	}
}

func TestAnExitHasTheFiguresOfItsOwnRun(t *testing.T) {
	n := startNode(t)
	used := properties{"Slice": "shop-db.slice", "CPUUsageNSec": uint64(3e9), "MemoryPeak": uint64(4096)}
	n.bus.play(`pg@a\x2db.service`, start.with(used), exits(failed, "exit-code", 1), start, step{terminating, nil}, dies(failed, "signal", 6))
	event := func(kind workload.EventKind, clock uint64) workload.Event {
		return workload.Event{
			Kind: kind, Time: at(clock), ID: `pg@a\x2db.service`, App: workload.App{Appname: "pg", Entrypoint: "a-b", Orchestrator: "systemd"},
			Cgroup: `/shop.slice/shop-db.slice/pg@a\x2db.service`,
		}
	}
	first, second := event(workload.Exited, 2), event(workload.Exited, 5)
	first.Cause, first.ExitCode, first.Ran = workload.ErrorCause, procfs.Some(1), procfs.Some(time.Second)
	second.Cause, second.ExitCode, second.Signal, second.Ran = workload.SignalCause, procfs.Some(134), procfs.Some(6), procfs.Some(2*time.Second)
	second.CPUTime, second.MemoryPeak = procfs.Some(3*time.Second), procfs.Some[uint64](4096)
	n.AwaitEvents(event(workload.Started, 1), first, event(workload.Started, 3), second)
}

func TestFiguresThatOthersShareAreLeftOut(t *testing.T) {
	n := startNode(t)
	used := start.with(properties{"CPUUsageNSec": uint64(3e9), "MemoryPeak": uint64(4096)})
	n.Mkdir("/system.slice/lingers.service")
	n.bus.play("lingers.service", used, exits(dead, "success", 0), used, exits(dead, "success", 0))
	n.bus.play("delegates.service", used.with(properties{"Delegate": true}), exits(dead, "success", 0))
	n.settle()
	known := func(e workload.Event) [2]bool { return [2]bool{e.CPUTime.OK, e.MemoryPeak.OK} }
	sourcetest.Equal(t, "in the cgroup of the run before", known(n.Events[3]), [2]bool{true, false})
	sourcetest.Equal(t, "with cgroups of its own", known(n.Events[5]), [2]bool{false, false})
}

func TestAScriptThatLeavesADaemonHasNotExited(t *testing.T) {
	n := startNode(t)
	n.Mkdir("/system.slice/sysv.service")
	n.bus.play("sysv.service", start, exits("active/exited", "success", 0))
	n.settle()
	sourcetest.Equal(t, "events", n.history(), "start")
}

func TestEveryRestartCounts(t *testing.T) {
	n := startNode(t)
	n.Mkdir("/system.slice/loop.service", sourcetest.UserManager+"/loop.service")
	for restarts := range uint32(42) {
		n.bus.play("loop.service", start, exits("failed/failed-before-auto-restart", "exit-code", 7), step{"activating/auto-restart", properties{"NRestarts": restarts + 1}})
	}
	n.bus.play("loop.service", start)
	sourcetest.Equal(t, "not running", n.settle(), nil)
	sourcetest.Equal(t, "events", n.history(), strings.Repeat("start error=7 ", 42)+"start")
	sourcetest.Equal(t, "restarts", n.Step().Target("loop.service").Restarts, procfs.Some[uint64](42))
	sourcetest.Equal(t, "those of a user's namesake", n.Step().Target("1000/loop.service").Restarts.OK, false)
}

// The cause of an exit waits longer for a service that systemd is known to have.
func TestAServiceIsKnownWhileItsNoticesQueueUp(t *testing.T) {
	n := newNode(t)
	n.Env.RequestTimeout = time.Hour
	n.Start()
	n.Mkdir("/system.slice/loop.service")
	n.AwaitState("systemd", workload.SourceUp)
	n.bus.do(func() { n.bus.manner = hangsAtAnExit })
	n.bus.play("loop.service", start, exits("activating/auto-restart", "exit-code", 7), start)
	found := n.Until("its restarts", func(f sourcetest.Found) bool { return f.Target("loop.service").Restarts.OK })
	sourcetest.Equal(t, "not running", found.Inactive, nil)
}

func TestWhatEndedBeforeTheStartIsListed(t *testing.T) {
	n := newNode(t)
	for name, end := range map[string]step{
		"crashed": dies(failed, "signal", 11), "killed": dies(failed, "signal", 9), "oom": dies(failed, "oom-kill", 9),
		"slow-start": dies(failed, "timeout", 15), "slow-stop": dies(failed, "timeout", 9), "stopped": dies(dead, "success", 15),
		"job": exits(dead, "success", 0).with(properties{"Type": "oneshot"}), "running": start,
	} {
		n.bus.play(name+".service", start, end)
	}
	n.bus.play("never-ran.service", step{dead, nil})
	n.Start()
	sourcetest.Equal(t, "states", n.settle(), []string{
		"crashed.service failed signal", "killed.service stopped stopped", "oom.service failed oom",
		"slow-start.service failed timeout", "slow-stop.service stopped stopped", "stopped.service stopped stopped",
	})
	n.bus.play("running.service", exits(failed, "exit-code", 2))
	n.settle()
	sourcetest.Equal(t, "events", n.history(), "error=2")
}

func TestAQuietNodeGetsNoRequest(t *testing.T) {
	n := newNode(t)
	n.Mkdir("/system.slice/up.service")
	n.bus.play("up.service", start)
	n.bus.play("mark.service", start)
	n.bus.play("down.service", start, exits(dead, "success", 0))
	n.Start()
	n.settle()
	n.bus.do(func() { n.bus.requests = 0 })
	for range 20 {
		n.settle()
	}
	n.bus.do(func() { sourcetest.Equal(t, "requests", n.bus.requests, 0) })
}

func TestUnitsThatSystemdDropsOrDisables(t *testing.T) {
	n := startNode(t)
	n.bus.play("a.service", start, exits(failed, "exit-code", 1))
	n.bus.play("b.service", start, exits(dead, "success", 0))
	removed := []any{"a.service", dbus.ObjectPath("/a")}
	n.bus.managerSays("Reloading", true)
	n.bus.managerSays("UnitRemoved", removed...)
	n.bus.managerSays("Reloading", false)
	sourcetest.Equal(t, "after a reload", n.settle(), []string{"a.service failed error", "b.service stopped completed"})

	n.bus.managerSays("UnitRemoved", removed...)
	n.bus.do(func() { n.bus.units["b.service"]["UnitFileState"] = "disabled" })
	n.bus.managerSays("UnitFilesChanged")
	sourcetest.Equal(t, "at last", n.settle(), nil)
}

func TestAServiceIsNamedAsItsCgroupIs(t *testing.T) {
	n := startNode(t)
	for _, unit := range []string{"systemd-nspawn@web.service", sourcetest.IDA + "-1f2e.service", "run-p12-i34.service"} {
		n.bus.play(unit, start, exits(failed, "exit-code", 1))
	}
	sourcetest.Equal(t, "states", n.settle(), []string{"machine-web failed error", "run-p12-i34.service failed error"})
	var apps []string
	for _, e := range n.Events {
		apps = append(apps, e.Appname+" "+e.Orchestrator)
	}
	sourcetest.Equal(t, "events", apps, []string{"web nspawn", "web nspawn", "run systemd", "run systemd"})
}

func TestOnlySystemdIsBelieved(t *testing.T) {
	n := startNode(t)
	n.bus.do(func() {
		n.bus.announce(":1.66", "a.service", properties{"ActiveState": "failed", "SubState": "failed", "Result": "oom-kill"})
		n.bus.announce(systemdOwner, "b.service", properties{"ActiveState": []string{"odd"}, "Job": "odd", "InvocationID": 1.5})
		n.bus.signal(systemdOwner, "/", prefix+"Manager.UnitRemoved")
	})
	sourcetest.Equal(t, "states", n.settle(), nil)
	n.WantLogged("panicked", 0)
}

func TestABusThatFailsIsExplained(t *testing.T) {
	for name, test := range map[string]struct {
		manner       manner
		reason, cure string
	}{
		"hung":            {hangs, "has not answered", "systemctl status"},
		"an unknown user": {hangsUp, "refuses the exporter as user", "/etc/passwd"},
		"a policy":        {denies, "refuses the exporter: AccessDenied", "policy"},
		"no systemd":      {lacksSystemd, "not on the bus", "systemctl status"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			if n.bus.do(func() { n.bus.manner = test.manner }); test.manner == hangs {
				n.Env.RequestTimeout = 50 * time.Millisecond
			}
			n.Mkdir("/system.slice/a.service")
			n.Start()
			status := n.Want("a.service a/ systemd").Status("systemd")
			if status.State != workload.SourceDown || !strings.Contains(status.Reason, test.reason) || !strings.Contains(status.Cure, test.cure) {
				t.Errorf("the status is %+v, want it down with %q and %q", status, test.reason, test.cure)
			}
		})
	}
}

func TestABusThatFailsWhileTheServicesAreAdopted(t *testing.T) {
	// The notice and the failure are both there, and either may be taken first.
	for try := range 20 {
		t.Run(fmt.Sprint(try), func(t *testing.T) {
			n := newNode(t)
			n.bus.play("a.service", start)
			n.bus.do(func() { n.bus.manner = hangsUpAfterTheList })
			n.Start()
			n.AwaitState("systemd", workload.SourceDown)
			n.WantLogged("panic", 0)
			sourcetest.Equal(t, "events", n.history(), "")
		})
	}
}

func TestAMissingBusHasACureOnlyUnderSystemd(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Start()
	sourcetest.Equal(t, "the cure under another init", n.Step().Status("systemd").Cure, "")
	n.Mkdir("/init.scope")
	if status := n.Step().Status("systemd"); status.State != workload.SourceAbsent || !strings.Contains(status.Cure, "mount /run/dbus") {
		t.Errorf("the status is %+v", status)
	}
}

func TestNoStateWhileTheBusIsDown(t *testing.T) {
	for name, fail := range map[string]func(*node){
		"the bus restarts": func(n *node) { n.bus.manner, _ = hangsUp, n.bus.client.Close() },
		"systemd restarts": func(n *node) {
			n.bus.manner = lacksSystemd
			n.bus.signal("org.freedesktop.DBus", "/", "org.freedesktop.DBus.NameOwnerChanged", "org.freedesktop.systemd1", systemdOwner, "")
		},
		"it hangs, and a service starts": func(n *node) {
			n.bus.manner = hangs
			n.Mkdir("/system.slice/new.service")
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.Env.RequestTimeout = 2 * time.Second
			n.Start()
			n.bus.play("a.service", start, dies(failed, "signal", 9))
			want := []string{"a.service failed signal"}
			sourcetest.Equal(t, "before", n.settle(), want)

			n.bus.do(func() { fail(n) })
			n.AwaitState("systemd", workload.SourceDown)
			sourcetest.Equal(t, "meanwhile", n.Step().Inactive, nil)

			n.bus.do(func() { n.bus.manner = answers })
			n.AwaitState("systemd", workload.SourceUp)
			sourcetest.Equal(t, "after", n.settle(), want)
			sourcetest.Equal(t, "events", n.history(), "start signal=137")
		})
	}
}
