package workload

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/stats"
)

// Pressure is how long a workload has waited for each resource.
type Pressure struct {
	CPU, Memory, IO procfs.Pressure
	Rates           PressureRates
}

// PressureRates are the shares of the time since the previous step in which some task waited.
type PressureRates struct {
	CPU, Memory, IO procfs.Maybe[float64]
}

func pressureOf(t *track, rates *stats.Rates) Pressure {
	return Pressure{
		CPU: t.values.CPUPressure, Memory: t.values.MemoryPressure, IO: t.values.IOPressure,
		Rates: PressureRates{CPU: rates.Stalls[0], Memory: rates.Stalls[1], IO: rates.Stalls[2]},
	}
}
