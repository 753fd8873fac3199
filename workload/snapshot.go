package workload

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// staleAfterSteps is how old a snapshot may grow before its values count as unknown.
const staleAfterSteps = 3

// A Snapshot is the result of one step. Neither it nor anything it points to changes once it is published.
type Snapshot struct {
	// Time is when the step ended.
	Time time.Time
	// Step is the configured interval, and Duration how long this step took.
	Step, Duration time.Duration
	Node           Node
	// Workloads are in the order of their ids.
	Workloads []Workload
	// Apps are in the order of their names, starting with the nameless one.
	Apps    []Lifecycle
	Sources []SourceStatus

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

	CgroupV2    bool
	Controllers []string
	PSI         bool
	// ProcessesVisible is false where procfs hides the workloads' processes, and so their network.
	ProcessesVisible bool
	Gaps             []Gap

	// Summary is nil without cgroup v2 or NodeSignal.
	Summary *Summary
}

// Summary describes all workloads in figures whose number does not grow with them.
type Summary struct {
	Containers, Processes, VMs uint64
	// Throttled counts the workloads that met their own quota in this step. It is unknown at the first.
	Throttled procfs.Maybe[uint64]
	// NearMemoryLimit counts the workloads whose working set is above 90% of their limit.
	NearMemoryLimit procfs.Maybe[uint64]
	// CPU is in cores, WorkingSet in bytes.
	CPU, WorkingSet Distribution
}

// A Distribution takes one observation per workload and step.
type Distribution struct {
	// Histogram, Exponential and Exemplars cover every step so far.
	Histogram   Histogram
	Exponential Exponential
	// Exemplars has the latest observation in each bucket of Histogram.
	Exemplars []Exemplar
	// Latest covers this step alone.
	Latest Stats
}

// Histogram counts observations. Counts is not cumulative, and its last entry is for those above every bound.
type Histogram struct {
	Bounds []float64
	Counts []uint64
	Sum    float64
}

// Exponential counts observations in the buckets of a Prometheus native histogram.
type Exponential struct {
	Schema        int32
	ZeroThreshold float64
	Zeros         uint64
	Counts        map[int]int64
}

// Exemplar names the workload behind an observation. An empty ID means that there is none.
type Exemplar struct {
	ID, Appname string
	Value       float64
	Time        time.Time
}

// Stats sums up observations. Min and Max mean nothing when N is zero.
type Stats struct {
	N                           uint64
	Min, Max, Sum, SumOfSquares float64
}

// Lifecycle holds the counters of one App. The zero App has the OOM kills that could not be given a name.
type Lifecycle struct {
	App
	Starts, Exits, OOMKills procfs.Maybe[uint64]
	LastExitCode            procfs.Maybe[int]
	// LastOOMKill is the step that counted the latest kill, even while the counters are held. Zero: none.
	LastOOMKill time.Time
}

// Workload is one running Target at one step.
type Workload struct {
	*Target
	// Inode tells a cgroup from an earlier one of the same path.
	Inode uint64
	// ReadTime is when the cgroup's counters were read, and NICReadTime when those of NICs were.
	ReadTime, NICReadTime time.Time
	// StartTime is when the oldest process started, in seconds since 1970.
	StartTime procfs.Maybe[float64]

	CPU      CPU
	Memory   Memory
	Pressure Pressure
	PIDs     PIDs
	// Network is OwnNetwork, HostNetwork, or the id of the workload that reports the namespace. Empty: unknown.
	Network string
	// NICs and Devices are in the order of their names.
	NICs    []NIC
	Devices []Device

	// Gaps are the reasons for what is unknown.
	Gaps []Gap
}

// Values of Workload.Network that are no workload's id.
const (
	OwnNetwork  = "own"
	HostNetwork = "host"
)

// CPU is a workload's use of processors. The throttling counters are known only under a quota of its own.
type CPU struct {
	procfs.CPUStat
	// Max is the workload's own quota. Its Period is zero without the cpu controller.
	Max procfs.Maybe[procfs.CPUMax]
	// LimitCores is the least of the quotas at and above the workload, its cpuset and the online CPUs.
	LimitCores procfs.Maybe[float64]
	Rates      CPURates
	Watermarks procfs.Maybe[Watermarks]
	// Histogram is of Rates.Cores. It is nil without HistogramsSignal.
	Histogram *Histogram
}

// CPURates cover the time since the previous step. All but Cores are fractions.
type CPURates struct {
	Cores procfs.Maybe[float64]
	// OfNode is the share of the node's capacity. The other two are shares of the node's user and system time.
	OfNode, OfNodeUser, OfNodeSystem procfs.Maybe[float64]
	// OfQuota is the share of the workload's own quota, or of the node when it has none.
	OfQuota procfs.Maybe[float64]
	// User and System split the workload's own time.
	User, System procfs.Maybe[float64]
	// Throttled is the share of quota periods in which the workload was throttled.
	Throttled procfs.Maybe[float64]
}

// Watermarks are the extremes of recent readings.
type Watermarks struct {
	High, Low float64
}

// Memory is a workload's use of memory, in bytes.
type Memory struct {
	Current, Peak, Swap procfs.Maybe[uint64]
	// WorkingSet is Current less the inactive file cache.
	WorkingSet procfs.Maybe[uint64]
	Stat       procfs.MemoryStat
	Events     procfs.MemoryEvents
	// Max is the workload's own limit, and Limit the least at and above it. Both may be procfs.Unlimited.
	Max, Limit procfs.Maybe[uint64]
	// Watermarks are of WorkingSet.
	Watermarks procfs.Maybe[Watermarks]
}

// Pressure is how long a workload has waited for each resource.
type Pressure struct {
	CPU, Memory, IO procfs.Pressure
	Rates           PressureRates
}

// PressureRates are the shares of the time since the previous step in which some task waited.
type PressureRates struct {
	CPU, Memory, IO procfs.Maybe[float64]
}

// PIDs counts a workload's tasks. Limit is the least at and above it, and may be procfs.Unlimited.
type PIDs struct {
	Current, Limit procfs.Maybe[uint64]
}

// NIC is one network interface, from the workload's side.
type NIC struct {
	Name      string
	Total     procfs.Traffic[uint64]
	PerSecond procfs.Maybe[procfs.Traffic[float64]]
}

// Device is a workload's use of one block device.
type Device struct {
	Name string
	// Stacked is true for a device that passes its io on to others, which count it again.
	Stacked   bool
	Total     procfs.IO[uint64]
	PerSecond procfs.Maybe[procfs.IO[float64]]
}

// A Subject is a part of a workload or node that is read on its own.
type Subject string

// The subjects.
const (
	CgroupSubject   Subject = "cgroup"
	CPUSubject      Subject = "cpu"
	MemorySubject   Subject = "memory"
	NetworkSubject  Subject = "network"
	IOSubject       Subject = "io"
	PIDsSubject     Subject = "pids"
	PressureSubject Subject = "pressure"
	NodeSubject     Subject = "node"
	// RatesSubject is for what holds back every rate of a workload.
	RatesSubject Subject = "rates"
)

// A Gap says why some values are unknown.
type Gap struct {
	Subject Subject
	Reason  string
	// Cure is what an operator can do about it, if anything.
	Cure string
}
