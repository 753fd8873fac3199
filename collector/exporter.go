package collector

import (
	"slices"

	"github.com/workloadexporter/workload_exporter/workload"
)

func exporterRows() []row {
	return []row{
		{name: "workload_exporter_last_step_timestamp_seconds", kind: gauge, help: "When the last step ended, since the Unix epoch.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) { e.number(epochSeconds(s.Time)) })},
		{name: "workload_exporter_last_step_duration_seconds", kind: gauge, help: "How long the last step took.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) { e.number(s.Duration.Seconds()) })},
		{name: "workload_exporter_step_overruns_total", kind: counter, help: "Steps that took longer than their interval.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) { e.number(float64(s.Overruns)) })},
		{name: "workload_exporter_read_errors_total", kind: counter, by: []string{"subject"}, help: "Reads that failed or gave garbage. A file that is not there does not count.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) {
				for _, errors := range s.ReadErrors {
					e.number(float64(errors.Count), string(errors.Subject))
				}
			})},
		{name: "workload_exporter_refusals_total", kind: counter, by: []string{"limit"}, help: "Times that something was left out for passing a limit.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) {
				for _, refusal := range s.Refusals {
					e.number(float64(refusal.Count), refusal.Limit)
				}
			})},
		{name: "workload_exporter_dropped_series_total", kind: counter, help: "Series left out of a scrape because their value was invalid.",
			from: ofNode(func(e *emitter, _ *workload.Snapshot) { e.number(float64(e.dropped.Load())) })},
		{name: "workload_exporter_source_up", kind: gauge, by: []string{"source"}, help: "Whether a source of names answers. It is 0 for a runtime that the node does not have, too.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) {
				for _, source := range s.Sources {
					e.flag(source.State == workload.SourceUp, source.Name)
				}
			})},
		{name: "workload_exporter_cgroup_v2", kind: gauge, help: "Whether the node has cgroup v2, without which there are no workloads.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) { e.flag(s.Node.CgroupV2) })},
		{name: "workload_exporter_controller_available", kind: gauge, by: []string{"controller"}, help: "Whether the cgroup v2 root has a controller.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) {
				for _, controller := range []string{"cpu", "cpuset", "io", "memory", "pids"} {
					e.flag(slices.Contains(s.Node.Controllers, controller), controller)
				}
			})},
		{name: "workload_exporter_psi_available", kind: gauge, help: "Whether cgroup v2 has pressure stall information.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) { e.flag(s.Node.PSI) })},
	}
}
