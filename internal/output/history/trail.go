package history

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A trail is the past of one id, over all of its runs.
type trail struct {
	ring ring

	// These are of the latest step at which it ran.
	last     Last
	step     uint64
	inode    uint64
	cpuUsage uint64

	hadIncident bool
}

// Last is what a workload was when it last ran.
type Last struct {
	*workload.Target
	// A limit that it did not have is unknown.
	CPULimit    procfs.Maybe[float64]
	MemoryLimit procfs.Maybe[uint64]
}

func lastOf(w *workload.Workload, node *workload.Node) Last {
	last := Last{Target: w.Target}
	if w.CPULimited(node).Value {
		last.CPULimit = w.CPU.LimitCores
	}
	if w.MemoryLimited().Value {
		last.MemoryLimit = w.Memory.Limit
	}
	return last
}

// record takes in a step. With samePoint, it shares a point with the step before.
func (t *trail) record(w *workload.Workload, step uint64, now tick, samePoint bool) {
	fresh := pointOf(w, now)
	restarted := w.Inode != t.inode || w.CPU.Usage.OK && w.CPU.Usage.Value < t.cpuUsage
	switch {
	case t.ring.added == 0:
		t.ring.add(&fresh)
	case step != t.step+1 || restarted:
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
	t.step, t.inode, t.cpuUsage = step, w.Inode, w.CPU.Usage.Value
}
