package dockerapi

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	// gracePeriod is the time that both runtimes give a container to stop, unless told otherwise.
	gracePeriod = 10 * time.Second
	// oomDelay is how far apart the events of an OOM kill and of the exit that it causes may be. Docker tells of an exit only
	// after cleaning up, which it gives this long.
	oomDelay = 30 * time.Second
)

// A run is what events have told of a container since it last started. A zero time stands for no such event.
type run struct {
	started, ended time.Time
	exitCode       procfs.Maybe[int]

	// stopped says that the runtime was asked to stop the container.
	stopped bool
	// signalled is when someone last sent a signal through the runtime. Podman does not say which.
	signalled time.Time
	signal    unix.Signal
	// outOfMemory is when a process was last OOM-killed, which Docker tells. Podman only marks the exit.
	outOfMemory time.Time
	oomKilled   bool
}

// cause is empty where the runtime knows no more than the exit code. A container can survive both a signal and the loss of
// a child, so neither explains an exit that does not fit it.
func (r *run) cause() workload.Cause {
	killed := r.exitCode.Value == daemon.KilledCode
	switch {
	case r.signal == unix.SIGKILL:
		return workload.StoppedCause
	case killed && r.ended.Sub(r.outOfMemory).Abs() < oomDelay:
		return workload.OOMCause
	case r.stopped:
		return workload.StoppedCause
	case killed && r.oomKilled:
		return workload.OOMCause
	case r.endedAtSignal():
		return workload.StoppedCause
	default:
		return ""
	}
}

func (r *run) endedAtSignal() bool {
	diedOf := unix.Signal(r.exitCode.Value - daemon.SignalBase)
	soon := r.ended.Sub(r.signalled) <= gracePeriod
	if r.signal == 0 {
		return soon && slices.Contains([]unix.Signal{unix.SIGKILL, unix.SIGTERM, unix.SIGINT, unix.SIGHUP}, diedOf)
	}
	return r.signal == diedOf || soon && (r.signal == unix.SIGTERM || r.signal == unix.SIGINT)
}

// exit returns the event of a run that has ended, but for its time.
func (r *run) exit() workload.Event {
	const lastSignal = 64
	e := workload.Event{Kind: workload.Exited, ExitCode: r.exitCode, Cause: r.cause()}
	// The runtimes give the same code for "exit 137" as for SIGKILL, so only a cause shows that there was a signal.
	if signal := r.exitCode.Value - daemon.SignalBase; e.Cause != "" && signal > 0 && signal <= lastSignal {
		e.Signal = procfs.Some(signal)
	}
	if !r.started.IsZero() && !r.ended.Before(r.started) {
		e.Ran = procfs.Some(r.ended.Sub(r.started))
	}
	return e
}
