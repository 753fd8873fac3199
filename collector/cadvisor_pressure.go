package collector

import (
	"slices"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func cadvisorPressureRows() []row {
	stalls := func(resource, awaited string, pick func(*workload.Pressure) procfs.Pressure) []row {
		prefix := "container_pressure_" + resource
		return []row{
			{name: prefix + "_waiting_seconds_total", kind: counter, help: "Time that some of its tasks waited for " + awaited + ".",
				from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.seconds(pick(&w.Pressure).Some) })},
			{name: prefix + "_stalled_seconds_total", kind: counter, help: "Time that all of its tasks waited for " + awaited + ".",
				from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.seconds(pick(&w.Pressure).Full) })},
		}
	}
	return slices.Concat(
		stalls("cpu", "a CPU", func(p *workload.Pressure) procfs.Pressure { return p.CPU }),
		stalls("memory", "memory", func(p *workload.Pressure) procfs.Pressure { return p.Memory }),
		stalls("io", "io", func(p *workload.Pressure) procfs.Pressure { return p.IO }))
}
