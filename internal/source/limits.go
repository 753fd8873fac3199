package source

import (
	"sync/atomic"

	"github.com/go-kit/log/level"

	"github.com/workloadexporter/workload_exporter/workload"
)

// The limits that have no flag. Each is far above real use.
const (
	maxDepth = 32
	// A unit can make its own child cgroups, so it gets a share of the walk and no more.
	maxChildrenInUnit = 2048
	maxCgroupsInUnit  = 8192
	maxCgroups        = 1 << 17

	maxFileBytes    = 1 << 20
	maxStorageBytes = 32 << 20 // One file of Podman's lists all of a user's containers.
	maxFiles        = 1 << 16

	maxMessageBytes = 4 << 20
	maxListBytes    = 64 << 20
	maxNameBytes    = 4096 // All the names and paths of one container.
	maxContainers   = 1 << 16
	maxEvents       = 8192
)

// A limit is a reason to turn something away.
type limit int

const (
	workloadsLimit limit = iota
	depthLimit
	childrenLimit
	labelsLimit
	fileLimit
	replyLimit
	eventsLimit
	limitCount
)

var limits = [limitCount]struct{ name, effect string }{
	workloadsLimit: {"workloads", "Workloads past --workload.limit are left out"},
	depthLimit:     {"cgroup_depth", "A cgroup is nested too deep; workloads below it are not looked for"},
	childrenLimit:  {"child_cgroups", "A cgroup has too many children; workloads below it are not looked for"},
	labelsLimit:    {"label_bytes", "Labels past --workload.label-bytes are left out"},
	fileLimit:      {"state_file_size", "A runtime's state file or directory is too large to read"},
	replyLimit:     {"daemon_reply_size", "A daemon's reply is too large to read"},
	eventsLimit:    {"daemon_events", "A daemon sent too many events in one step; the rest are dropped"},
}

type refusals [limitCount]atomic.Uint64

// refuse counts a refusal, and logs the first of its kind.
func (e *env) refuse(l limit, what string) {
	if e.refusals[l].Add(1) == 1 {
		level.Warn(e.Logger).Log("msg", limits[l].effect, "limit", limits[l].name, "first", what)
	}
}

func (r *refusals) appendTo(totals []workload.Refusal) []workload.Refusal {
	for l := range limitCount {
		totals = append(totals, workload.Refusal{Limit: limits[l].name, Count: r[l].Load()})
	}
	return totals
}
