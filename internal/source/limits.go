package source

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/go-kit/log/level"
	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/workload"
)

// The limits that have no flag. Each is far above real use.
const (
	maxDepth = 32
	// The kernel puts no bound on a cgroup's path, and lets a single name have thousands of bytes.
	maxPathBytes = 1024
	// A unit can make its own child cgroups, so it gets a share of the walk and no more.
	maxChildrenInUnit = 2048
	maxCgroupsInUnit  = 8192
	maxCgroups        = 1 << 17

	maxFileBytes    = 1 << 20
	maxStorageBytes = 32 << 20 // One file of Podman's lists all of a user's containers.
	maxFiles        = 1 << 16

	maxMessageBytes = 4 << 20
	maxListBytes    = 64 << 20
	maxNameBytes    = 4096 // All the names and paths of one workload.
	maxContainers   = 1 << 16
	maxEvents       = 8192
)

var (
	errTooLarge          = errors.New("too large")
	errTooManyContainers = fmt.Errorf("%w: more than %d containers", errTooLarge, maxContainers)
	errNamesTooLong      = fmt.Errorf("%w: a workload's names and interfaces take more than %d bytes", errTooLarge, maxNameBytes)
)

// namesFit keeps out names that would swell every series of a workload. Each interface takes the room that the
// kernel has for its name, which bounds their number too.
func namesFit(t *workload.Target, paths ...string) bool {
	size := len(t.ID) + len(t.Appname) + len(t.Entrypoint) + len(t.Name) + len(t.Image) + len(t.Namespace)
	for _, name := range t.Interfaces {
		size += max(len(name), unix.IFNAMSIZ)
	}
	for _, path := range paths {
		size += len(path)
	}
	return size <= maxNameBytes
}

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
	depthLimit:     {"cgroup_depth", "A cgroup is nested too deep or has too long a path; workloads there are not looked for"},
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
