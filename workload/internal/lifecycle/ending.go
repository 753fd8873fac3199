package lifecycle

import (
	"cmp"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/incident"
	"github.com/workloadexporter/workload_exporter/workload/internal/oom"
	"github.com/workloadexporter/workload_exporter/workload/internal/watch"
)

// How long after a kill its victim may end. A large process takes a while to die; but where nothing else says that the
// kill was the end, the workload may have lost a child and gone on.
const (
	slowestDeath  = 15 * time.Second
	quickestDeath = 2 * time.Second
)

// An Exit is a runtime's word that a workload has ended. Time is zero and Cause empty where it does not say.
type Exit struct {
	Time         time.Time
	Cause        Cause
	Code, Signal procfs.Maybe[int]
	Ran, CPUTime procfs.Maybe[time.Duration]
	MemoryPeak   procfs.Maybe[uint64]
}

// remains are what a cgroup has shown of the end of its workload.
type remains struct {
	began, ended   time.Time
	cpuTime        procfs.Maybe[time.Duration]
	memoryPeak     procfs.Maybe[uint64]
	killedByDaemon bool
	// spared says that the cgroup was read after the end, and had no kill.
	spared bool
}

func remainsOf(life *watch.Life) remains {
	r := remains{began: life.Began, ended: life.Ended, killedByDaemon: life.KilledByDaemon, spared: life.Spared()}
	if life.Final() {
		r.memoryPeak = life.MemoryPeak
		r.cpuTime = procfs.Maybe[time.Duration]{Value: time.Duration(life.CPU.Value) * time.Microsecond, OK: life.CPU.OK}
	}
	return r
}

// An ending is one exit, known from its runtime, from its cgroup or from both.
type ending struct {
	told procfs.Maybe[Exit]
	seen procfs.Maybe[remains]
	// recorded stands in for told, where the runtime only lists the workload as ended.
	recorded Exit
	// awaited says that a runtime is expected to tell of it.
	awaited bool
	// step and noticed are when the first of the two came, and toldAt is the step of the runtime's word.
	step, toldAt uint64
	noticed      time.Time
	// settled says that its cause has been counted. It stays only to take up its other half, should that come.
	settled bool
}

// word is what the runtime has said, in one way or the other.
func (e *ending) word() *Exit {
	if e.told.OK {
		return &e.told.Value
	}
	return &e.recorded
}

// time is zero where it is not known.
func (e *ending) time() time.Time {
	return cmp.Or(e.seen.Value.ended, e.word().Time)
}

// A kill is one that has hit the workload lately.
type kill struct {
	oom.Kill
	step    uint64
	noticed time.Time
	// used says that it is the cause of an exit, and reported that some incident stands for it.
	used, reported bool
}

// precedes reports whether an ending came within some time of the kill, or within late steps if times are not known.
func (k *kill) precedes(e *ending, within time.Duration, late uint64) bool {
	if ended := e.time(); !ended.IsZero() && !k.At.IsZero() {
		return ended.Sub(k.At) <= within && k.At.Sub(ended) <= quickestDeath
	}
	return k.step <= max(e.step, e.toldAt)+late && e.step <= k.step+late
}

// A trial finds the cause of an ending. What a runtime has said outranks any guess.
type trial struct {
	*ending
	kills []kill
	// toldOfKill says that the runtime has lately told of a kill.
	toldOfKill bool
	// late is how many steps apart an ending and its kill may be noticed.
	late uint64
}

// verdict returns the cause, and the kill if it was one. Unless it is sure, news that is on its way may change it.
func (t *trial) verdict() (cause Cause, by *kill, sure bool) {
	told, seen := t.word(), &t.seen.Value
	bySIGKILL := told.Code == procfs.Some(killedCode)
	if cause = told.Cause; cause == unknown {
		cause = ""
	}
	switch {
	case seen.killedByDaemon && (cause == "" || cause == outOfMemory || cause == signalled):
		return oomDaemon, nil, true
	case cause == outOfMemory:
		// systemd stops a unit that has lost any process to the OOM killer, which can take long.
		by = cmp.Or(t.find(func(k *kill) bool { return k.precedes(t.ending, slowestDeath, t.late) }), t.find(func(k *kill) bool { return k.step <= t.step }))
		if by == nil {
			return outOfMemory, nil, false
		}
	case bySIGKILL && (cause == signalled || cause == failed):
		// With OOMPolicy=continue, systemd knows only the signal.
		if by = t.find(func(k *kill) bool { return k.Shown && t.wasFatal(k, bySIGKILL) }); by == nil {
			return cause, nil, true
		}
	case cause != "":
		return cause, nil, true
	case told.Code == procfs.Some(0):
		return completed, nil, true
	case told.Code.OK && !bySIGKILL && told.Code.Value != terminatedCode:
		return failed, nil, true
	default:
		if by = t.find(func(k *kill) bool { return t.wasFatal(k, bySIGKILL) }); by == nil && bySIGKILL && t.toldOfKill {
			return outOfMemory, nil, false
		} else if by == nil {
			return unknown, nil, seen.spared && t.told.OK
		}
	}
	return causeOfKill(&by.Kill), by, true
}

func (t *trial) wasFatal(k *kill, bySIGKILL bool) bool {
	if bySIGKILL || k.Whole {
		return !t.seen.Value.spared && k.precedes(t.ending, slowestDeath, t.late)
	}
	return !k.At.IsZero() && !t.time().IsZero() && k.precedes(t.ending, quickestDeath, 0)
}

// find returns the kill that is nearest to the ending, of those that fit and have ended no other run.
func (t *trial) find(fits func(*kill) bool) (found *kill) {
	for i := range t.kills {
		if k := &t.kills[i]; !k.used && fits(k) && (found == nil || distance(k.At, t.time()) < distance(found.At, t.time())) {
			found = k
		}
	}
	return found
}

// distance is an hour where either time is not known.
func distance(a, b time.Time) time.Duration {
	if a.IsZero() || b.IsZero() {
		return time.Hour
	}
	return a.Sub(b).Abs()
}

// outcome describes the ending, less who it happened to.
func (e *ending) outcome(cause Cause, by *kill) incident.Incident {
	told, seen := e.word(), &e.seen.Value
	out := incident.Incident{
		Time: cmp.Or(told.Time, seen.ended, e.noticed), Count: 1, Kind: incident.Exit, Cause: string(cause),
		ExitCode: told.Code, Signal: told.Signal, Ran: told.Ran,
		CPUTime: cmp.Or(told.CPUTime, seen.cpuTime), MemoryPeak: cmp.Or(told.MemoryPeak, seen.memoryPeak),
	}
	if ended := e.time(); !out.Ran.OK && !seen.began.IsZero() && ended.After(seen.began) {
		out.Ran = procfs.Some(ended.Sub(seen.began))
	}
	if by != nil {
		out.MemoryLimit, out.MemoryLimitCgroup = by.Limit, by.LimitCgroup
	}
	return out
}

// outcome describes a kill that has not ended its workload.
func (k *kill) outcome() incident.Incident {
	return incident.Incident{
		Time: cmp.Or(k.At, k.noticed), Count: 1, Kind: incident.OOMKill, Cause: string(causeOfKill(&k.Kill)),
		MemoryLimit: k.Limit, MemoryLimitCgroup: k.LimitCgroup,
	}
}
