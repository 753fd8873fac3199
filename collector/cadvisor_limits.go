package collector

import (
	"math"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func cadvisorLimitRows() []row {
	return []row{
		{name: "container_spec_memory_limit_bytes", kind: gauge, help: "Its own memory limit, or 0 without one.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.limitOrZero(w.Memory.Max) })},
		{name: "container_spec_memory_swap_limit_bytes", kind: gauge, help: "Its own limit on swap, or 0 without one.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.limitOrZero(w.Memory.SwapMax) })},
		{name: "container_spec_memory_reservation_limit_bytes", kind: gauge, help: "Memory that is protected from reclaim: the greater of memory.low and memory.min, or 0 if that is max.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) {
				low, hard := w.Memory.Low, w.Memory.Min
				e.limitOrZero(procfs.Maybe[uint64]{Value: max(low.Value, hard.Value), OK: low.OK && hard.OK})
			})},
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
		{name: "container_spec_cpu_shares", kind: gauge, help: "Its CPU shares as its runtime has them, or else its CPU weight on their scale.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(cpuShares(w.CPU.Weight, w.CPUShares)) })},
	}
}

const minWeight, maxWeight, minShares, maxShares = 1, 10_000, 2, 1 << 18

// cpuShares takes the runtime's record unless the weight has been changed behind its back. Else it stretches the range of
// weights over that of shares, as cAdvisor does. An idle cgroup's weight of 0 is outside it.
func cpuShares(weight procfs.Maybe[uint64], recorded uint64) procfs.Maybe[uint64] {
	switch {
	case weight.Value < minWeight || weight.Value > maxWeight:
		return procfs.Maybe[uint64]{}
	case recorded > 0 && givesWeight(recorded, weight.Value):
		return procfs.Some(recorded)
	}
	return procfs.Some(minShares + (weight.Value-minWeight)*(maxShares-minShares)/(maxWeight-minWeight))
}

// givesWeight knows both ways from shares to a weight: the linear one, and the curve of runc 1.3.2 and crun 1.23, which
// takes the default of 1024 to the default of 100.
func givesWeight(shares, weight uint64) bool {
	shares = min(max(shares, minShares), maxShares)
	linear := minWeight + (shares-minShares)*(maxWeight-minWeight)/(maxShares-minShares)
	l := math.Log2(float64(shares))
	curved := math.Pow(10, (l*l+125*l)/612-7.0/34)
	return weight == linear || math.Abs(float64(weight)-curved) <= 1
}
