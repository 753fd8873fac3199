package workload

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// staleAfterSteps is how old a snapshot may grow before its values count as unknown.
const staleAfterSteps = 3

// A Snapshot is the result of one step. Neither it nor anything it points to changes once it is published.
type Snapshot struct {
	// Time is when the step ended.
	Time time.Time
	// Step is the interval in force, and Duration how long this step took.
	Step, Duration time.Duration
	Node           Node
	// Workloads are in the order of their ids.
	Workloads []Workload
	// Groups and Rest are in the order of their cgroups.
	Groups []Group
	Rest   []Rest
	// Parents are the root and every cgroup above a workload, in the order of their paths. Their use includes that of
	// all below. A Target has only its Cgroup, and for a pod its App and Namespace. There are no rates or effective limits.
	Parents []Workload
	// Apps are in the order of their names, starting with the nameless one.
	Apps []runs.Counters
	// Jobs are in the order of their timers.
	Jobs []Job
	// Inactive are in the order of their ids, none of which is among Workloads.
	Inactive []Inactive
	runs.Views
	Sources []SourceStatus
	Space   Space

	// Overruns, ReadErrors and Refusals are totals since the start.
	Overruns   uint64
	ReadErrors []ReadErrors
	Refusals   []Refusal
}

// Stale reports whether steps have stopped. Outputs then leave out the node's and the workloads' values.
func (s *Snapshot) Stale() bool {
	return time.Since(s.Time) > staleAfterSteps*s.Step
}

// ReadErrors counts failed reads. A file that the kernel does not offer is no error.
type ReadErrors struct {
	Subject Subject
	Count   uint64
}

// Node is what is known of the machine as a whole.
type Node struct {
	// Hostname is as configured, with its dots.
	Hostname    string
	CPUs        procfs.Maybe[uint64]
	MemoryBytes procfs.Maybe[uint64]
	SwapBytes   procfs.Maybe[uint64]
	// Topology takes CAdvisorSignal.
	Topology procfs.Topology
	// Disks take Config.Parents, and are in the order of their sources.
	Disks []Disk
	// MemoryHeadroom is the available memory and the free swap, in bytes.
	MemoryHeadroom procfs.Maybe[uint64]

	CgroupV2    bool
	Controllers []string
	PSI         bool
	// ProcessesVisible is false where procfs hides the workloads' processes, and so their network.
	ProcessesVisible bool
	Gaps             []Gap

	// Summary is nil without cgroup v2 or NodeSignal.
	Summary *Summary
	// LargestInRest are up to three, by the greater of their shares of the node's CPUs and memory. The largest is first.
	LargestInRest []Unreported
}

func (s *Sampler) node() Node {
	n := &s.reader.Node
	return Node{
		Hostname: s.config.Hostname, CPUs: n.Stat.CPUs, MemoryBytes: n.Memory.Total, SwapBytes: n.Memory.SwapTotal, Topology: n.Topology,
		MemoryHeadroom: n.MemoryHeadroom(),
		CgroupV2:       n.CgroupV2, Controllers: n.Controllers, PSI: n.PSI, ProcessesVisible: n.HostNamespace.OK,
		Gaps: s.settle(&n.Gaps, &s.nodeGaps, nil),
	}
}
