package workload

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/stats"
)

// CPU is a workload's use of processors. The throttling counters are known only under a quota of its own.
type CPU struct {
	procfs.CPUStat
	// HeldBack is the microseconds for which any quota, its own or a group's, has kept it from running, summed over CPUs.
	HeldBack procfs.Maybe[uint64]
	// Max is the workload's own quota. Its Period is zero without the cpu controller.
	Max procfs.Maybe[procfs.CPUMax]
	// Weight is its share against its siblings, from 1 to 10000. It is known only with CAdvisorSignal.
	Weight procfs.Maybe[uint64]
	// LimitCores is the least of the quotas at and above the workload, its cpuset and the online CPUs.
	LimitCores procfs.Maybe[float64]
	// LimitGroup is the cgroup of the Group whose quota is LimitCores, if any.
	LimitGroup string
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
	// HeldBack is the growth of CPU.HeldBack in seconds a second, so it can pass 1.
	HeldBack procfs.Maybe[float64]
}

func cpuOf(t *track, rates *stats.Rates) CPU {
	return CPU{CPUStat: t.values.CPU, HeldBack: t.values.CPUHeldBack, Max: t.limits.CPUMax, Weight: t.values.CPUWeight, LimitCores: t.limits.Cores, LimitGroup: t.limits.CPUGroup, Rates: CPURates(rates.CPU)}
}
