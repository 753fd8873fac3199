package workload

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/cgrouppath"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
	"github.com/workloadexporter/workload_exporter/workload/internal/rollup"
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

// finishRest comes once the step's CPU time has been put on the apps.
func (s *Sampler) finishRest(snapshot *Snapshot) {
	uses := make([]rollup.Use, len(s.running))
	for i, t := range s.running {
		uses[i] = rollup.Use{TopLevel: cgrouppath.TopLevel(t.target.Cgroup), CPUKnown: t.values.CPU.Usage.OK}
		if !t.target.Pending {
			uses[i].WorkingSet = read.WorkingSet(t.values.MemoryCurrent, &t.values.MemoryStat).Value
		}
	}
	for _, remainder := range s.rest.End(uses) {
		snapshot.Rest = append(snapshot.Rest, Rest(remainder))
	}
	isTarget := func(cgroup string) bool {
		return s.tracks[cgroup] != nil && s.tracks[cgroup].listedAt == s.reconciledAt
	}
	for _, unreported := range s.unreported.Largest(isTarget) {
		snapshot.Node.LargestInRest = append(snapshot.Node.LargestInRest, Unreported(unreported))
	}
}
