package collector

import (
	"fmt"

	"github.com/workloadexporter/workload_exporter/workload"
)

func nodeRows() []row {
	type summary = workload.Summary
	return []row{
		{name: "workload_node_cpu_cores", kind: gauge, help: "The node's online CPUs.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) { e.count(s.Node.CPUs) })},
		{name: "workload_node_memory_bytes", kind: gauge, help: "The node's memory.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) { e.count(s.Node.MemoryBytes) })},
		{name: "workload_node_workloads", kind: gauge, by: []string{"kind"}, help: "Running workloads.",
			from: ofSummary(func(e *emitter, s *summary) {
				e.number(float64(s.Containers), string(workload.Container))
				e.number(float64(s.Processes), string(workload.Process))
				e.number(float64(s.VMs), string(workload.VM))
			})},
		{name: "workload_node_throttled_workloads", kind: gauge, help: "Workloads that used up their own CPU quota in the last step.",
			from: ofSummary(func(e *emitter, s *summary) { e.count(s.Throttled) })},
		{name: "workload_node_near_memory_limit_workloads", kind: gauge, help: fmt.Sprintf("Workloads whose working set is above %g%% of their memory limit.", 100*workload.NearMemoryLimitShare),
			from: ofSummary(func(e *emitter, s *summary) { e.count(s.NearMemoryLimit) })},
		{name: "workload_node_cpu_usage_cores", kind: histogram, help: "CPU use, observed once a step for each workload.",
			from: ofSummary(func(e *emitter, s *summary) { e.distribution(&s.CPU) })},
		{name: "workload_node_memory_working_set_bytes", kind: histogram, help: "Working set, observed once a step for each workload.",
			from: ofSummary(func(e *emitter, s *summary) { e.distribution(&s.WorkingSet) })},
		{name: "workload_node_cpu_usage_cores_stats", kind: gauge, by: []string{"stat"}, help: "The workloads' CPU use in the last step. sum2 is the sum of squares.",
			from: ofSummary(func(e *emitter, s *summary) { e.stats(s.CPU.Latest) })},
		{name: "workload_node_memory_working_set_bytes_stats", kind: gauge, by: []string{"stat"}, help: "The workloads' working sets in the last step. sum2 is the sum of squares.",
			from: ofSummary(func(e *emitter, s *summary) { e.stats(s.WorkingSet.Latest) })},
	}
}

func ofSummary(emit func(*emitter, *workload.Summary)) []feed {
	return ofNode(func(e *emitter, s *workload.Snapshot) {
		if s.Node.Summary != nil {
			emit(e, s.Node.Summary)
		}
	})
}

func (e *emitter) stats(s workload.Stats) {
	// Without one observation, a sum of zero would say that the workloads use nothing.
	if s.N == 0 {
		e.number(0, "n")
		return
	}
	e.number(s.Max, "max")
	e.number(s.Min, "min")
	e.number(float64(s.N), "n")
	e.number(s.Sum, "sum")
	e.number(s.SumOfSquares, "sum2")
}
