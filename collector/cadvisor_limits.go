package collector

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func cadvisorLimitRows() []row {
	return []row{
		{name: "container_spec_memory_limit_bytes", kind: gauge, help: "Its own memory limit, or 0 without one.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.limitOrZero(w.Memory.Max) })},
		{name: "container_spec_memory_swap_limit_bytes", kind: gauge, help: "Its own limit on swap, or 0 without one.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.limitOrZero(w.Memory.SwapMax) })},
		{name: "container_spec_memory_reservation_limit_bytes", kind: gauge, help: "Memory that is never reclaimed from it: memory.min, or 0 if that is max.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.limitOrZero(w.Memory.Min) })},
		{name: "container_spec_cpu_quota", kind: gauge, help: "Its own CPU quota, in microseconds per period. Absent without one.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) {
				e.limit(procfs.Maybe[uint64]{Value: w.CPU.Max.Value.Quota, OK: w.CPU.Max.OK})
			})},
		{name: "container_spec_cpu_period", kind: gauge, help: "The period of its CPU quota, in microseconds.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) {
				if period := w.CPU.Max.Value.Period; period > 0 {
					e.number(float64(period))
				}
			})},
		{name: "container_spec_cpu_shares", kind: gauge, help: "Its CPU weight, on the scale of cgroup v1's shares.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(cpuShares(w.CPU.Weight)) })},
	}
}

// cpuShares stretches the range of weights over that of shares. An idle cgroup's weight of 0 is outside it.
func cpuShares(weight procfs.Maybe[uint64]) procfs.Maybe[uint64] {
	const minWeight, maxWeight, minShares, maxShares = 1, 10_000, 2, 1 << 18
	if weight.Value < minWeight || weight.Value > maxWeight {
		return procfs.Maybe[uint64]{}
	}
	return procfs.Some(minShares + (weight.Value-minWeight)*(maxShares-minShares)/(maxWeight-minWeight))
}
