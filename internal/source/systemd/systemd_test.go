package systemd_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-kit/log"
	"github.com/godbus/dbus/v5"
	"go.uber.org/goleak"

	"github.com/workloadexporter/workload_exporter/internal/source"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/internal/source/systemd"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// A node passes what its source states to a book of runs.
type node struct {
	*sourcetest.Node
	bus   *fakeBus
	marks uint32
	book  *runs.Book
	views runs.Views
	heard []runs.Heard
}

func newNode(t *testing.T) *node {
	n := sourcetest.NewNode(t)
	n.Mkdir("/init.scope")
	return &node{Node: n, bus: serveBus(n), book: runs.NewBook(runs.Config{Retention: time.Hour, Logger: log.NewNopLogger()})}
}

func startNode(t *testing.T) *node {
	n := newNode(t)
	n.Start()
	return n
}

// restart gives the same bus and book to a new source.
func (n *node) restart() {
	n.Close()
	n.Finder = source.New(n.Env, systemd.Runtime)
	n.TB.Cleanup(n.Close)
	n.Start()
}

func (n *node) until(what string, done func(sourcetest.Found) bool) sourcetest.Found {
	n.TB.Helper()
	return n.Until(what, func(f sourcetest.Found) bool {
		n.heard = append(n.heard, f.Heard...)
		var timed []runs.AppName
		for _, timer := range f.Timers {
			timed = append(timed, runs.AppName{App: timer.App})
		}
		n.views = n.book.Take(&runs.Step{Timed: timed, Time: time.Now(), Uptime: time.Since(sourcetest.LongAgo), Facts: runs.Facts{Reports: f.Reports, Heard: f.Heard}})
		return done(f)
	})
}

// settle steps until all that systemd has announced has arrived, and describes what is not running.
func (n *node) settle() (inactive []string) {
	var found sourcetest.Found
	for range 2 { // The second is later than any time that the source has given to a signal without one.
		n.marks++
		n.bus.play("mark.service", step{"activating/auto-restart", properties{"NRestarts": n.marks}})
		found = n.until("the mark", func(f sourcetest.Found) bool {
			return slices.ContainsFunc(f.Inactive, func(w *workload.Inactive) bool { return w.Appname == "mark" && w.Restarts.Value == uint64(n.marks) })
		})
	}
	for _, w := range found.Inactive {
		if w.Appname != "mark" {
			inactive = append(inactive, fmt.Sprint(w.ID, " ", runs.StateOf(w.State, n.book.Latest(w.ID))))
		}
	}
	return inactive
}

func (n *node) runs() []*runs.Run {
	return slices.SortedFunc(slices.Values(n.views.Runs), func(a, b *runs.Run) int { return cmp.Compare(a.Serial, b.Serial) })
}

// history describes the runs so far.
func (n *node) history() string {
	var all []string
	for _, r := range n.runs() {
		text := cmp.Or(string(r.Cause), string(r.State))
		if r.ExitCode.OK {
			text += fmt.Sprint("=", r.ExitCode.Value)
		}
		all = append(all, text)
	}
	return strings.Join(all, " ")
}

const dead, failed, terminating = "inactive/dead", "failed/failed", "deactivating/stop-sigterm"

var (
	asked   = step{terminating, stopJob}
	oneshot = step{"activating/start", start.changes}.with(properties{"Type": "oneshot", "Job": job{5, "/job/5"}})
	// preparing has no main process yet.
	preparing = step{"activating/start-pre", start.changes}.with(properties{"ExecMainStartTimestamp": uint64(0)})
)

func result(state, result string) step {
	return step{state, properties{"Result": result}}
}

type command struct {
	Path                                               string
	Arguments                                          []string
	MayFail                                            bool
	Started, StartedMonotonic, Exited, ExitedMonotonic uint64
	PID                                                uint32
	Code, Status                                       int32
}

// ran says that a command has started after all else, and exited.
func ran(line string, status int32) properties {
	return properties{line: []command{{Started: 1 << 60, Exited: 1 << 60, Code: 1, Status: status}}}
}

func TestCausesAndStates(t *testing.T) {
	notifying := start.with(properties{"NotifyAccess": "all"})
	for name, test := range map[string]struct {
		steps       []step
		runs, state string
		// onRecord is what the record alone tells, where that is less.
		onRecord string
	}{
		"exit 0":                     {steps: []step{start, exits(dead, "success", 0)}, runs: "completed=0", state: "stopped"},
		"a status of success":        {steps: []step{start, exits(dead, "success", 3)}, runs: "completed=3", state: "stopped"},
		"not enabled":                {steps: []step{start.with(properties{"UnitFileState": "disabled"}), exits(dead, "success", 0)}, runs: "completed=0"},
		"a Quadlet":                  {steps: []step{notifying.with(properties{"UnitFileState": "generated"}), exits(dead, "success", 0)}, runs: "completed=0", state: "stopped"},
		"exit 137":                   {steps: []step{start, exits(failed, "exit-code", 137)}, runs: "error=137", state: "failed"},
		"a crash":                    {steps: []step{start, dies(failed, "signal", 11)}, runs: "signal=139", state: "failed"},
		"a stranger's SIGKILL":       {steps: []step{start, dies(failed, "signal", 9)}, runs: "signal=137", state: "failed"},
		"a stranger's SIGTERM":       {steps: []step{start, dies(dead, "success", 15)}, runs: "signal=143", state: "stopped"},
		"a broken pipe":              {steps: []step{start, dies(dead, "success", 13)}, runs: "signal=141", state: "stopped"},
		"a SIGTERM that is expected": {steps: []step{start.with(properties{"SuccessExitStatus": struct{ A, B []int32 }{B: []int32{15}}}), dies(dead, "success", 15)}, runs: "completed=143", state: "stopped"},
		"another expected signal":    {steps: []step{start, dies(dead, "success", 10)}, runs: "completed=138", state: "stopped"},
		"an OOM kill":                {steps: []step{start, result(terminating, "oom-kill"), exits(failed, "oom-kill", 137)}, runs: "oom=137", state: "failed"},
		"a slow start":               {steps: []step{oneshot, result(terminating, "timeout"), dies(failed, "timeout", 15)}, runs: "timeout=143", state: "failed"},
		"a limit on the run's time":  {steps: []step{start.with(properties{"RuntimeMaxUSec": uint64(1)}), result(terminating, "timeout"), dies(failed, "timeout", 9)}, runs: "timeout=137", state: "failed"},
		"the watchdog":               {steps: []step{start, result("deactivating/stop-watchdog", "watchdog"), dies(failed, "watchdog", 6)}, runs: "timeout=134", state: "failed"},
		"a stop":                     {steps: []step{notifying, asked, dies(dead, "success", 15)}, runs: "stopped=143", state: "stopped"},
		"a stop that ends in exit 1": {steps: []step{start, asked, exits(failed, "exit-code", 1)}, runs: "stopped=1", state: "stopped"},
		"a Quadlet's stop":           {steps: []step{notifying, step{"deactivating/stop", stopJob}.with(ran("ExecStop", 0)), exits(failed, "exit-code", 1)}, runs: "stopped=1", state: "stopped"},
		"a stop with SIGKILL":        {steps: []step{start, asked, result("deactivating/stop-sigkill", "timeout"), dies(failed, "timeout", 9)}, runs: "stopped=137", state: "stopped"},
		"a stop of a job":            {steps: []step{oneshot, asked, dies(failed, "signal", 15)}, runs: "stopped=143", state: "stopped", onRecord: "unknown=143"},
		"an OOM kill in a stop":      {steps: []step{start, asked, dies(failed, "oom-kill", 9)}, runs: "oom=137", state: "failed"},
		"a restart":                  {steps: []step{start, asked, dies(dead, "success", 15), start}, runs: "stopped=143 running", onRecord: "running"},
		"STOPPING=1":                 {steps: []step{notifying, {terminating, nil}, exits(dead, "success", 0)}, runs: "completed=0", state: "stopped", onRecord: "unknown=0"},
		"a job's ExecStopPost":       {steps: []step{oneshot, exits("deactivating/stop-post", "success", 0), {dead, nil}}, runs: "completed=0"},
		"RemainAfterExit":            {steps: []step{oneshot, exits("active/exited", "success", 0), {"deactivating/stop", stopJob}, {dead, nil}}, runs: "completed=0"},
		"a script that has exited":   {steps: []step{oneshot, exits("active/exited", "success", 0)}, runs: "completed=0", onRecord: "completed"},
		"ExecCondition":              {steps: []step{{"activating/condition", preparing.changes}, result(dead, "exec-condition")}},
		"a failed ExecStartPre":      {steps: []step{preparing, result(failed, "exit-code").with(ran("ExecStartPre", 4))}, runs: "start_failed=4", state: "failed"},
		"a failed ExecStartPost":     {steps: []step{oneshot, exits("activating/start-post", "success", 0), result(failed, "exit-code").with(ran("ExecStartPost", 8))}, runs: "error=8", state: "failed"},
		"a daemon's ExecStartPost":   {steps: []step{{"activating/start-post", start.changes}, result(terminating, "exit-code").with(ran("ExecStartPost", 8)), dies(failed, "exit-code", 15)}, runs: "error=8", state: "failed"},
		"a failed ExecStopPost":      {steps: []step{start, exits("deactivating/stop-post", "success", 0), result(failed, "exit-code")}, runs: "error", state: "failed"},
		"a missing program":          {steps: []step{start, exits(failed, "exit-code", 203)}, runs: "start_failed=203", state: "failed"},
		"a missing user":             {steps: []step{preparing, result(failed, "exit-code").with(ran("ExecStartPre", 217))}, runs: "start_failed=217", state: "failed"},
		"a program's own 203":        {steps: []step{start, exits(failed, "exit-code", 203).with(properties{"ExecMainHandoffTimestamp": uint64(1)})}, runs: "error=203", state: "failed"},
		"a missing file":             {steps: []step{step{failed, preparing.changes}.with(properties{"Result": "resources"}), {failed, nil}}, runs: "start_failed", state: "failed"},
		"a pause to restart":         {steps: []step{start, exits(failed, "exit-code", 1), {"activating/auto-restart", nil}}, runs: "error=1", state: "restarting"},
		"too many starts":            {steps: []step{start, exits(dead, "success", 0), result(failed, "start-limit-hit")}, runs: "completed=0 start_failed", state: "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			n := startNode(t)
			n.bus.play("a.service", test.steps...)
			for _, when := range []string{"watched", "after a restart of the exporter"} {
				sourcetest.Equal(t, "state, "+when, strings.TrimPrefix(strings.Join(n.settle(), ","), "a.service "), test.state)
				sourcetest.Equal(t, "runs, "+when, n.history(), test.runs)
				n.restart()
			}

			n = newNode(t)
			n.bus.play("a.service", test.steps...)
			n.Start()
			if state := n.settle(); test.onRecord == "" {
				sourcetest.Equal(t, "state on record", strings.TrimPrefix(strings.Join(state, ","), "a.service "), test.state)
			}
			sourcetest.Equal(t, "runs on record", n.history(), cmp.Or(test.onRecord, test.runs))
		})
	}
}

func TestARunCountsThoughTheNextOnesCgroupIsEmpty(t *testing.T) {
	n := startNode(t)
	n.WriteFile("/cgroup/system.slice/a.service/cgroup.events", "populated 0\nfrozen 0\n")
	n.WriteFile("/cgroup/system.slice/a.service/cpu.stat", "usage_usec 0\nuser_usec 0\nsystem_usec 0\n")
	n.bus.play("a.service", start, exits(failed, "exit-code", 1))
	n.settle()
	if run := n.book.Latest("a.service"); run == nil || run.Cause != runs.ErrorCause {
		t.Errorf("its latest run is %+v", run)
	}
}

func TestARunOnRecordHasItsOwnTimesOrNone(t *testing.T) {
	n := newNode(t)
	n.bus.play("a.service", start, exits(failed, "exit-code", 1))
	n.bus.play("b.service", start, exits(failed, "exit-code", 1), step{"", properties{"InactiveEnterTimestamp": uint64(0)}})
	n.Start()
	n.settle()
	a, b := n.book.Latest("a.service"), n.book.Latest("b.service")
	sourcetest.Equal(t, "start", a.Started, n.bus.timeOf("a.service", "InactiveExitTimestamp"))
	sourcetest.Equal(t, "end", a.Ended, n.bus.timeOf("a.service", "InactiveEnterTimestamp"))
	sourcetest.Equal(t, "an end that nobody can tell", []any{b.Cause, b.Ended}, []any{runs.ErrorCause, time.Time{}})
}

func TestAnExitHasTheFiguresOfItsOwnRun(t *testing.T) {
	n := startNode(t)
	used := start.with(properties{"Slice": "shop-db.slice", "CPUUsageNSec": uint64(3e9), "MemoryPeak": uint64(4096)})
	n.Mkdir("/shop.slice/shop-db.slice/lingers.service")
	n.bus.play(`pg@a\x2db.service`, used, exits(failed, "exit-code", 1), start, dies(failed, "signal", 6))
	n.bus.play("lingers.service", used)
	n.settle()
	n.bus.play("lingers.service", exits(dead, "success", 0), used, exits(dead, "success", 0), used, exits(dead, "success", 0))
	n.bus.play("delegates.service", used.with(properties{"Delegate": true}), exits(dead, "success", 0))
	n.settle()
	figures := func(r *runs.Run) []any { return []any{r.App, r.CPUTime.Value, r.MemoryPeak.Value} }
	pg := workload.App{Appname: "pg", Entrypoint: "a-b", Orchestrator: "systemd"}
	first := slices.IndexFunc(n.runs(), func(r *runs.Run) bool { return r.App == pg })
	sourcetest.Equal(t, "a run that another has followed", figures(n.runs()[first]), []any{pg, "0s", 0})
	sourcetest.Equal(t, "the latest", figures(n.book.Latest(`pg@a\x2db.service`)), []any{pg, "3s", 4096})
	sourcetest.Equal(t, "in the cgroup of the run before", figures(n.book.Latest("lingers.service"))[1:], []any{"3s", 0})
	sourcetest.Equal(t, "with cgroups of its own", figures(n.book.Latest("delegates.service"))[1:], []any{"0s", 0})
}

func TestAScriptThatLeavesADaemonHasNotExited(t *testing.T) {
	n := startNode(t)
	n.Mkdir("/system.slice/sysv.service")
	n.bus.play("sysv.service", start, exits("active/exited", "success", 0))
	n.settle()
	sourcetest.Equal(t, "runs", n.history(), "running")
}

func TestEveryRestartCountsAndCostsAtMostOneQuestion(t *testing.T) {
	const restarts = 18
	n := startNode(t)
	n.Mkdir("/system.slice/loop.service", sourcetest.UserManager+"/loop.service")
	n.bus.play("loop.service", start)
	n.settle()
	n.restart() // Without the ping for a cgroup that systemd has yet to announce.
	n.settle()
	n.bus.do(func() { n.bus.requests = 0 })
	for i := range uint32(restarts) {
		n.bus.play("loop.service", exits("failed/failed-before-auto-restart", "exit-code", 7), step{"activating/auto-restart", properties{"NRestarts": i + 1}}, start)
	}
	sourcetest.Equal(t, "not running", n.settle(), nil)
	sourcetest.Equal(t, "runs", n.history(), strings.Repeat("error=7 ", restarts)+"running")
	sourcetest.Equal(t, "restarts", n.Step().Target("loop.service").Restarts, procfs.Some[uint64](restarts))
	sourcetest.Equal(t, "those of a user's namesake", n.Step().Target("1000/loop.service").Restarts.OK, false)
	n.bus.do(func() {
		if n.bus.questionsAboutRuns > restarts || n.bus.requests != 2*n.bus.questionsAboutRuns {
			t.Errorf("%d runs took %d requests, of which %d were for the peak", restarts, n.bus.requests, n.bus.questionsAboutRuns)
		}
	})
}

func TestSystemdIsNotHeardPastAnOpenQuestion(t *testing.T) {
	n := newNode(t)
	n.Env.RequestTimeout = time.Hour
	n.Start()
	n.bus.play("a.service", start)
	n.settle()
	quiet := time.Now()
	n.until("a quiet bus to be heard", func(f sourcetest.Found) bool { return f.Heard[0].Until.After(quiet) })

	n.bus.do(func() { n.bus.manner = hangsAtAnExit })
	n.bus.play("a.service", exits(failed, "exit-code", 7))
	ended := n.bus.timeOf("a.service", "InactiveEnterTimestamp")
	n.until("time to pass", func(sourcetest.Found) bool { return time.Since(ended) > 1500*time.Millisecond })
	if until := n.heard[len(n.heard)-1].Until; !until.Before(ended) {
		t.Errorf("systemd is heard until %v, but the exit at %v has not been stated", until, ended)
	}
}

func TestWhatIsQueuedIsStatedWhenTheBusFails(t *testing.T) {
	n := newNode(t)
	n.Env.RequestTimeout = time.Second
	n.Start()
	n.bus.do(func() { n.bus.manner = hangsAtAnExit })
	n.bus.play("a.service", start, exits(failed, "exit-code", 1))
	n.until("the question", func(sourcetest.Found) (asked bool) {
		n.bus.do(func() { asked = n.bus.questionsAboutRuns > 0 })
		return asked
	})
	n.bus.play("a.service", start, exits(failed, "exit-code", 2), start)
	n.bus.do(func() { n.bus.manner = answers })
	n.until("a new connection", func(sourcetest.Found) bool { return n.heard[len(n.heard)-1].Since.After(n.heard[0].Since) })
	n.settle()
	sourcetest.Equal(t, "runs", n.history(), "error=1 error=2 running")
}

func TestAFailedDependencyIsOneFailedStart(t *testing.T) {
	fail := func(n *node) {
		n.bus.play("a.service", step{"", nil})
		n.bus.play("data.mount", step{"activating/mounting", nil}, step{failed, properties{"RequiredBy": []string{"a.service", "unwanted.service"}}})
		n.bus.play("unwanted.service", step{"", properties{"UnitFileState": "disabled"}})
		n.bus.managerSays("JobRemoved", uint32(7), dbus.ObjectPath("/job/7"), "a.service", "dependency")
	}
	watched, missed := startNode(t), newNode(t)
	for _, n := range []*node{watched, missed} {
		fail(n)
	}
	missed.Start()
	for _, n := range []*node{watched, missed} {
		for range 2 {
			sourcetest.Equal(t, "states", n.settle(), []string{"a.service failed"})
			sourcetest.Equal(t, "runs", n.history(), "start_failed")
			n.restart()
		}
		n.settle()
		n.bus.managerSays("JobRemoved", uint32(8), dbus.ObjectPath("/job/8"), "a.service", "dependency")
		n.bus.managerSays("JobRemoved", uint32(9), dbus.ObjectPath("/job/9"), "a.service", "canceled")
		n.bus.play("a.service", start)
		sourcetest.Equal(t, "states at last", n.settle(), nil)
		sourcetest.Equal(t, "runs at last", n.history(), "start_failed start_failed running")
	}
}

func TestAShutdownIsHeard(t *testing.T) {
	n := startNode(t)
	for _, unit := range []string{"a.service", "shutdown.target"} {
		n.bus.managerSays("JobNew", uint32(7), dbus.ObjectPath("/job/7"), unit)
		n.settle()
		sourcetest.Equal(t, "shutting down after a job for "+unit, n.heard[len(n.heard)-1].ShuttingDown, unit == "shutdown.target")
		sourcetest.Equal(t, "the timers, which a shutdown stops, are unknown", n.Step().Timers == nil, unit == "shutdown.target")
	}
}

func TestAQuietNodeGetsNoRequest(t *testing.T) {
	n := newNode(t)
	n.Mkdir("/system.slice/up.service")
	n.bus.play("up.service", start)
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
	sourcetest.Equal(t, "after a reload", n.settle(), []string{"a.service failed", "b.service stopped"})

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
	sourcetest.Equal(t, "states", n.settle(), []string{"machine-web failed", "run-p12-i34.service failed"})
	var apps []string
	for _, e := range n.runs() {
		apps = append(apps, e.Appname+" "+e.Orchestrator)
	}
	slices.Sort(apps)
	sourcetest.Equal(t, "runs", apps, []string{"run systemd", "web nspawn"})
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
			sourcetest.Equal(t, "runs", n.history(), "")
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
			want := []string{"a.service failed"}
			sourcetest.Equal(t, "before", n.settle(), want)

			n.bus.do(func() { fail(n) })
			n.AwaitState("systemd", workload.SourceDown)
			sourcetest.Equal(t, "meanwhile", n.Step().Inactive, nil)

			n.bus.do(func() { n.bus.manner = answers })
			n.AwaitState("systemd", workload.SourceUp)
			sourcetest.Equal(t, "after", n.settle(), want)
			sourcetest.Equal(t, "runs", n.history(), "signal=137")
		})
	}
}
