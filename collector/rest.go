package collector

import (
	"github.com/workloadexporter/workload_exporter/workload"
)

// RestScope has the items of Snapshot.Rest.
const RestScope Scope = "rest"

var rest = labelledBy(
	list[workload.Rest]{scope: RestScope, items: func(s *workload.Snapshot) []workload.Rest { return s.Rest }},
	[]string{"cgroup"},
	func(_ *workload.Snapshot, r *workload.Rest) string { return r.Cgroup },
	func(names []string, cgroup string) labelSet { return newLabels(names, cgroup) })

func restRows() []row {
	return []row{
		{name: "workload_rest_cpu_seconds_total", kind: counter,
			help: "CPU time in a top-level cgroup that no app's total has. The cgroup / has the kernel and all else.",
			from: rest.each(func(e *emitter, r *workload.Rest) {
				if r.CPUTime.OK {
					e.number(r.CPUTime.Value.Seconds())
				}
			})},
		{name: "workload_rest_memory_working_set_bytes", kind: gauge,
			help: "Working set in a top-level cgroup that no workload's has. The cgroup / has the kernel and all else.",
			from: rest.each(func(e *emitter, r *workload.Rest) { e.count(r.WorkingSet) })},
	}
}
