package otlp

import (
	"time"

	"github.com/lightstep/go-expohisto/structure"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	maxBuckets = 160
	// newbornSteps is the age up to which a workload is new when it first shows: it may have waited a step for its
	// name. startSlack allows for the kernel's boot time, and so every start time, being in whole seconds.
	newbornSteps = 2
	startSlack   = time.Second
)

// A ledger follows every snapshot, so that an interval also has the cpu time of workloads that died in it.
type ledger struct {
	accounts map[string]*account
	// opening is the time of the snapshot that the interval begins with.
	opening time.Time
	latest  *workload.Snapshot
}

// An account is one workload's interval, over all the cgroups that it had in it.
type account struct {
	inode uint64
	// counter is the last known reading of the cgroup's cpu time, and used its rise. Both are in microseconds.
	counter procfs.Maybe[uint64]
	used    uint64
	// unread says that the latest reading failed, and partial that an earlier one left a hole in used.
	unread, partial bool
	seen            time.Time
}

// An interval is what happened between two exports.
type interval struct {
	// snapshot is the last of the interval. It is nil when there is none or it is stale.
	snapshot    *workload.Snapshot
	opening     time.Time
	cpu, memory *structure.Float64
	skipped     uint64
}

func (l *ledger) record(snapshot *workload.Snapshot) {
	first := l.latest == nil
	if first {
		l.accounts, l.opening = map[string]*account{}, snapshot.Time
	}
	l.latest = snapshot
	for i := range snapshot.Workloads {
		w := &snapshot.Workloads[i]
		a := l.accounts[w.ID]
		if a == nil {
			a = &account{}
			l.accounts[w.ID] = a
		}
		a.read(w, !first && isNewborn(w, snapshot))
		a.seen = snapshot.Time
	}
}

// isNewborn reports whether all of a cgroup's cpu time is recent. It is not for a workload that is only found late,
// nor for new processes in an old cgroup.
func isNewborn(w *workload.Workload, snapshot *workload.Snapshot) bool {
	if !w.StartTime.OK || !w.CPU.Usage.OK {
		return false
	}
	age := (snapshot.Time.Sub(fromSeconds(w.StartTime.Value)) + startSlack).Seconds()
	if age > (newbornSteps*snapshot.Step + 2*startSlack).Seconds() {
		return false
	}
	return !snapshot.Node.CPUs.OK || seconds(w.CPU.Usage.Value) <= age*float64(snapshot.Node.CPUs.Value)
}

func (a *account) read(w *workload.Workload, newborn bool) {
	usage := w.CPU.Usage
	if w.Inode != a.inode || (usage.OK && usage.Value < a.counter.Value) {
		a.inode, a.counter = w.Inode, procfs.Maybe[uint64]{}
	}
	switch {
	case !usage.OK:
		a.unread = true
		return
	case a.counter.OK:
		a.used += usage.Value - a.counter.Value
	case a.unread:
		a.partial = true
	case newborn:
		a.used += usage.Value
	}
	a.counter, a.unread = usage, false
}

// settle ends the interval and begins the next.
func (l *ledger) settle() interval {
	if l.latest == nil || l.latest.Stale() {
		*l = ledger{}
		return interval{}
	}
	in := interval{snapshot: l.latest, opening: l.opening, cpu: newHistogram(), memory: newHistogram()}
	l.opening = l.latest.Time

	for i := range l.latest.Workloads {
		w := &l.latest.Workloads[i]
		if w.Memory.WorkingSet.OK {
			in.memory.Update(float64(w.Memory.WorkingSet.Value))
		} else if l.accounts[w.ID].whole() { // Otherwise it is counted below.
			in.skipped++
		}
	}
	for id, a := range l.accounts {
		if !a.whole() {
			in.skipped++
		} else if a.used > 0 {
			in.cpu.Update(seconds(a.used))
		}
		if !a.seen.Equal(l.latest.Time) {
			delete(l.accounts, id)
		}
		if a.unread {
			// The next reading would bring time from this interval into another.
			a.counter = procfs.Maybe[uint64]{}
		}
		a.used, a.partial = 0, false
	}
	return in
}

func newHistogram() *structure.Float64 {
	return structure.NewFloat64(structure.NewConfig(structure.WithMaxSize(maxBuckets)))
}

func (a *account) whole() bool {
	return !a.unread && !a.partial
}

func seconds(microseconds uint64) float64 {
	return float64(microseconds) / 1e6
}

func fromSeconds(since1970 float64) time.Time {
	return time.UnixMicro(int64(since1970 * 1e6))
}
