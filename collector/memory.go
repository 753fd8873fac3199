package collector

import "github.com/workloadexporter/workload_exporter/workload"

func memoryRows() []row {
	return []row{
		{name: "workload_memory_working_set_bytes", kind: gauge, help: "Memory in use, less the inactive file cache.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.count(w.Memory.WorkingSet) })},
		{name: "workload_memory_bytes", kind: gauge, by: []string{"type"}, help: "Memory in use, by type. file includes shmem.",
			from: workloads.each(func(e *emitter, w *workload.Workload) {
				e.count(w.Memory.Stat.Anon, "anon")
				e.count(w.Memory.Stat.File, "file")
				e.count(w.Memory.Stat.Kernel, "kernel")
				e.count(w.Memory.Stat.Shmem, "shmem")
				e.count(w.Memory.Swap, "swap")
			})},
		{name: "workload_memory_peak_bytes", kind: gauge, help: "The most memory that the workload has used at any instant since it started, page cache included.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Peak) })},
		{name: "workload_memory_request_bytes", kind: gauge, help: "The memory that Kubernetes has set aside for the container. Absent without a request, or without the API server.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.count(w.MemoryRequest) })},
		{name: "workload_memory_limit_bytes", kind: gauge, help: "The least memory limit at and above the workload. Absent without one.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.limit(w.Memory.Limit) })},
		{name: "workload_memory_high_bytes", kind: gauge, help: "The least memory.high at and above the workload, past which the kernel slows it down. Absent without one.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.limit(w.Memory.High) })},
		{name: "workload_memory_hugetlb_bytes", kind: gauge, help: "Memory in huge pages of hugetlbfs, where the kernel charges them to the workload.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Stat.HugeTLB) })},
		{name: "workload_node_memory_headroom_bytes", kind: gauge, help: "The node's available memory and free swap, with the cache that ZFS would give back and without that which memory.min protects.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) { e.count(s.Node.MemoryHeadroom) })},
		{name: "workload_memory_headroom_bytes", kind: gauge, help: "How much more the workload can allocate before the OOM killer comes. Absent without a memory limit.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Headroom) })},
		{name: "workload_memory_headroom_limit_bytes", kind: gauge, by: []string{"cgroup"},
			help: "The limit that binds the headroom. cgroup is the group that has it, or empty for the workload's own. Absent where the node's headroom is less.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.count(w.Memory.HeadroomLimit, w.Memory.HeadroomGroup) })},
		{name: "workload_memory_events_total", kind: counter, by: []string{"event"}, help: "Times that the workload met a memory limit, or lost a process to the OOM killer.",
			from: workloads.each(func(e *emitter, w *workload.Workload) {
				e.count(w.Memory.Events.High, "high")
				e.count(w.Memory.Events.Max, "max")
				e.count(w.Memory.Events.OOM, "oom")
				e.count(w.Memory.Events.OOMKill, "oom_kill")
			})},
		{name: "workload_memory_major_faults_total", kind: counter, help: "Page faults that had to wait for a disk.",
			from: workloads.each(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Stat.MajorFaults) })},
	}
}
