// Package read takes the kernel's values for the node and for each workload. subjects.go is the table of what is
// read of a workload, and for which collectors.
package read

import (
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/clock"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
)

var (
	noCgroupV2 = &gaps.Cause{
		Reason: "The cgroup root has no cgroup.controllers: this is cgroup v1 or a hybrid, so no workload can be measured",
		Cure:   "Boot with systemd.unified_cgroup_hierarchy=1, or point --path.cgroupfs at a cgroup v2 mount",
		Level:  gaps.Warning, Once: gaps.PerNode,
	}
	// ProcessesHidden is the cause while Node.HostNamespace is unknown.
	ProcessesHidden = &gaps.Cause{
		Reason: "The node's processes cannot be seen, so workloads have no network series and no start time",
		Cure:   "In a container, add -v /proc:/hostProc:ro. Where /proc has hidepid, join the group of its gid option",
		Level:  gaps.Warning, Once: gaps.PerNode,
	}
)

// A Reader is what the phases of a step read through. It serves one goroutine.
type Reader struct {
	FS    *procfs.FS
	Clock *clock.Clock
	On    need.Collectors
	// Interval is the time between steps.
	Interval time.Duration

	Step clock.Step
	Node Node

	ioStats []procfs.IOStat
	mounts  blockMounts
	// topologyOf is the number of CPUs at which the topology was last read.
	topologyOf procfs.Maybe[uint64]
	yieldedAt  time.Time
}

// Node is what the step has read of the node, once for all workloads.
type Node struct {
	CgroupV2    bool
	Controllers []string
	PSI         bool
	Stat        procfs.Stat
	StatAt      procfs.Maybe[time.Duration]
	Memory      procfs.MemInfo
	Topology    procfs.Topology
	// UsableSwap is how much a cgroup at its memory limit can have swapped out.
	UsableSwap procfs.Maybe[uint64]
	// ShrinkableARC is zero without ZFS, and Protection that of the top-level cgroups.
	ShrinkableARC procfs.Maybe[uint64]
	Protection    Protection
	// HostNamespace is unknown where the node's processes cannot be seen.
	HostNamespace procfs.Maybe[uint64]
	Gaps          gaps.List
}

// Has reports whether the kernel has a controller.
func (n *Node) Has(controller string) bool {
	return slices.Contains(n.Controllers, controller)
}

// Timed calls read, and says when that was.
func (r *Reader) Timed(read func()) procfs.Maybe[time.Duration] {
	return r.Clock.Timed(r.Interval, read)
}

// Yield is called between workloads. Go preempts a goroutine after 10 ms, and if that is in a system call, its monitor
// thread then wakes some fifty times. A step that gives way sooner spares it that.
func (r *Reader) Yield() {
	if time.Since(r.yieldedAt) > 5*time.Millisecond {
		runtime.Gosched()
		r.yieldedAt = time.Now()
	}
}

// BeginStep starts the next step, and finds out whether the node has cgroup v2.
func (r *Reader) BeginStep() {
	r.Step = clock.Step{Number: r.Step.Number + 1, Began: r.Clock.Now()}
	n := &r.Node
	n.Gaps.Reset()
	switch controllers, err := r.FS.Controllers(); {
	case err == nil:
		n.CgroupV2, n.Controllers = true, controllers
	case errors.Is(err, fs.ErrNotExist):
		n.CgroupV2, n.Controllers, n.PSI = false, nil, false
		n.Gaps.Add(gaps.Node, noCgroupV2)
	default:
		n.Gaps.Add(gaps.Node, err)
	}
}

// ReadNode fills in the rest of Node.
func (r *Reader) ReadNode() {
	n := &r.Node
	// A kernel that has PSI keeps it, but a no may only be a mount that came late or a read that failed.
	if n.CgroupV2 && !n.PSI {
		n.PSI = r.FS.PressureOffered()
	}
	if r.On.Any(need.CPUQuota | need.StartTime | need.Groups | need.AppCPU) {
		var err error
		n.StatAt = r.Timed(func() { n.Stat, err = r.FS.Stat() })
		n.Gaps.Add(gaps.Node, err)
	}
	if r.On.Any(need.CAdvisor) {
		r.readTopology()
	}
	if r.On.Any(need.Eru | need.Node | need.CAdvisor | need.Memory | need.Rest) {
		r.readNodeMemory()
	}
	if n.CgroupV2 {
		namespace, err := r.FS.HostNamespace()
		n.HostNamespace = procfs.Maybe[uint64]{Value: namespace, OK: err == nil}
		if err != nil && r.On.Any(need.Namespace|need.StartTime|need.Descriptors) {
			n.Gaps.Add(gaps.Network, ProcessesHidden)
		}
	}
}

// readTopology reads again only when CPUs have come or gone, since a large machine has hundreds of files for it.
func (r *Reader) readTopology() {
	n := &r.Node
	if r.topologyOf == n.Stat.CPUs {
		return
	}
	var err error
	n.Topology, err = r.FS.Topology()
	if err == nil || gaps.Absent(err) {
		r.topologyOf = n.Stat.CPUs
	} else {
		n.Gaps.Add(gaps.Node, err)
	}
}
