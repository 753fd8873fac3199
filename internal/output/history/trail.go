package history

import (
	"github.com/workloadexporter/workload_exporter/workload"
)

// A trail is the past of one id, over all of its runs.
type trail struct {
	ring    ring
	changes limitChanges

	// These are of the latest step at which it ran.
	last     Last
	step     uint64
	inode    uint64
	cpuUsage uint64

	// unbrokenSince is the time of its first step since the last gap.
	unbrokenSince tick
	hadIncident   bool
}

// Last is what a workload was when it last ran.
type Last struct {
	*workload.Target
	Limits Limits
	// These say that a limit is that of a group above it.
	CPULimitShared, MemoryLimitShared bool
}

// record takes in a step. With samePoint, it shares a point with the step before.
func (t *trail) record(w *workload.Workload, snapshot *workload.Snapshot, step uint64, now tick, samePoint bool) {
	fresh := pointOf(w, snapshot.Groups, now)
	restarted := w.Inode != t.inode || w.CPU.Usage.OK && w.CPU.Usage.Value < t.cpuUsage
	switch {
	case t.ring.added == 0:
		t.unbrokenSince = now
		t.ring.add(&fresh)
	case step != t.step+1 || restarted:
		t.unbrokenSince = now
		between, before := gap, t.ring.newest().at
		between.at = before + (now-before)/2
		t.ring.add(&between)
		t.ring.add(&fresh)
	case samePoint:
		merged := t.ring.newest()
		merged.merge(&fresh)
		t.ring.replaceNewest(&merged)
	default:
		t.ring.add(&fresh)
	}
	limits := limitsOf(w, &snapshot.Node)
	if t.ring.added > 1 && limits != t.last.Limits {
		t.changes.add(limitChange{now, t.last.Limits}, t.ring.timeBefore(MaxPoints-1), t.ring.timeBefore(1))
	}
	t.last = Last{w.Target, limits, w.CPU.LimitGroup != "", w.Memory.LimitGroup != ""}
	t.step, t.inode, t.cpuUsage = step, w.Inode, w.CPU.Usage.Value
}
