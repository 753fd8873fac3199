package workload

import (
	"github.com/workloadexporter/workload_exporter/procfs"
)

// PIDs counts a workload's tasks. Max is its own limit, and Limit the least at and above it. Both may be procfs.Unlimited.
type PIDs struct {
	Current, Limit, Max procfs.Maybe[uint64]
}

func pidsOf(t *track) PIDs {
	return PIDs{Current: t.values.PIDs, Limit: t.limits.PIDs, Max: t.limits.PIDsMax}
}
