package workload

import (
	"path"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
	"github.com/workloadexporter/workload_exporter/workload/internal/rollup"
	"github.com/workloadexporter/workload_exporter/workload/internal/stats"
)

// A Disk is a block device that holds a mounted file system. Its counters are the whole node's.
type Disk struct {
	// Source is the name by which it was mounted, such as /dev/mapper/vg-root.
	Source string
	procfs.DiskStat
}

// parents comes after the workloads are published.
func (s *Sampler) parents(workloads []Workload) []Workload {
	ancestors, starts := s.tree.Ancestors(), podStarts(workloads)
	parents := make([]Workload, 0, len(ancestors))
	for _, a := range ancestors {
		if a.Values.Time.IsZero() {
			continue // It could not be opened.
		}
		parent := parentOf(a)
		parent.StartTime = starts[a.Path]
		if a.Path == "/" {
			s.completeRoot(&parent)
		}
		parents = append(parents, parent)
	}
	return parents
}

// podStarts has the start of each pod's oldest container, by the pod's cgroup.
func podStarts(workloads []Workload) map[string]procfs.Maybe[float64] {
	starts := map[string]procfs.Maybe[float64]{}
	for i := range workloads {
		if w := &workloads[i]; w.Orchestrator == kubernetes && w.StartTime.OK {
			if pod := path.Dir(w.Cgroup); !starts[pod].OK || w.StartTime.Value < starts[pod].Value {
				starts[pod] = w.StartTime
			}
		}
	}
	return starts
}

func parentOf(a *rollup.Ancestor) Workload {
	t := &track{values: a.Values, limits: rollup.Workload{Bounds: a.OwnBounds()}}
	noRates := &stats.Rates{Devices: make([]procfs.Maybe[procfs.IO[float64]], len(a.Values.Devices))}
	target := &Target{Cgroup: a.Path}
	if a.Pod != "" {
		target.App, target.Namespace, target.Pod = App{Appname: a.Pod, Orchestrator: kubernetes}, a.Namespace, a.Pod
	}
	return Workload{
		Target: target, ReadTime: a.Values.Time,
		CPU: cpuOf(t, noRates), Memory: memoryOf(t), Pressure: pressureOf(t, noRates), PIDs: pidsOf(t), Devices: devicesOf(t, noRates),
	}
}

// completeRoot gives the root cgroup what it has no files for, as cAdvisor does.
func (s *Sampler) completeRoot(root *Workload) {
	node, m := &s.reader.Node, &root.Memory
	if boot := node.Stat.BootTime; boot.OK {
		root.StartTime = procfs.Some(float64(boot.Value))
	}
	// It does have them where the node is itself a container.
	if !m.Current.OK && m.Stat.Anon.OK && m.Stat.File.OK {
		m.Current = procfs.Some(m.Stat.Anon.Value + m.Stat.File.Value)
		m.WorkingSet = read.WorkingSet(m.Current, &m.Stat)
		if total, free := node.Memory.SwapTotal, node.Memory.SwapFree; total.OK && free.OK {
			m.Swap = procfs.Some(total.Value - min(total.Value, free.Value))
		}
	}
	m.Max, m.SwapMax = node.Memory.Total, node.Memory.SwapTotal
	if !node.HostNamespace.OK {
		return
	}
	interfaces, at, err := s.network.HostInterfaces()
	s.tree.Gaps.Add(gaps.Network, err)
	root.NICReadTime = s.reader.Clock.Date(s.reader.Step, at)
	for _, in := range interfaces {
		if !isLocalInterface(in.Name) {
			root.NICs = append(root.NICs, NIC{Name: in.Name, Total: in.Traffic})
		}
	}
}

// isLocalInterface is cAdvisor's rule for interfaces whose traffic stays on the node or is counted on another.
func isLocalInterface(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"lo", "veth", "docker", "nerdctl"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (s *Sampler) disks() []Disk {
	if !s.reader.Node.HostNamespace.OK {
		return nil // The mounts of this PID 1 are not the node's.
	}
	var disks []Disk
	for _, disk := range gaps.Note(&s.tree.Gaps, gaps.IO, s.reader.ReadDisks) {
		disks = append(disks, Disk(disk))
	}
	return disks
}
