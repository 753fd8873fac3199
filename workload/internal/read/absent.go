package read

import "github.com/workloadexporter/workload_exporter/workload/internal/gaps"

// notOffered is for a file that this kernel lacks in every cgroup.
func notOffered(reason, cure string) func(*Node) *gaps.Cause {
	cause := &gaps.Cause{Reason: reason, Cure: cure, Level: gaps.Hint, Once: gaps.PerNode, AbsentFile: true}
	return func(*Node) *gaps.Cause { return cause }
}

var noSwapAccounting = notOffered("Swap is not accounted", "It takes a kernel with swap, booted without swapaccount=0")

// controllerOff is for a file that is there whenever its controller is. setting is systemd's switch for that.
func controllerOff(controller, file, setting string) func(*Node) *gaps.Cause {
	inKernel := &gaps.Cause{
		Reason: "The kernel's " + controller + " controller is off",
		Cure:   "Boot with cgroup_enable=" + controller + ", and without cgroup_disable for it",
		Level:  gaps.Warning, Once: gaps.PerNode, AbsentFile: true, WholeSubject: true,
	}
	inCgroup := &gaps.Cause{
		Reason: "There is no " + file + ": the " + controller + " controller is not enabled for this cgroup",
		Cure:   "Set " + setting + "=yes in systemd's system.conf, or add it to Delegate= of user@.service or to the parent's cgroup.subtree_control",
		Level:  gaps.Hint, Once: gaps.PerTopLevelCgroup, AbsentFile: true, WholeSubject: true,
	}
	return func(n *Node) *gaps.Cause {
		if n.Has(controller) {
			return inCgroup
		}
		return inKernel
	}
}

var (
	noPSI = &gaps.Cause{
		Reason: "The kernel keeps no pressure stall information",
		Cure:   "Boot with psi=1",
		Level:  gaps.Hint, Once: gaps.PerNode, AbsentFile: true, WholeSubject: true,
	}
	noPressure = &gaps.Cause{
		Reason: "The cgroup has no pressure stall information",
		Cure:   "Boot with psi=1 and without cgroup_disable=pressure, and leave cgroup.pressure at 1",
		Level:  gaps.Hint, Once: gaps.PerNode, AbsentFile: true, WholeSubject: true,
	}
	noKernelMemory = &gaps.Cause{Reason: "memory.stat has no total for kernel memory", Cure: "It takes Linux 5.18", Level: gaps.Hint, Once: gaps.PerNode}
)

func pressureOff(n *Node) *gaps.Cause {
	if n.PSI {
		return noPressure
	}
	return noPSI
}
