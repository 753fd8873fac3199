package collector

import "github.com/workloadexporter/workload_exporter/workload"

func cadvisorMemoryRows() []row {
	return []row{
		{name: "container_memory_usage_bytes", kind: gauge, help: "Memory in use, cache included.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Current) })},
		{name: "container_memory_working_set_bytes", kind: gauge, help: "Memory in use, less the inactive file cache.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.WorkingSet) })},
		{name: "container_memory_max_usage_bytes", kind: gauge, help: "Most memory ever in use.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Peak) })},
		{name: "container_memory_rss", kind: gauge, help: "Bytes of anonymous memory.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Stat.Anon) })},
		{name: "container_memory_cache", kind: gauge, help: "Bytes of page cache.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Stat.File) })},
		{name: "container_memory_swap", kind: gauge, help: "Bytes of swap in use.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Swap) })},
		{name: "container_memory_kernel_usage", kind: gauge, help: "Bytes that the kernel uses on its behalf.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Stat.Kernel) })},
		{name: "container_memory_mapped_file", kind: gauge, help: "Bytes of page cache that a process has mapped.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Stat.FileMapped) })},
		{name: "container_memory_total_active_file_bytes", kind: gauge, help: "File cache that has been in use lately.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Stat.ActiveFile) })},
		{name: "container_memory_total_inactive_file_bytes", kind: gauge, help: "File cache that is reclaimed first.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Stat.InactiveFile) })},
		{name: "container_memory_file_dirty_bytes", kind: gauge, help: "File cache that has changed and waits to be written.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Stat.FileDirty) })},
		{name: "container_memory_file_writeback_bytes", kind: gauge, help: "File cache that is being written.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Stat.FileWriteback) })},

		{name: "container_memory_failures_total", kind: counter, by: []string{"failure_type", "scope"}, help: "Page faults. Both scopes have the same value.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) {
				for _, scope := range [...]string{"container", "hierarchy"} {
					e.count(w.Memory.Stat.Faults, "pgfault", scope)
					e.count(w.Memory.Stat.MajorFaults, "pgmajfault", scope)
				}
			})},
		{name: "container_memory_pgscan_total", kind: counter, help: "Pages that reclaim has looked at.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Stat.Scanned) })},
		{name: "container_memory_pgsteal_total", kind: counter, help: "Pages that reclaim has taken.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Stat.Stolen) })},
		{name: "container_memory_workingset_refault_anon_total", kind: counter, help: "Anonymous pages that were needed again after reclaim.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Stat.AnonRefaults) })},
		{name: "container_memory_workingset_refault_file_total", kind: counter, help: "File pages that were needed again after reclaim.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Stat.FileRefaults) })},

		{name: "container_memory_events_high_total", kind: counter, help: "Times that it was slowed down for passing memory.high.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Events.High) })},
		{name: "container_memory_events_max_total", kind: counter, help: "Times that it met its memory limit.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Events.Max) })},
		{name: "container_memory_failcnt", kind: counter, help: "Times that it met its memory limit, under the name of cgroup v1.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Events.Max) })},
		{name: "container_oom_events_total", kind: counter, help: "Processes that the OOM killer has ended. It goes with the container, unlike workload_oom_kills_total.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Events.OOMKill) })},
	}
}
