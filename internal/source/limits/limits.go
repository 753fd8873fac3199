// Package limits bounds what a source takes from cgroups, files and daemons, and counts what it turns away.
package limits

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/workload"
)

// The limits that have no flag. Each is far above real use.
const (
	MaxDepth = 32
	// The kernel puts no bound on a cgroup's path, and lets a single name have thousands of bytes.
	MaxPathBytes = 1024
	// A unit can make its own child cgroups, so it gets a share of the walk and no more.
	MaxChildrenInUnit = 2048
	MaxCgroupsInUnit  = 8192
	MaxCgroups        = 1 << 17

	MaxFileBytes    = 1 << 20
	MaxStorageBytes = 32 << 20 // One file of Podman's lists all of a user's containers.
	MaxFiles        = 1 << 16

	MaxMessageBytes = 4 << 20
	MaxListBytes    = 64 << 20
	MaxNameBytes    = 4096 // All the names and paths of one workload.
	MaxContainers   = 1 << 16
	MaxEvents       = 8192
)

// The errors for input past a limit. Each is an ErrTooLarge.
var (
	ErrTooLarge          = errors.New("too large")
	ErrTooManyContainers = fmt.Errorf("%w: more than %d containers", ErrTooLarge, MaxContainers)
	ErrNamesTooLong      = fmt.Errorf("%w: a workload's names and interfaces take more than %d bytes", ErrTooLarge, MaxNameBytes)
)

// NamesFit keeps out names that would swell every series of a workload. Each interface takes the room that the
// kernel has for its name, which bounds their number too.
func NamesFit(t *workload.Target, paths ...string) bool {
	size := len(t.ID) + len(t.Appname) + len(t.Entrypoint) + len(t.Name) + len(t.Image) + len(t.Namespace)
	for _, name := range t.Interfaces {
		size += max(len(name), unix.IFNAMSIZ)
	}
	for _, path := range paths {
		size += len(path)
	}
	return size <= MaxNameBytes
}

// A Limit is a reason to turn something away.
type Limit int

// The limits that are counted.
const (
	Workloads Limit = iota
	Depth
	Children
	LabelBytes
	FileSize
	ReplySize
	Events
	Volumes
	limitCount
)

var descriptions = [limitCount]struct{ name, effect string }{
	Workloads:  {"workloads", "Workloads past --workload.limit are left out"},
	Depth:      {"cgroup_depth", "A cgroup is nested too deep or has too long a path; workloads there are not looked for"},
	Children:   {"child_cgroups", "A cgroup has too many children; workloads below it are not looked for"},
	LabelBytes: {"label_bytes", "Labels past --workload.label-bytes are left out"},
	FileSize:   {"state_file_size", "A runtime's state file or directory is too large to read"},
	ReplySize:  {"daemon_reply_size", "A daemon's reply is too large to read"},
	Events:     {"daemon_events", "A daemon sent too many events in one step; the rest are dropped"},
	Volumes:    {"volumes", "A daemon has too many volumes; the smallest are left out"},
}

// Refusals counts what each limit has turned away. It is safe for concurrent use.
type Refusals struct {
	logger log.Logger
	counts [limitCount]atomic.Uint64
}

// NewRefusals returns counts of zero.
func NewRefusals(logger log.Logger) *Refusals {
	return &Refusals{logger: logger}
}

// Refuse counts a refusal, and logs the first of its kind.
func (r *Refusals) Refuse(l Limit, what string) {
	if r.counts[l].Add(1) == 1 {
		level.Warn(r.logger).Log("msg", descriptions[l].effect, "limit", descriptions[l].name, "first", what)
	}
}

// AppendTotals appends the count of each limit.
func (r *Refusals) AppendTotals(totals []workload.Refusal) []workload.Refusal {
	for l := range limitCount {
		totals = append(totals, workload.Refusal{Limit: descriptions[l].name, Count: r.counts[l].Load()})
	}
	return totals
}
