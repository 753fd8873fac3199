package collector

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// cadvisorRows have cAdvisor's names and meanings, for dashboards and rules that were written for it.
func cadvisorRows() []row {
	device := []string{"device"}
	rows := []row{
		{name: "container_cpu_usage_seconds_total", kind: counter, by: []string{"cpu"}, help: "CPU time used, on all CPUs in total.",
			from: cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) { e.seconds(w.CPU.Usage, "total") })},
		{name: "container_cpu_user_seconds_total", kind: counter, help: "CPU time used in user mode.",
			from: cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) { e.seconds(w.CPU.User) })},
		{name: "container_cpu_system_seconds_total", kind: counter, help: "CPU time used in the kernel.",
			from: cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) { e.seconds(w.CPU.System) })},
		{name: "container_cpu_cfs_periods_total", kind: counter, help: "Periods of its own quota in which it ran.",
			from: cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) { e.count(w.CPU.Periods) })},
		{name: "container_cpu_cfs_throttled_periods_total", kind: counter, help: "Periods in which it used up its own quota.",
			from: cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) { e.count(w.CPU.ThrottledPeriods) })},
		{name: "container_cpu_cfs_throttled_seconds_total", kind: counter, help: "Time held back by its own quota.",
			from: cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) { e.seconds(w.CPU.ThrottledTime) })},

		{name: "container_memory_usage_bytes", kind: gauge, help: "Memory in use, cache included.",
			from: cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Current) })},
		{name: "container_memory_working_set_bytes", kind: gauge, help: "Memory in use, less the inactive file cache.",
			from: cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) { e.count(w.Memory.WorkingSet) })},
		{name: "container_memory_rss", kind: gauge, help: "Bytes of anonymous memory.",
			from: cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Stat.Anon) })},
		{name: "container_memory_cache", kind: gauge, help: "Bytes of page cache.",
			from: cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Stat.File) })},
		{name: "container_memory_swap", kind: gauge, help: "Bytes of swap in use.",
			from: cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Swap) })},
		{name: "container_memory_max_usage_bytes", kind: gauge, help: "Most memory ever in use.",
			from: cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Peak) })},
		{name: "container_oom_events_total", kind: counter, help: "Processes that the OOM killer has ended. It goes with the container, unlike workload_oom_kills_total.",
			from: cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Events.OOMKill) })},

		deviceTotal(cadvisorWorkloads, row{name: "container_fs_reads_total", kind: counter, by: device, help: "Read requests."}, reads),
		deviceTotal(cadvisorWorkloads, row{name: "container_fs_writes_total", kind: counter, by: device, help: "Write requests."}, writes),
		deviceTotal(cadvisorWorkloads, row{name: "container_fs_reads_bytes_total", kind: counter, by: device, help: "Bytes read."}, readBytes),
		deviceTotal(cadvisorWorkloads, row{name: "container_fs_writes_bytes_total", kind: counter, by: device, help: "Bytes written."}, writtenBytes),

		{name: "container_spec_memory_limit_bytes", kind: gauge, help: "Its own memory limit, or 0 without one.",
			from: cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) {
				if w.Memory.Max.Value == procfs.Unlimited {
					e.number(0)
				} else {
					e.count(w.Memory.Max)
				}
			})},
		{name: "container_spec_cpu_quota", kind: gauge, help: "Its own CPU quota, in microseconds per period. Absent without one.",
			from: cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) {
				e.limit(procfs.Maybe[uint64]{Value: w.CPU.Max.Value.Quota, OK: w.CPU.Max.OK})
			})},
		{name: "container_spec_cpu_period", kind: gauge, help: "The period of its CPU quota, in microseconds.",
			from: cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) {
				if period := w.CPU.Max.Value.Period; period > 0 {
					e.number(float64(period))
				}
			})},

		{name: "container_start_time_seconds", kind: gauge, help: "When its oldest process started, since the Unix epoch.",
			from: cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) { e.float(w.StartTime) })},
		{name: "container_last_seen", kind: gauge, help: "When it was last seen, since the Unix epoch. Its timestamp makes it linger for five minutes.",
			from: cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) {
				e.out.Timestamp = w.ReadTime.UnixMilli()
				e.number(float64(w.ReadTime.Unix()))
			})},
		{name: "machine_cpu_cores", kind: gauge, help: "The node's online CPUs.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) { e.count(s.Node.CPUs) })},
		{name: "machine_memory_bytes", kind: gauge, help: "The node's memory.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) { e.count(s.Node.MemoryBytes) })},
	}
	return append(rows, nicTotals(cadvisorWorkloads, "container_network_", "interface", "packets_dropped")...)
}
