package collector

import (
	"time"

	"github.com/workloadexporter/workload_exporter/workload"
)

// GroupScope has the items of Snapshot.Groups.
const GroupScope Scope = "groups"

type groupName struct{ cgroup, namespace, pod string }

var groups = labelledBy(
	list[workload.Group]{
		scope:    GroupScope,
		items:    func(s *workload.Snapshot) []workload.Group { return s.Groups },
		readTime: func(g *workload.Group) time.Time { return g.ReadTime },
	},
	[]string{"cgroup", "namespace", "pod"},
	func(_ *workload.Snapshot, g *workload.Group) groupName {
		return groupName{g.Cgroup, g.Namespace, g.Pod}
	},
	func(names []string, g groupName) labelSet {
		return newLabels(names, g.cgroup, g.namespace, g.pod)
	})

func groupRows() []row {
	return []row{
		{name: "workload_limit_info", kind: gauge, by: []string{"cgroup", "resource"},
			help: "1 where the workload's effective limit of cpu or memory is that of the group in cgroup.",
			from: workloads.each(func(e *emitter, w *workload.Workload) {
				if w.CPU.LimitGroup != "" {
					e.number(1, w.CPU.LimitGroup, "cpu")
				}
				if w.Memory.LimitGroup != "" {
					e.number(1, w.Memory.LimitGroup, "memory")
				}
			})},
		{name: "workload_group_cpu_seconds_total", kind: counter, help: "CPU time used in the group, its workloads included.",
			from: groups.each(func(e *emitter, g *workload.Group) { e.seconds(g.CPU.Usage) })},
		{name: "workload_group_cpu_limit_cores", kind: gauge, help: "The group's own CPU quota. Absent without one.",
			from: groups.each(func(e *emitter, g *workload.Group) { e.float(g.QuotaCores) })},
		{name: "workload_group_cpu_periods_total", kind: counter, help: "Periods of the group's quota in which it ran.",
			from: groups.each(func(e *emitter, g *workload.Group) { e.count(g.CPU.Periods) })},
		{name: "workload_group_cpu_throttled_periods_total", kind: counter, help: "Periods in which the group used up its quota.",
			from: groups.each(func(e *emitter, g *workload.Group) { e.count(g.CPU.ThrottledPeriods) })},
		{name: "workload_group_cpu_throttled_seconds_total", kind: counter, help: "Time that the group was held back by its quota, summed over CPUs.",
			from: groups.each(func(e *emitter, g *workload.Group) { e.seconds(g.CPU.ThrottledTime) })},
		{name: "workload_group_memory_working_set_bytes", kind: gauge, help: "Memory in use in the group, its workloads included, less the inactive file cache.",
			from: groups.each(func(e *emitter, g *workload.Group) { e.count(g.WorkingSet) })},
		{name: "workload_group_memory_limit_bytes", kind: gauge, help: "The group's own memory limit. Absent without one.",
			from: groups.each(func(e *emitter, g *workload.Group) { e.limit(g.MemoryMax) })},
		{name: "workload_group_pids_refused_total", kind: counter, help: "Forks and new threads that the group's own limit on tasks has refused. It takes Linux 6.11.",
			from: groups.each(func(e *emitter, g *workload.Group) { e.count(g.ForksRefused) })},
	}
}
