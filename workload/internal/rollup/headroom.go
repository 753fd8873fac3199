package rollup

import (
	"math"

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

// signed caps a number of bytes, so that a sum of a few cannot overflow.
func signed(bytes uint64) int64 {
	return int64(min(bytes, 1<<60))
}

// tightestRoom goes up from a workload that has a limit of its own, or Unlimited, and uses v. It also returns the cache
// that others keep from the node's reclaim. The workload's own protection is no obstacle to it: once it has grown past
// that, its cache is reclaimed.
func (t *Tree) tightestRoom(w *Workload, ownLimit uint64, v *read.Values) (tightest room, protected uint64, known bool) {
	var used uint64
	tightest.left = math.MaxInt64
	consider := func(limit uint64, v *read.Values, group string) bool {
		if limit == procfs.Unlimited {
			return true
		}
		// An outer cgroup was read earlier, but holds all that an inner one does. So a pod binds its only container at
		// every step, and not by turns.
		unreclaimable := v.Unreclaimable()
		used = max(used, unreclaimable.Value)
		if left := signed(limit) - signed(used) - signed(protected); left <= tightest.left {
			tightest = room{left: left, limit: limit, group: group}
		}
		return unreclaimable.OK
	}
	known = consider(ownLimit, v, "")
	for a, child := w.parent, w.cgroup; a != nil; a, child = a.parent, a.Path {
		p := t.protectionBelow(a)
		childMin, childCache := p.Of(child)
		protected = min(protected, childMin.Value) + p.Total.Value - childCache
		known = consider(a.Own.Memory.Value, &a.Values, a.Path) && p.Total.OK && known
	}
	return tightest, protected, known
}

// protectionBelow is the node's for the root, which is read even without a workload.
func (t *Tree) protectionBelow(a *Ancestor) *read.Protection {
	if a.parent == nil {
		return &t.reader.Node.Protection
	}
	return &a.protection
}

// memoryMin reads a cgroup's file only if that has not come with its parent's protection, and a collector needs it.
func (t *Tree) memoryMin(parent *Ancestor, cgroup string, c *procfs.Cgroup, neededBy need.Collectors, missing *gaps.List) procfs.Maybe[uint64] {
	memoryMin, _ := t.protectionBelow(parent).Of(cgroup)
	if !memoryMin.OK && t.reader.On.Any(neededBy) {
		readLimit(&memoryMin, missing, gaps.Memory, c.MemoryMin)
	}
	return memoryMin
}

// readProtection reads that of a's children where it counts: against a's limit, or as a part of a's own protection.
func (t *Tree) readProtection(a *Ancestor) {
	if a.parent == nil || !t.reader.On.Any(need.Memory) {
		return
	}
	if a.Values.MemoryMin.Value > 0 || isLimit(a.Own.Memory) {
		t.reader.ReadProtection(&a.protection, a.Path, &a.missing)
	} else {
		a.protection.Clear()
	}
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
func (t *Tree) headroom(w *Workload, ownLimit uint64, v *read.Values, swapLeft procfs.Maybe[uint64]) Headroom {
	node := &t.reader.Node
	tightest, protected, known := t.tightestRoom(w, ownLimit, v)
	swap, ofNode := least(swapLeft, node.UsableSwap), node.HeadroomBeside(protected)
	if !known || !swap.OK || !ofNode.OK {
		return Headroom{}
	}
	switch bytes := uint64(max(0, tightest.left+signed(swap.Value))); {
	case bytes <= ofNode.Value:
		return Headroom{Bytes: procfs.Some(bytes), Limit: procfs.Some(tightest.limit), Group: tightest.group}
	case node.ShrinkableARC.OK:
		return Headroom{Bytes: ofNode}
	default:
		return Headroom{}
	}
}
