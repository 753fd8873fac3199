package workload

import (
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
	"github.com/workloadexporter/workload_exporter/workload/internal/rollup"
	"github.com/workloadexporter/workload_exporter/workload/internal/stats"
)

// A Group is a cgroup above some workloads that is a pod's, or has a limit on CPU, memory or tasks of its own. Its use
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
	// ForksRefused counts those at its own limit on tasks.
	ForksRefused procfs.Maybe[uint64]
}

// kubernetes is the orchestrator of the containers in pods.
const kubernetes = "kubernetes"

// hold tells the tree that a workload is in this step's snapshot.
func (s *Sampler) hold(t *track) {
	s.tree.Hold(&t.limits, t.target.Namespace, t.target.Pod)
}

func (s *Sampler) groups() []Group {
	ancestors := slices.DeleteFunc(s.tree.Ancestors(), func(a *rollup.Ancestor) bool { return !a.Group })
	groups := make([]Group, len(ancestors))
	for i, a := range ancestors {
		v, rates := &a.Values, stats.AncestorRates(a)
		groups[i] = Group{
			Cgroup: a.Path, Namespace: a.Namespace, Pod: a.Pod, ReadTime: v.Time,
			CPU: v.CPU, Cores: rates.Cores, Throttled: rates.Throttled,
			WorkingSet: read.WorkingSet(v.MemoryCurrent, &v.MemoryStat), MemoryMax: a.Own.Memory, ForksRefused: a.RefusedHere,
		}
		if rollup.HasQuota(a.Own.CPUMax) {
			groups[i].QuotaCores = procfs.Some(rollup.QuotaCores(a.Own.CPUMax.Value))
		}
	}
	return groups
}
