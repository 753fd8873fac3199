package history

import (
	"iter"

	"github.com/workloadexporter/workload_exporter/internal/derived"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A trail is the past of one id, over all of its runs.
type trail struct {
	// ring has the newest point at (added-1) % MaxPoints.
	ring  *[MaxPoints]point
	added uint64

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
	if derived.CPULimited(w, node).Value {
		last.CPULimit = w.CPU.LimitCores
	}
	if derived.MemoryLimited(w).Value {
		last.MemoryLimit = w.Memory.Limit
	}
	return last
}

// record takes in a step. With samePoint, it shares a point with the step before.
func (t *trail) record(w *workload.Workload, step uint64, now tick, samePoint bool) {
	fresh := pointOf(w, now)
	restarted := w.Inode != t.inode || w.CPU.Usage.OK && w.CPU.Usage.Value < t.cpuUsage
	switch {
	case t.added == 0:
		t.add(fresh)
	case step != t.step+1 || restarted:
		between := gap
		between.at = t.newest().at + (now-t.newest().at)/2
		t.add(between)
		t.add(fresh)
	case samePoint:
		t.newest().merge(&fresh)
	default:
		t.add(fresh)
	}
	t.step, t.inode, t.cpuUsage = step, w.Inode, w.CPU.Usage.Value
}

func (t *trail) add(p point) {
	t.ring[t.added%MaxPoints] = p
	t.added++
}

func (t *trail) newest() *point {
	return &t.ring[(t.added-1)%MaxPoints]
}

// since yields the points that are not older than from, oldest first.
func (t *trail) since(from tick) iter.Seq[*point] {
	return func(yield func(*point) bool) {
		for i := t.added - min(t.added, MaxPoints); i < t.added; i++ {
			if p := &t.ring[i%MaxPoints]; p.at >= from && !yield(p) {
				return
			}
		}
	}
}
