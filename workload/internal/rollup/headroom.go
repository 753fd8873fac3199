package rollup

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
)

// Headroom is how much more a workload can allocate before the OOM killer comes.
type Headroom struct {
	Bytes procfs.Maybe[uint64]
	// Limit is the one that leaves so little, and is unknown where the node has less left. Group is the ancestor
	// that has it, or empty for the workload's own.
	Limit procfs.Maybe[uint64]
	Group string
}

// A room is what one memory limit has left once all that can be is reclaimed.
type room struct {
	// left is below zero while the kernel is still enforcing a lowered limit.
	left  int64
	limit uint64
	group string
}

var endlessRoom = room{left: signed(procfs.Unlimited), limit: procfs.Unlimited}

// signed caps a number of bytes, so that a sum of a few cannot overflow.
func signed(bytes uint64) int64 {
	return int64(min(bytes, 1<<60))
}

// unreclaimable goes by the kernel's lists of file pages, which have neither shmem nor locked pages.
func unreclaimable(v *read.Values) (bytes int64, known bool) {
	s := &v.MemoryStat
	reclaimable := signed(s.ActiveFile.Value) + signed(s.InactiveFile.Value) + signed(s.SlabReclaimable.Value)
	return max(0, signed(v.MemoryCurrent.Value)-reclaimable), v.MemoryCurrent.OK && s.ActiveFile.OK && s.InactiveFile.OK
}

// tighten returns the least room at and above a cgroup that has this limit and uses v.
func tighten(above procfs.Maybe[room], limit procfs.Maybe[uint64], v *read.Values, group string) procfs.Maybe[room] {
	if limit == procfs.Some(procfs.Unlimited) {
		return above
	}
	used, known := unreclaimable(v)
	if !above.OK || !limit.OK || !known {
		return procfs.Maybe[room]{}
	}
	// The outer cgroup was read earlier, but holds all that this one does. So a pod binds its only container at every
	// step, and not by turns.
	above.Value.left = min(above.Value.left, signed(above.Value.limit)-used)
	if left := signed(limit.Value) - used; left < above.Value.left || above.Value.limit == procfs.Unlimited {
		return procfs.Some(room{left: left, limit: limit.Value, group: group})
	}
	return above
}

// swapLeft is what a cgroup's memory.swap.max has left. It reads only what v lacks, and nothing on a node without swap.
func (t *Tree) swapLeft(c *procfs.Cgroup, v *read.Values, missing *gaps.List) procfs.Maybe[uint64] {
	if !t.reader.On.Any(need.Memory) || t.reader.Node.UsableSwap.Value == 0 {
		return noLimits.swapLeft
	}
	limit, used := v.SwapMax, v.Swap
	if !limit.OK {
		limit = procfs.Some(procfs.Unlimited)
		readLimit(&limit, missing, gaps.Memory, c.SwapMax)
	}
	if !isLimit(limit) || limit.Value == 0 {
		return limit
	}
	if !used.OK {
		used = gaps.Note(missing, gaps.Memory, c.SwapCurrent)
	}
	return procfs.Maybe[uint64]{Value: limit.Value - min(limit.Value, used.Value), OK: used.OK}
}

// headroom is unknown if any part of it is, since that part could be the least.
func headroom(tightest procfs.Maybe[room], swapLeft procfs.Maybe[uint64], node *read.Node) Headroom {
	swap, ofNode := least(swapLeft, node.UsableSwap), node.MemoryHeadroom()
	if !tightest.OK || tightest.Value.limit == procfs.Unlimited || !swap.OK || !ofNode.OK {
		return Headroom{}
	}
	bytes := uint64(max(0, tightest.Value.left+signed(swap.Value)))
	if ofNode.Value < bytes {
		return Headroom{Bytes: ofNode}
	}
	return Headroom{Bytes: procfs.Some(bytes), Limit: procfs.Some(tightest.Value.limit), Group: tightest.Value.group}
}
