package systemd

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"
	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A usec is a time as systemd gives it, in microseconds. Zero and infinity both mean that there is none.
type usec uint64

const infinity = 1<<64 - 1

func (t usec) time() time.Time {
	if t == 0 || t == infinity {
		return time.Time{}
	}
	return time.UnixMicro(int64(t))
}

// A record is what systemd keeps of a service's present or latest run. It sends all of it at every change.
type record struct {
	phase
	result              string
	restarts            uint32
	main                process
	mainPID, controlPID uint32
}

// A phase is the part of a record that any kind of unit has.
type phase struct {
	activeState, subState string
	// invocation is new at each start.
	invocation                                                  []byte
	since, inactiveExit, activeEnter, activeExit, inactiveEnter usec
	// conditionsChecked is when a start last got as far as its conditions.
	conditionsChecked usec
	conditionsMet     bool
	job               struct {
		ID   uint32
		Path dbus.ObjectPath
	}
}

func (p *phase) unitProperties() []property {
	return []property{
		{"ActiveState", &p.activeState}, {"SubState", &p.subState}, {"InvocationID", &p.invocation}, {"Job", &p.job},
		{"InactiveExitTimestamp", &p.inactiveExit}, {"ActiveEnterTimestamp", &p.activeEnter}, {"ActiveExitTimestamp", &p.activeExit},
		{"InactiveEnterTimestamp", &p.inactiveEnter}, {"ConditionTimestamp", &p.conditionsChecked}, {"ConditionResult", &p.conditionsMet},
		{"StateChangeTimestamp", &p.since},
	}
}

func (r *record) serviceProperties() []property {
	return append(r.outcomeProperties(), property{"MainPID", &r.mainPID}, property{"ControlPID", &r.controlPID})
}

func (r *record) outcomeProperties() []property {
	return []property{
		{"Result", &r.result}, {"NRestarts", &r.restarts},
		{"ExecMainCode", &r.main.code}, {"ExecMainStatus", &r.main.status}, {"ExecMainStartTimestamp", &r.main.started},
		{"ExecMainExitTimestamp", &r.main.exited}, {"ExecMainHandoffTimestamp", &r.main.handedOff},
	}
}

func (p *phase) isStarting() bool {
	return slices.Contains([]string{"condition", "start-pre", "start", "start-post"}, p.subState)
}

func (p *phase) isDown() bool {
	return p.activeState == "inactive" || p.activeState == "failed" || p.subState == "exited" || p.subState == "cleaning" || p.isRestarting()
}

func (p *phase) isRestarting() bool {
	return strings.Contains(p.subState, "auto-restart")
}

// started is for a run whose start nobody watched. To systemd, a restart begins as soon as the run before has ended.
func (r *record) started() usec {
	if r.restarts > 0 || r.isRestarting() || r.wasHeldForRestart() {
		return r.main.started
	}
	return r.inactiveExit
}

// ended is for a run whose end nobody watched.
func (r *record) ended() usec {
	if r.wasHeldForRestart() || r.isRestarting() || r.result == "start-limit-hit" {
		return r.main.exited
	}
	if r.subState == "exited" {
		return cmp.Or(r.main.exited, r.since)
	}
	return r.inactiveEnter
}

// wasHeldForRestart reports whether the unit's own times are those of a wait for a restart that never came.
func (r *record) wasHeldForRestart() bool {
	return r.main.exited != 0 && r.inactiveExit > r.main.exited
}

func (r *record) wasActive() bool {
	return r.main.started != 0 && r.activeEnter >= r.main.started || r.activeEnter != 0 && r.activeEnter >= r.inactiveExit
}

// stop is for a run whose end nobody watched. systemd keeps no record of a stop job, but its times and results often
// leave only one explanation.
func (r *record) stop(config *settings, stopCommands []command) runs.Stop {
	switch {
	case r.result == "oom-kill":
		return runs.StopUnstated
	case r.result == "watchdog", r.result == "exec-condition", r.result == "resources", r.result == "start-limit-hit", r.isRestarting(), r.subState == "exited":
		return runs.StopRuledOut
	case !r.wasActive():
		// A stop sends SIGTERM, and then SIGKILL with the result timeout. The limit on a start's time does the same.
		if r.result == "timeout" && !r.main.gaveWayTo(unix.SIGKILL) || r.result != "timeout" && r.main.exited != 0 && !r.main.gaveWayTo(unix.SIGTERM) {
			return runs.StopRuledOut
		}
		if r.result == "exit-code" && r.main.code != childExited {
			return runs.StopRuledOut // Another command has failed, and systemd has ended the rest.
		}
		return runs.StopPossible
	case r.main.exited == 0:
		return runs.StopPossible
	case r.main.exited <= r.activeExit, r.result == "timeout" && r.activeExit-r.activeEnter >= config.runtimeMax:
		return runs.StopRuledOut
	}
	// It began to stop while its main process lived. It may have said STOPPING=1, which runs no ExecStop= and sends no signal.
	if config.notifyAccess == "none" || r.main.code == childKilled && r.main.status == int32(unix.SIGTERM) || latestOf(stopCommands).started != 0 {
		return runs.StopAsked
	}
	return runs.StopPossible
}

// The values of waitid's si_code.
const (
	childExited = 1
	childKilled = 2
	childDumped = 3
)

// killedBy is what a shell adds to a signal's number.
const killedBy = 128

// A process is one that systemd has started for a run.
type process struct {
	// code is si_code, and zero until the process has ended.
	code, status int32
	// handedOff is when systemd was about to execute the program. It tells that since version 256.
	started, handedOff, exited usec
}

func (p process) exit() (code, signal procfs.Maybe[int]) {
	switch status := int(p.status); p.code {
	case childExited:
		code = procfs.Some(status)
	case childKilled, childDumped:
		code, signal = procfs.Some(killedBy+status), procfs.Some(status)
	}
	return code, signal
}

func (p process) gaveWayTo(signal unix.Signal) bool {
	code, _ := p.exit()
	return code.Value == killedBy+int(signal)
}

// explains reports whether the end of p would give a service that result.
func (p process) explains(result string) bool {
	return result == "exit-code" && p.code == childExited && p.status != 0 ||
		result == "signal" && p.code == childKilled || result == "core-dump" && p.code == childDumped
}

// setUpSteps has the statuses with which systemd's own child gives up before it executes the program. See systemd.exec(5).
var setUpSteps = map[int32]string{
	200: "enter its working directory", 203: "execute its program", 205: "set its resource limits", 208: "open its input",
	209: "open its output", 210: "enter its root directory", 216: "take its group", 217: "take its user", 218: "set its capabilities",
	219: "enter its cgroup", 222: "open its output", 224: "open its PAM session", 225: "set up its network", 226: "set up its namespaces",
	228: "filter its system calls", 229: "set its SELinux context", 231: "set its AppArmor profile", 233: "make its runtime directory",
	238: "make its state directory", 239: "make its cache directory", 240: "make its log directory",
	241: "make its configuration directory", 243: "load its credentials",
}

// longestSetUp tells those statuses from a program's own, where systemd does not say whether the program ran.
const longestSetUp = 5_000_000

// failedSetUp returns the step at which systemd gave up on p, or nothing.
func (p process) failedSetUp() string {
	if p.code != childExited || p.handedOff != 0 || p.exited-p.started > longestSetUp {
		return ""
	}
	return setUpSteps[p.status]
}

// A command is a line such as ExecStartPre=, and how it went in the latest run.
type command struct {
	Path                                               string
	Arguments                                          []string
	MayFail                                            bool
	Started, StartedMonotonic, Exited, ExitedMonotonic uint64
	PID                                                uint32
	Code, Status                                       int32
}

func latestOf(lists ...[]command) (latest process) {
	for _, c := range slices.Concat(lists...) {
		if usec(c.Started) > latest.started {
			latest = process{code: c.Code, status: c.Status, started: usec(c.Started), exited: usec(c.Exited)}
		}
	}
	return latest
}

// settings are the lines of a unit file that bear on its runs.
type settings struct {
	// slice is empty until systemd has told them.
	slice, kind, notifyAccess string
	delegates                 bool
	runtimeMax                usec
	success                   struct{ Statuses, Signals []int32 }
}

func (s *settings) properties() []property {
	return []property{
		{"Slice", &s.slice}, {"Type", &s.kind}, {"NotifyAccess", &s.notifyAccess}, {"Delegate", &s.delegates},
		{"RuntimeMaxUSec", &s.runtimeMax}, {"SuccessExitStatus", &s.success},
	}
}

// excuses reports whether it takes a line of the unit file to make the end of p a success.
func (s *settings) excuses(p process) bool {
	if p.code == childExited || p.code == 0 {
		return p.status != 0
	}
	alwaysClean := []unix.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGTERM, unix.SIGPIPE}
	return !slices.Contains(alwaysClean, unix.Signal(p.status)) || slices.Contains(s.success.Signals, p.status)
}
