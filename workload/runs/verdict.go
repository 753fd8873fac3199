package runs

import (
	"cmp"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/cgrouppath"
)

const (
	// emptiedWithin is how soon after a kill a cgroup must empty for the kill to have ended it, where no runtime speaks.
	emptiedWithin = 2 * time.Second
	// diesWithin is how long a process may take to die of a signal, and its runtime to say so.
	diesWithin = 30 * time.Second
	// stopsWithin is how long before an end the request to stop may have come. systemd allows 90 s by default.
	stopsWithin = 2 * time.Minute

	signalBase     = 128
	lastSignal     = 64
	killedCode     = signalBase + int(unix.SIGKILL)
	terminatedCode = signalBase + int(unix.SIGTERM)
)

// A record is all the facts of one run, merged.
type record struct {
	// report and life are zero where no runtime has spoken, or no cgroup was seen.
	report Report
	life   Life
	kills  []Kill
	// unheard says that a runtime was not heard for some of the time in which a stop may have been asked for.
	unheard bool
}

// judge gives the verdict on a run that is over.
func judge(r *record) Verdict {
	v := Verdict{State: StoppedState, ExitCode: r.report.ExitCode, Signal: r.report.Signal}
	var kill *Kill
	v.Cause, kill = r.cause()
	switch {
	case kill != nil:
		var hit Hit
		v.Cause, hit = shortage(kill, cmp.Or(r.life.Cgroup, r.report.Cgroup), r.ownLimit())
		v.MemoryLimit, v.MemoryLimitCgroup = hit.Limit, hit.Cgroup
	case !v.Cause.IsOOM() && r.ownLimit().Value != procfs.Unlimited:
		v.MemoryLimit = r.ownLimit()
	}
	// Container runtimes give one code for "exit 137" and for SIGKILL, so only the cause shows that there was a signal.
	if signal := v.ExitCode.Value - signalBase; signal > 0 && signal <= lastSignal && (v.Cause.IsOOM() || v.Cause == StoppedCause) {
		v.Signal = procfs.Some(signal)
	}
	// systemd calls a stray SIGTERM a success, and a runtime lists a bad status whether or not we know its cause.
	if v.Cause.isFault() && (v.Cause != SignalCause || r.report.Result != Succeeded) || v.Cause == UnknownCause && r.hasBadStatus() {
		v.State = FailedState
	}
	v.Evidence = r.evidence(&v)
	return v
}

// cause is the one place that decides why a run ended. The first case that holds wins. For an OOM kill by the kernel it
// also returns the kill, if a cgroup has counted one.
func (r *record) cause() (Cause, *Kill) {
	report := &r.report
	code := report.ExitCode
	killed := code == procfs.Some(killedCode)
	fatal := r.fatalKill()
	switch {
	case report.Result == LostToCrash || r.life.Reboot == Crashed:
		return NodeDownCause, nil
	case r.life.Reboot == ShutDown:
		return StoppedCause, nil
	case r.life.Reboot == Unwatched:
		return UnknownCause, nil

	case report.Result == KilledByOOMD || r.life.KilledByDaemon && (killed || !code.OK || report.Result == OutOfMemory):
		return OOMDaemonCause, nil
	case report.Result == OutOfMemory:
		// systemd stops a unit that has lost any process to the OOM killer, which can take long.
		return OOMCause, cmp.Or(fatal, clearest(r.kills))
	case report.Sent != int(unix.SIGKILL) && (fatal != nil || killed && r.runtimeSawKill()):
		return OOMCause, fatal

	case report.Result == NotStarted:
		return StartFailedCause, nil
	case report.Stop == StopForEviction:
		return EvictedCause, nil
	case report.Stop == StopForHealth:
		return UnhealthyCause, nil
	case report.Stop == StopAsked || r.endedAtSentSignal():
		return StoppedCause, nil
	case killed && report.OOMKilled && !r.life.NoKill:
		return OOMCause, clearest(r.kills)
	case report.Result == TimedOut:
		return TimeoutCause, nil
	case report.Signal.OK && report.Result != Expected && !isStopSignal(report.Signal.Value):
		return SignalCause, nil

	// Any status can be a program's answer to a request to stop.
	case report.Stop == StopPossible || report.Stop == StopUnstated && r.unheard:
		return UnknownCause, nil
	case report.Result == Expected:
		return CompletedCause, nil
	case report.Signal.OK:
		return SignalCause, nil
	case report.Result == Failed:
		return ErrorCause, nil
	case report.Result == Succeeded || code == procfs.Some(0):
		return CompletedCause, nil
	case r.hasBadStatus():
		return ErrorCause, nil
	default:
		return UnknownCause, nil
	}
}

// hasBadStatus leaves out 137 and 143, which may be anybody's signal.
func (r *record) hasBadStatus() bool {
	code := r.report.ExitCode.Value
	return r.report.Result == Failed || code > 0 && code != killedCode && code != terminatedCode && r.report.Stop != StopPossible
}

// ended is zero where no source knows the time.
func (r *record) ended() time.Time {
	return cmp.Or(r.report.Ended, r.life.Ended)
}

func (r *record) ownLimit() procfs.Maybe[uint64] {
	return cmp.Or(r.life.MemoryLimit, r.report.MemoryLimit)
}

// fatalKill returns a kill of the run's own that has ended it. A run can lose a child and go on.
func (r *record) fatalKill() *Kill {
	status := r.report.ExitCode
	return clearest(slices.DeleteFunc(slices.Clone(r.kills), func(k Kill) bool {
		// The cgroup's end is the nearer to the death, and is at least the last time that it was seen alive.
		longBefore := cmp.Or(r.life.Ended, r.report.Ended, r.life.Last).Sub(k.To) > diesWithin
		switch {
		case status.OK:
			return status.Value != killedCode || longBefore
		case k.Whole:
			return longBefore
		default:
			return r.life.Ended.IsZero() || r.life.Ended.Sub(k.From) > emptiedWithin
		}
	}))
}

// clearest returns the latest kill, and one whose limit is known before any other.
func clearest(kills []Kill) (found *Kill) {
	for i := range kills {
		if k := &kills[i]; found == nil || !k.Blind || found.Blind {
			found = k
		}
	}
	return found
}

func (r *record) runtimeSawKill() bool {
	return !r.report.OOMAt.IsZero() && r.ended().Sub(r.report.OOMAt).Abs() <= diesWithin && !r.life.NoKill
}

// endedAtSentSignal reports whether a signal that was sent through the runtime fits the end. A run can survive one.
func (r *record) endedAtSentSignal() bool {
	if r.report.Signalled.IsZero() {
		return false
	}
	sent, diedOf := r.report.Sent, r.report.ExitCode.Value-signalBase
	soon := r.ended().Sub(r.report.Signalled) <= diesWithin
	if sent == 0 {
		return soon && isStopSignal(diedOf)
	}
	return sent == int(unix.SIGKILL) || soon && (sent == diedOf || sent == int(unix.SIGTERM) || sent == int(unix.SIGINT))
}

func isStopSignal(signal int) bool {
	return slices.Contains([]unix.Signal{unix.SIGTERM, unix.SIGKILL, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT}, unix.Signal(signal))
}

// shortage says where memory ran out for a kill in a victim's cgroup, which may be unknown. Where the counts allow two
// answers it gives neither.
func shortage(k *Kill, victim string, ownLimit procfs.Maybe[uint64]) (Cause, Hit) {
	if i := slices.IndexFunc(k.Hits, func(h Hit) bool { return victim != "" && cgrouppath.Within(h.Cgroup, victim) }); i >= 0 {
		return OOMOwnLimitCause, limited(k.Hits[i])
	}
	switch {
	case k.Blind:
		return OOMCause, Hit{}
	case k.Unplaced > 0 && len(k.Hits) == 0 && k.Departed && path.Dir(victim) == k.Cgroup:
		return OOMOwnLimitCause, limited(Hit{Cgroup: victim, Limit: ownLimit})
	case k.Unplaced > 0:
		return OOMCause, Hit{}
	case len(k.Hits) == 0:
		return OOMNodeCause, Hit{}
	case !ownLimit.OK || len(k.Hits) > 1 || !k.Hits[0].Limit.OK:
		return OOMCause, Hit{}
	case k.Hits[0].Limit == ownLimit: // As in a pod of one container.
		return OOMOwnLimitCause, k.Hits[0]
	default:
		return OOMParentLimitCause, k.Hits[0]
	}
}

// limited drops a hit whose limit is not known.
func limited(h Hit) Hit {
	if !h.Limit.OK || h.Limit.Value == procfs.Unlimited {
		return Hit{}
	}
	return h
}
