package history

import (
	"slices"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Limits are a workload's effective limits. One that it does not have is unknown.
type Limits struct {
	CPU    procfs.Maybe[float64]
	Memory procfs.Maybe[uint64]
}

func limitsOf(w *workload.Workload, node *workload.Node) Limits {
	var limits Limits
	if w.CPULimited(node).Value {
		limits.CPU = w.CPU.LimitCores
	}
	if w.MemoryLimited().Value {
		limits.Memory = w.Memory.Limit
	}
	return limits
}

// limitChanges has the limits that a trail's points once had, oldest first. Limits rarely change, so most are empty.
type limitChanges []limitChange

type limitChange struct {
	// at is the first step that no longer had them.
	at     tick
	before Limits
}

// add notes a change, and forgets those that no point needs. The two points are the oldest and the one before the newest.
func (c *limitChanges) add(change limitChange, oldest, previous tick) {
	*c = slices.DeleteFunc(*c, func(old limitChange) bool { return old.at <= oldest })
	// Of several changes within one point, the first tells of the points before it.
	if n := len(*c); n == 0 || (*c)[n-1].at <= previous {
		*c = append(*c, change)
	}
}

func (c limitChanges) at(point tick, latest Limits) Limits {
	for _, change := range c {
		if point < change.at {
			return change.before
		}
	}
	return latest
}
