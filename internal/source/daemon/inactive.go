package daemon

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/workload"
)

// The exit codes of a process that a signal has ended.
const (
	SignalBase     = 128
	KilledCode     = SignalBase + int(unix.SIGKILL)
	TerminatedCode = SignalBase + int(unix.SIGTERM)
)

// CauseOfCode is the cause of an exit of which only the code is known. witnessed says that the exporter has followed the
// runtime's events at the time. Where it has not, SIGTERM and SIGKILL are taken for a stop.
func CauseOfCode(code int, witnessed bool) workload.Cause {
	switch {
	case code == 0:
		return workload.CompletedCause
	case code < 0:
		return workload.UnknownCause
	case code != KilledCode && code != TerminatedCode:
		return workload.ErrorCause
	case witnessed:
		return workload.UnknownCause
	default:
		return workload.StoppedCause
	}
}

// StateAfter is the state of a container that has ended and is not about to restart.
func StateAfter(cause workload.Cause) workload.State {
	if cause == workload.CompletedCause || cause == workload.StoppedCause || cause == workload.UnknownCause {
		return workload.StoppedState
	}
	return workload.FailedState
}

// SetInactive marks c as not running. It is the last thing to do to c before it is put.
func (c *Container) SetInactive(state workload.State, cause workload.Cause, ended time.Time) {
	if len(c.Places) > 0 {
		c.Cgroup = c.Places[0]
	}
	c.Health = ""
	c.Inactive = &workload.Inactive{Target: &c.Target, State: state, Cause: cause, Ended: ended}
}

// Inactive lists the containers that are not running, by id, and none while the daemon is down.
func (cs *Containers) Inactive() []*workload.Inactive {
	if !cs.Daemon.IsUp() {
		return nil
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if !cs.inactiveIsCurrent {
		cs.inactive, cs.inactiveIsCurrent = nil, true
		for _, c := range cs.containers {
			if c.Inactive != nil {
				cs.inactive = append(cs.inactive, c.Inactive)
			}
		}
		slices.SortFunc(cs.inactive, func(a, b *workload.Inactive) int {
			return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Namespace, b.Namespace))
		})
	}
	return cs.inactive
}
