package systemd

import (
	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// The values of si_code.
const (
	childExited = 1
	childKilled = 2
	childDumped = 3
)

// killedBy is what a shell adds to a signal's number.
const killedBy = 128

// cause says why a run has ended. systemd has one result for the kernel's OOM kill and for systemd-oomd's.
func (o outcome) cause(askedToStop bool) workload.Cause {
	if askedToStop && o.result != "oom-kill" {
		return workload.StoppedCause
	}
	switch o.result {
	case "success", "exec-condition":
		return workload.CompletedCause
	case "exit-code", "protocol", "resources":
		return workload.ErrorCause
	case "signal", "core-dump":
		return workload.SignalCause
	case "timeout", "watchdog":
		return workload.TimeoutCause
	case "oom-kill":
		return workload.OOMCause
	}
	return workload.UnknownCause
}

// looksStopped is for a run that nobody watched, since systemd keeps no record of a request to stop. A time limit
// that SIGTERM was enough for is that of the start or of the run.
func (o outcome) looksStopped() bool {
	code, _ := o.exit()
	switch o.result {
	case "success", "signal", "exit-code":
		return code.Value == killedBy+int(unix.SIGTERM) || code.Value == killedBy+int(unix.SIGKILL)
	case "timeout":
		return code.Value == killedBy+int(unix.SIGKILL)
	}
	return false
}

// exit returns how the main process ended, if there was one.
func (o outcome) exit() (code, signal procfs.Maybe[int]) {
	switch status := int(o.mainStatus); o.mainCode {
	case childExited:
		code = procfs.Some(status)
	case childKilled, childDumped:
		code, signal = procfs.Some(killedBy+status), procfs.Some(status)
	}
	return code, signal
}
