package workload

import (
	"cmp"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// CPULimited reports whether a quota or a cpuset applies. LimitCores alone cannot tell a quota as large as the node
// from none.
func (w *Workload) CPULimited(node *Node) procfs.Maybe[bool] {
	if !w.CPU.LimitCores.OK {
		return procfs.Maybe[bool]{}
	}
	ownQuota := w.CPU.Max.OK && w.CPU.Max.Value.Quota != procfs.Unlimited
	return procfs.Some(ownQuota || w.CPU.LimitGroup != "" || w.CPU.LimitCores.Value < float64(node.CPUs.Value))
}

// MemoryLimited reports whether there is a memory limit at or above the workload.
func (w *Workload) MemoryLimited() procfs.Maybe[bool] {
	if !w.Memory.Limit.OK {
		return procfs.Maybe[bool]{}
	}
	return procfs.Some(w.Memory.Limit.Value != procfs.Unlimited)
}

// GroupThrottled returns the highest throttled share among the groups above a workload, which are in the order of their
// cgroups. A group that is throttled holds back all that is in it.
func (w *Workload) GroupThrottled(groups []Group) (share procfs.Maybe[float64]) {
	for above := w.Cgroup; above != ""; {
		above = above[:max(strings.LastIndexByte(above, '/'), 0)]
		i, found := slices.BinarySearchFunc(groups, above, func(g Group, cgroup string) int { return cmp.Compare(g.Cgroup, cgroup) })
		if found && groups[i].Throttled.OK {
			share = procfs.Some(max(share.Value, groups[i].Throttled.Value))
		}
	}
	return share
}

// NetworkRates returns the bytes per second on all interfaces but loopback.
func (w *Workload) NetworkRates() (received, sent procfs.Maybe[float64]) {
	var sum pairSum
	for i := range w.NICs {
		if nic := &w.NICs[i]; nic.Name != "lo" {
			sum.add(nic.PerSecond.Value.Received.Bytes, nic.PerSecond.Value.Sent.Bytes, nic.PerSecond.OK)
		}
	}
	return sum.result()
}

// DiskRates returns the bytes per second on all devices but those that are stacked on others.
func (w *Workload) DiskRates() (read, written procfs.Maybe[float64]) {
	var sum pairSum
	for i := range w.Devices {
		if device := &w.Devices[i]; !device.Stacked {
			sum.add(device.PerSecond.Value.ReadBytes, device.PerSecond.Value.WrittenBytes, device.PerSecond.OK)
		}
	}
	return sum.result()
}

// A pairSum adds up two directions. It is known if it has parts, and all of them are.
type pairSum struct {
	in, out       float64
	some, partial bool
}

func (s *pairSum) add(in, out float64, known bool) {
	*s = pairSum{s.in + in, s.out + out, true, s.partial || !known}
}

func (s *pairSum) result() (in, out procfs.Maybe[float64]) {
	if !s.some || s.partial {
		return in, out
	}
	return procfs.Some(s.in), procfs.Some(s.out)
}
