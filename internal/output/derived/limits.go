// Package derived has the figures that /state, the history and the rules of trouble all work out from a snapshot.
package derived

import (
	"cmp"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// CPULimited reports whether a quota or a cpuset applies. LimitCores alone cannot tell a quota as large as the node
// from none.
func CPULimited(w *workload.Workload, node *workload.Node) procfs.Maybe[bool] {
	if !w.CPU.LimitCores.OK {
		return procfs.Maybe[bool]{}
	}
	ownQuota := w.CPU.Max.OK && w.CPU.Max.Value.Quota != procfs.Unlimited
	return procfs.Some(ownQuota || w.CPU.LimitGroup != "" || w.CPU.LimitCores.Value < float64(node.CPUs.Value))
}

// MemoryLimited reports whether there is a memory limit at or above the workload.
func MemoryLimited(w *workload.Workload) procfs.Maybe[bool] {
	if !w.Memory.Limit.OK {
		return procfs.Maybe[bool]{}
	}
	return procfs.Some(w.Memory.Limit.Value != procfs.Unlimited)
}

// GroupThrottled returns the highest throttled share among the groups above a workload, which are in the order of their
// cgroups. A group that is throttled holds back all that is in it.
func GroupThrottled(w *workload.Workload, groups []workload.Group) (share procfs.Maybe[float64]) {
	for above := w.Cgroup; above != ""; {
		above = above[:max(strings.LastIndexByte(above, '/'), 0)]
		i, found := slices.BinarySearchFunc(groups, above, func(g workload.Group, cgroup string) int { return cmp.Compare(g.Cgroup, cgroup) })
		if found && groups[i].Throttled.OK {
			share = procfs.Some(max(share.Value, groups[i].Throttled.Value))
		}
	}
	return share
}
