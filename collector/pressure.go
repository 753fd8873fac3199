package collector

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func pressureRows() []row {
	return []row{
		{name: "workload_pressure_seconds_total", kind: counter, by: []string{"resource", "stall"},
			help: "Time that some of the workload's tasks, or all of them, waited for a resource.",
			from: workloads.each(func(e *emitter, w *workload.Workload) {
				e.pressure(w.Pressure.CPU, "cpu")
				e.pressure(w.Pressure.IO, "io")
				e.pressure(w.Pressure.Memory, "memory")
			})},
	}
}

func (e *emitter) pressure(p procfs.Pressure, resource string) {
	e.seconds(p.Full, resource, "full")
	e.seconds(p.Some, resource, "some")
}
