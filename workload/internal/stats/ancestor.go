package stats

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/rollup"
)

// AncestorRates returns the CPU rates of a cgroup above workloads, since the previous step.
func AncestorRates(a *rollup.Ancestor) CPURates {
	var rates Rates
	previous, current := Counters{At: a.Earlier.At, CPU: a.Earlier.CPUStat}, Counters{At: a.Values.At, CPU: a.Values.CPU}
	_ = rates.between(&previous, &current, procfs.Maybe[procfs.CPUMax]{}) // Its workloads' gaps say why there are none.
	return rates.CPU
}
