package workload

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// Rest is what a top-level cgroup uses beyond the apps and workloads in it.
type Rest struct {
	// Cgroup is "/" for the kernel and all else.
	Cgroup string
	// CPUTime counts from the sampler's first step, and never falls. Cores is its rate since the previous step.
	CPUTime procfs.Maybe[time.Duration]
	Cores   procfs.Maybe[float64]
	// WorkingSet is in bytes.
	WorkingSet procfs.Maybe[uint64]
}

// Unreported is a cgroup that has processes, but is no workload, holds none and is in none.
type Unreported struct {
	Cgroup string
	// Glob matches this cgroup and no other.
	Glob       string
	Cores      procfs.Maybe[float64]
	WorkingSet procfs.Maybe[uint64]
}
