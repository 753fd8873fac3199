package collector

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func cadvisorProcessRows() []row {
	const takes = " It takes the descriptors collector."
	type descriptors = workload.Descriptors
	return []row{
		{name: "container_threads", kind: gauge, help: "Processes and threads.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.PIDs.Current) })},
		{name: "container_threads_max", kind: gauge, help: "Its own limit on processes and threads, or 0 without one.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.limitOrZero(w.PIDs.Max) })},
		{name: "container_processes", kind: gauge, help: "Processes, without their threads." + takes,
			from: cadvisorWorkloads.each(ofDescriptors(func(e *emitter, d *descriptors) { e.number(float64(d.Processes)) }))},
		{name: "container_file_descriptors", kind: gauge, help: "Descriptors that its processes have open." + takes,
			from: cadvisorWorkloads.each(ofDescriptors(func(e *emitter, d *descriptors) { e.count(d.Open) }))},
		{name: "container_sockets", kind: gauge, help: "Descriptors that are sockets, where the exporter may look." + takes,
			from: cadvisorWorkloads.each(ofDescriptors(func(e *emitter, d *descriptors) { e.count(d.Sockets) }))},
		{name: "container_ulimits_soft", kind: gauge, by: []string{"ulimit"}, help: "Its oldest process's soft limit on descriptors, or -1 without one." + takes,
			from: cadvisorWorkloads.each(ofDescriptors(func(e *emitter, d *descriptors) {
				if d.Limit.Value == procfs.Unlimited {
					e.number(-1, "max_open_files")
				} else {
					e.count(d.Limit, "max_open_files")
				}
			}))},
	}
}
