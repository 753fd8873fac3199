package demo

import (
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	// queueSlice has a quota and a memory limit that its two workers exhaust together.
	queueSlice = "/queue.slice"
	// queueThrottled is the share of its periods in which it is throttled.
	queueThrottled = 0.6
	userSlice      = "/user.slice"
	// kernelBytes is the memory that is in no cgroup.
	kernelBytes = 380 * mib
)

// queueWorker has no limit of its own, and uses just under half of its slice's memory.
func queueWorker(name string) role {
	return role{
		target:   unit(queueSlice, name),
		schedule: schedule{elapsed: 3 * day},
		tasks:    12, network: simnode.HostNamespace,
		load: func(now, _ float64) load {
			return load{cores: 0.148, heldBack: queueThrottled / 4, heap: 240 * mib * wave(now, 61, 0.02), cache: 6 * mib}
		},
	}
}

// loginSession is no workload, so it shows only in the rest of the node.
func loginSession() *instance {
	return newInstance(&role{
		target: func(int) workload.Target {
			return workload.Target{Cgroup: userSlice + "/user-1000.slice/session-7.scope"}
		},
		tasks: 5, network: simnode.HostNamespace,
		load: func(now, _ float64) load {
			return load{cores: 0.6 * wave(now, 31, 0.3), heap: 540 * mib * wave(now, 47, 0.1), cache: 90 * mib}
		},
	}, 0, 900, 0)
}

// writeSlices gives each slice and the node the sum of what is in them, as the kernel does.
func (m *machine) writeSlices() {
	node := simnode.Memory{Total: m.memoryBytes, Free: m.memoryBytes - kernelBytes}
	var reclaimable uint64
	instances := m.instances()
	for dir, slice := range m.slices {
		cpuSeconds := m.endedCPU[dir]
		for _, in := range instances {
			if strings.HasPrefix(in.target.Cgroup, dir+"/") {
				c := in.cgroup()
				cpuSeconds += in.totals.cpu
				slice.Anon, slice.Kernel, slice.HugeTLB = slice.Anon+c.Anon, slice.Kernel+c.Kernel, slice.HugeTLB+c.HugeTLB
				slice.File, slice.Shmem, slice.InactiveFile = slice.File+c.File, slice.Shmem+c.Shmem, slice.InactiveFile+c.InactiveFile
				slice.Tasks += c.Tasks
			}
		}
		slice.User, slice.System = microseconds(cpuSeconds*userShare), microseconds(cpuSeconds*(1-userShare))
		if slice.Quota > 0 {
			slice.Periods = uint64(m.now / quotaPeriod)
		}
		if dir == queueSlice {
			slice.ThrottledPeriods, slice.ThrottledTime = uint64(float64(slice.Periods)*queueThrottled), microseconds(m.now*queueThrottled/2)
		}
		m.files.WriteCgroup(dir, slice)
		node.Free -= slice.Anon + slice.Kernel + slice.HugeTLB + slice.File
		node.InactiveFile += slice.InactiveFile
		reclaimable += slice.File - slice.Shmem
	}
	node.Available = node.Free + reclaimable
	m.files.WriteMemory(node)
}
