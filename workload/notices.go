package workload

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// A notice is a known reason for missing values.
type notice struct {
	reason, cure string
	level        noticeLevel
	reach        reach
}

func (n *notice) Error() string {
	return n.reason
}

type noticeLevel int

const (
	expected noticeLevel = iota // Not logged.
	hint
	warning
)

// reach says for what a cause is logged once.
type reach int

const (
	perWorkload reach = iota
	perSlice
	perNode
)

var (
	noCgroupV2 = &notice{
		reason: "The cgroup root has no cgroup.controllers: this is cgroup v1 or a hybrid, so no workload can be measured",
		cure:   "Boot with systemd.unified_cgroup_hierarchy=1, or point --path.cgroupfs at a cgroup v2 mount",
		level:  warning, reach: perNode,
	}
	processesHidden = &notice{
		reason: "The node's processes cannot be seen, so workloads have no network series and no start time",
		cure:   "In a container, add -v /proc:/hostProc:ro. Where /proc has hidepid, join the group of its gid option",
		level:  warning, reach: perNode,
	}
	noPSI = &notice{
		reason: "The kernel keeps no pressure stall information",
		cure:   "Boot with psi=1",
		level:  hint, reach: perNode,
	}
	noPressure = &notice{
		reason: "The cgroup has no pressure stall information",
		cure:   "Boot with psi=1 and without cgroup_disable=pressure, and leave cgroup.pressure at 1",
		level:  hint, reach: perNode,
	}
	noKernelMemory = &notice{reason: "memory.stat has no total for kernel memory", cure: "It takes Linux 5.18", level: hint, reach: perNode}
	noMemoryPeak   = &notice{reason: "There is no memory.peak", cure: "It takes Linux 5.19", level: hint, reach: perNode}
	noSwap         = &notice{reason: "Swap is not accounted", cure: "It takes a kernel with swap, booted without swapaccount=0", level: hint, reach: perNode}

	notBooted        = &notice{reason: "The VM has not booted", level: hint}
	givenProcessGone = &notice{reason: "The process named for the network namespace has ended", level: warning}
	noInterface      = &notice{reason: "A named network interface is not there", level: warning}
	noProcess        = &notice{reason: "No process of the workload can be found", level: warning}
	processMissed    = &notice{reason: "The workload's process was starting or ending"}
	hostNamespace    = &notice{reason: "It shares the host's network, whose traffic is not its own"}
	sharedNamespace  = &notice{reason: "It shares another workload's network, which is reported there"}

	noInterval    = &notice{reason: "Rates take two timed readings in a row"}
	countersReset = &notice{reason: "A counter fell or the network namespace changed, so there are no rates in this step"}
)

// controllerFiles has the first file that is read of each controller. Without it, the controller is off.
var controllerFiles = map[string]struct{ controller, setting string }{
	"memory.current": {"memory", "DefaultMemoryAccounting"},
	"pids.current":   {"pids", "DefaultTasksAccounting"},
	"io.stat":        {"io", "DefaultIOAccounting"},
}

// explain turns an error into a notice. Its key is the same for the same trouble in any cgroup. With whole, the
// subject's other absent files need no notice of their own.
func explain(err error, node *nodeReading) (n *notice, key string, whole bool) {
	if errors.As(err, &n) {
		return n, n.reason, false
	}
	n = &notice{reason: err.Error(), level: warning}
	var pathErr *fs.PathError
	if !errors.As(err, &pathErr) {
		return n, n.reason, false
	}
	file := path.Base(pathErr.Path)
	switch {
	case absent(err):
		if known, whole := explainAbsent(file, node); known != nil {
			return known, known.reason, whole
		}
	case errors.Is(err, fs.ErrPermission):
		n.cure, n.reach = "Let the exporter's user read it", perSlice
	case errors.Is(err, procfs.ErrTooLarge):
		n.cure = "See the limits in docs/limits.md"
	}
	return n, file + ": " + pathErr.Err.Error(), false
}

func explainAbsent(file string, node *nodeReading) (n *notice, whole bool) {
	switch first, isFirst := controllerFiles[file]; {
	case isFirst && !node.has(first.controller):
		return &notice{
			reason: "The kernel's " + first.controller + " controller is off",
			cure:   "Boot with cgroup_enable=" + first.controller + ", and without cgroup_disable for it",
			level:  warning, reach: perNode,
		}, true
	case isFirst:
		return &notice{
			reason: "There is no " + file + ": the " + first.controller + " controller is not enabled for this cgroup",
			cure:   "Set " + first.setting + "=yes in systemd's system.conf, or add it to Delegate= of user@.service or to the parent's cgroup.subtree_control",
			level:  hint, reach: perSlice,
		}, true
	case strings.HasSuffix(file, ".pressure") && !node.psi:
		return noPSI, true
	case strings.HasSuffix(file, ".pressure"):
		return noPressure, true
	case file == "memory.peak":
		return noMemoryPeak, false
	case file == "memory.swap.current":
		return noSwap, false
	}
	return nil, false
}
