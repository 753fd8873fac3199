package collector

import "github.com/workloadexporter/workload_exporter/workload"

func descriptorRows() []row {
	type descriptors = workload.Descriptors
	return []row{
		{name: "workload_processes", kind: gauge, help: "Processes, without their threads.",
			from: workloads.each(ofDescriptors(func(e *emitter, d *descriptors) { e.number(float64(d.Processes)) }))},
		{name: "workload_open_files", kind: gauge, help: "Descriptors that its processes have open. Before Linux 6.2, counting them takes privilege.",
			from: workloads.each(ofDescriptors(func(e *emitter, d *descriptors) { e.count(d.Open) }))},
		{name: "workload_open_files_ratio", kind: gauge, help: "The highest share of its soft limit on descriptors that any one of its processes uses.",
			from: workloads.each(ofDescriptors(func(e *emitter, d *descriptors) { e.float(d.Ratio) }))},
	}
}

func ofDescriptors(emit func(*emitter, *workload.Descriptors)) func(*emitter, *workload.Workload) {
	return func(e *emitter, w *workload.Workload) {
		if w.Descriptors != nil {
			emit(e, w.Descriptors)
		}
	}
}
