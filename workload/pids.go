package workload

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// PIDs counts a workload's tasks. Max is its own limit, and Limit the least at and above it. Both may be procfs.Unlimited.
type PIDs struct {
	Current, Limit, Max procfs.Maybe[uint64]
	// Refused counts forks that a limit has refused, and LastRefusal is the step that last saw it rise.
	Refused     procfs.Maybe[uint64]
	LastRefusal time.Time
}

func pidsOf(t *track) PIDs {
	return PIDs{Current: t.values.PIDs, Limit: t.limits.PIDs, Max: t.limits.PIDsMax, Refused: t.values.PIDsRefused}
}
