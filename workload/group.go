package workload

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// A Group is a cgroup above some workloads that is a pod's, or has a CPU quota or a memory limit of its own. Its use
// includes theirs.
type Group struct {
	Cgroup string
	// Namespace and Pod are empty, unless it is a pod's and a container of that has its names.
	Namespace, Pod string
	// ReadTime is when the counters were read.
	ReadTime time.Time

	// CPU has the throttling counters only under a quota of the group's own.
	CPU procfs.CPUStat
	// QuotaCores is unknown without a quota.
	QuotaCores procfs.Maybe[float64]
	// Cores and Throttled cover the time since the previous step, as those of CPURates do.
	Cores, Throttled procfs.Maybe[float64]

	// WorkingSet and MemoryMax are in bytes. MemoryMax is the group's own limit, and may be procfs.Unlimited.
	WorkingSet, MemoryMax procfs.Maybe[uint64]
}
