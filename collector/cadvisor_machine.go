package collector

import "github.com/workloadexporter/workload_exporter/workload"

func cadvisorMachineRows() []row {
	return []row{
		{name: "machine_cpu_cores", kind: gauge, help: "The node's online CPUs.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) { e.count(s.Node.CPUs) })},
		{name: "machine_cpu_physical_cores", kind: gauge, help: "The node's cores, each counted once however many threads it runs.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) { e.count(s.Node.Topology.Cores) })},
		{name: "machine_cpu_sockets", kind: gauge, help: "The node's processor sockets.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) { e.count(s.Node.Topology.Sockets) })},
		{name: "machine_memory_bytes", kind: gauge, help: "The node's memory.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) { e.count(s.Node.MemoryBytes) })},
		{name: "machine_swap_bytes", kind: gauge, help: "The node's swap.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) { e.count(s.Node.SwapBytes) })},
		{name: "machine_scrape_error", kind: gauge, evenIfStale: true, help: "1 if the node's CPUs or memory cannot be read, or steps have stopped.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) { e.flag(!s.Node.CPUs.OK || !s.Node.MemoryBytes.OK || s.Stale()) })},
		{name: "container_scrape_error", kind: gauge, evenIfStale: true, help: "1 if no workload can be measured: there is no cgroup v2, or steps have stopped.",
			from: ofNode(func(e *emitter, s *workload.Snapshot) { e.flag(!s.Node.CgroupV2 || s.Stale()) })},
	}
}
