package read

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
)

func (r *Reader) readNodeMemory() {
	n := &r.Node
	n.Memory = gaps.Note(&n.Gaps, gaps.Node, r.FS.MemInfo)
	if n.UsableSwap = n.Memory.SwapFree; r.On.Any(need.Memory) && n.UsableSwap.Value > 0 {
		// At a swappiness of 0, a cgroup at its limit is killed rather than swapped.
		if swappiness := gaps.Note(&n.Gaps, gaps.Node, r.FS.Swappiness); swappiness.Value == 0 {
			n.UsableSwap = swappiness
		}
	}
}

// MemoryHeadroom is the available memory and the free swap.
func (n *Node) MemoryHeadroom() procfs.Maybe[uint64] {
	if !n.Memory.Available.OK || !n.Memory.SwapFree.OK {
		return procfs.Maybe[uint64]{}
	}
	return procfs.Some(n.Memory.Available.Value + n.Memory.SwapFree.Value)
}

// WorkingSet is the node's, by the same rule as a cgroup's.
func (n *Node) WorkingSet() procfs.Maybe[uint64] {
	m := &n.Memory
	if !m.Total.OK || !m.Free.OK {
		return procfs.Maybe[uint64]{}
	}
	return WorkingSet(procfs.Some(m.Total.Value-min(m.Total.Value, m.Free.Value)), &procfs.MemoryStat{InactiveFile: m.InactiveFile})
}
