package collector

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func watermarkRows() []row {
	return []row{
		{name: "workload_cpu_usage_cores_high_watermark", kind: gauge, help: "Highest recent CPU use.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.high(w.CPU.Watermarks) })},
		{name: "workload_cpu_usage_cores_low_watermark", kind: gauge, help: "Lowest recent CPU use.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.low(w.CPU.Watermarks) })},
		{name: "workload_memory_working_set_bytes_high_watermark", kind: gauge, help: "Highest recent working set.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.high(w.Memory.Watermarks) })},
		{name: "workload_memory_working_set_bytes_low_watermark", kind: gauge, help: "Lowest recent working set.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.low(w.Memory.Watermarks) })},
	}
}

func (e *emitter) high(marks procfs.Maybe[workload.Watermarks]) {
	e.float(procfs.Maybe[float64]{Value: marks.Value.High, OK: marks.OK})
}

func (e *emitter) low(marks procfs.Maybe[workload.Watermarks]) {
	e.float(procfs.Maybe[float64]{Value: marks.Value.Low, OK: marks.OK})
}
