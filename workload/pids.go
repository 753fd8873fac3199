package workload

import (
	"github.com/workloadexporter/workload_exporter/procfs"
)

// PIDs counts a workload's tasks. Limit is the least at and above it, and may be procfs.Unlimited.
type PIDs struct {
	Current, Limit procfs.Maybe[uint64]
}

func pidsOf(t *track) PIDs {
	return PIDs{Current: t.values.PIDs, Limit: t.limits.PIDs}
}
