package read

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
)

func (r *Reader) readNodeMemory() {
	n := &r.Node
	n.Memory = gaps.Note(&n.Gaps, gaps.Node, r.FS.MemInfo)
	n.UsableSwap = n.Memory.SwapFree
	if !r.On.Any(need.Memory) {
		return
	}
	if n.UsableSwap.Value > 0 {
		// At a swappiness of 0, a cgroup at its limit is killed rather than swapped.
		if swappiness := gaps.Note(&n.Gaps, gaps.Node, r.FS.Swappiness); swappiness.Value == 0 {
			n.UsableSwap = swappiness
		}
	}
	arc, err := r.FS.ShrinkableARC()
	if gaps.Absent(err) {
		arc, err = procfs.Some[uint64](0), nil
	}
	n.ShrinkableARC = arc
	n.Gaps.Add(gaps.Node, err)
	if n.CgroupV2 {
		r.ReadProtection(&n.Protection, "/", &n.Gaps)
	} else {
		n.Protection.Clear()
	}
}

// MemoryHeadroom is how much more can be allocated on the node before the OOM killer comes.
func (n *Node) MemoryHeadroom() procfs.Maybe[uint64] {
	if !n.ShrinkableARC.OK || !n.Protection.Total.OK {
		return procfs.Maybe[uint64]{}
	}
	return n.HeadroomBeside(n.Protection.Total.Value)
}

// HeadroomBeside is the available memory, what ZFS would give back and the free swap, less so much protected cache. It
// is a lower bound while ShrinkableARC is unknown.
func (n *Node) HeadroomBeside(protected uint64) procfs.Maybe[uint64] {
	m := &n.Memory
	if !m.Available.OK || !m.SwapFree.OK {
		return procfs.Maybe[uint64]{}
	}
	available := m.Available.Value + min(n.ShrinkableARC.Value, m.Total.Value-min(m.Total.Value, m.Available.Value))
	return procfs.Some(available - min(available, protected) + m.SwapFree.Value)
}

// WorkingSet is the node's, by the same rule as a cgroup's.
func (n *Node) WorkingSet() procfs.Maybe[uint64] {
	m := &n.Memory
	if !m.Total.OK || !m.Free.OK {
		return procfs.Maybe[uint64]{}
	}
	return WorkingSet(procfs.Some(m.Total.Value-min(m.Total.Value, m.Free.Value)), &procfs.MemoryStat{InactiveFile: m.InactiveFile})
}
