package workload

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
)

// Memory is a workload's use of memory, in bytes.
type Memory struct {
	Current, Peak, Swap procfs.Maybe[uint64]
	// WorkingSet is Current less the inactive file cache.
	WorkingSet procfs.Maybe[uint64]
	Stat       procfs.MemoryStat
	Events     procfs.MemoryEvents
	// Max is the workload's own limit, and Limit the least at and above it. Both may be procfs.Unlimited.
	Max, Limit procfs.Maybe[uint64]
	// Min is what is never reclaimed from it, Low what is only as a last resort, and SwapMax its own limit on swap. Each may
	// be procfs.Unlimited.
	Min, Low, SwapMax procfs.Maybe[uint64]
	// LimitGroup is the cgroup of the Group whose limit is Limit, if any.
	LimitGroup string
	// High is the least memory.high at and above the workload. It may be procfs.Unlimited.
	High procfs.Maybe[uint64]
	// Headroom is how much more the workload can allocate before the OOM killer comes. It is unknown without a limit.
	Headroom procfs.Maybe[uint64]
	// HeadroomLimit is the limit that leaves so little, which need not be the least. It is unknown where the node's
	// own headroom is less. HeadroomGroup is the cgroup of the Group that has that limit, or empty for the workload's own.
	HeadroomLimit procfs.Maybe[uint64]
	HeadroomGroup string
	// Watermarks are of WorkingSet.
	Watermarks procfs.Maybe[Watermarks]
}

func memoryOf(t *track) Memory {
	v, headroom := &t.values, &t.limits.Headroom
	return Memory{
		Current: v.MemoryCurrent, Peak: v.MemoryPeak, Swap: v.Swap, WorkingSet: read.WorkingSet(v.MemoryCurrent, &v.MemoryStat),
		Stat: v.MemoryStat, Events: v.MemoryEvents, Max: t.limits.MemoryMax, Limit: t.limits.Memory,
		Min: v.MemoryMin, Low: v.MemoryLow, SwapMax: v.SwapMax, LimitGroup: t.limits.MemoryGroup, High: t.limits.MemoryHigh,
		Headroom: headroom.Bytes, HeadroomLimit: headroom.Limit, HeadroomGroup: headroom.Group,
	}
}
