// Package rollup reads the cgroups above workloads, once a step each, and derives what no one cgroup tells.
//
// ancestor.go reads them and workload.go joins a workload to them. limits.go has the effective limits, headroom.go
// what is left under them, and pod.go the names of pods. rest.go has what the node uses beyond its workloads, and
// unreported.go finds out who that is.
package rollup

import (
	"math"
	"slices"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
)

// Limits are those of one cgroup, or the least over several. One that cannot be read makes the least unknown.
type Limits struct {
	CPUMax                   procfs.Maybe[procfs.CPUMax]
	Memory, MemoryHigh, PIDs procfs.Maybe[uint64]
	// CPUSet is the number of CPUs, or Unlimited.
	CPUSet procfs.Maybe[uint64]

	swapLeft procfs.Maybe[uint64]
	io       procfs.Maybe[[]procfs.IOLimit]
	// cpuGroup and memoryGroup are the ancestors that CPUMax and Memory come from, if any.
	cpuGroup, memoryGroup string
}

var noLimits = Limits{
	CPUMax:     procfs.Some(procfs.CPUMax{Quota: procfs.Unlimited}),
	Memory:     procfs.Some(procfs.Unlimited),
	MemoryHigh: procfs.Some(procfs.Unlimited),
	PIDs:       procfs.Some(procfs.Unlimited),
	CPUSet:     procfs.Some(procfs.Unlimited),
	swapLeft:   procfs.Some(procfs.Unlimited),
	io:         procfs.Some[[]procfs.IOLimit](nil),
}

// limitFiles says which collectors need each limit of a cgroup.
type limitFiles struct {
	cpuMax, cpuSet, memory, memoryHigh, pids, io need.Collectors
}

var (
	// effectiveFiles are read in ancestors.
	effectiveFiles = limitFiles{
		cpuMax: need.CPU | need.Groups | need.Parents, cpuSet: need.CPU | need.Groups | need.Parents,
		memory: need.Memory | need.Node | need.Groups | need.Parents, memoryHigh: need.Memory, pids: need.PIDs | need.Groups | need.Parents,
		io: need.IO,
	}
	ownFiles = limitFiles{
		cpuMax: need.CPUQuota | need.Groups, cpuSet: effectiveFiles.cpuSet,
		memory: effectiveFiles.memory | need.Eru | need.Lifecycle | need.CAdvisor, memoryHigh: need.Memory, pids: need.PIDs | need.CAdvisor, io: need.IO,
	}
)

func (f limitFiles) all() need.Collectors {
	return f.cpuMax | f.cpuSet | f.memory | f.memoryHigh | f.pids | f.io
}

// read takes an absent file for no limit, since its controller is off.
func (f limitFiles) read(c *procfs.Cgroup, on need.Collectors, missing *gaps.List) Limits {
	l := noLimits
	if on.Any(f.cpuMax) {
		readLimit(&l.CPUMax, missing, gaps.CPU, c.CPUMax)
	}
	if on.Any(f.cpuSet) {
		readLimit(&l.CPUSet, missing, gaps.CPU, c.CPUSetSize)
		if l.CPUSet == procfs.Some[uint64](0) {
			l.CPUSet = noLimits.CPUSet
		}
	}
	if on.Any(f.memory) {
		readLimit(&l.Memory, missing, gaps.Memory, c.MemoryMax)
	}
	if on.Any(f.memoryHigh) {
		readLimit(&l.MemoryHigh, missing, gaps.Memory, c.MemoryHigh)
	}
	if on.Any(f.pids) {
		readLimit(&l.PIDs, missing, gaps.PIDs, c.PIDsMax)
	}
	if on.Any(f.io) {
		readLimit(&l.io, missing, gaps.IO, func() (procfs.Maybe[[]procfs.IOLimit], error) {
			limits, err := c.IOMax()
			return procfs.Maybe[[]procfs.IOLimit]{Value: limits, OK: err == nil}, err
		})
	}
	return l
}

func readLimit[T any](limit *T, missing *gaps.List, subject gaps.Subject, read func() (T, error)) {
	if value, err := read(); !gaps.Absent(err) {
		*limit = value
		missing.Add(subject, err)
	}
}

// ownedBy marks the limits that are set as those of an ancestor.
func (l Limits) ownedBy(group string) Limits {
	if HasQuota(l.CPUMax) {
		l.cpuGroup = group
	}
	if isLimit(l.Memory) {
		l.memoryGroup = group
	}
	return l
}

// under returns the effective limits of a cgroup that has l, below one whose effective limits are above. Of two equal
// limits the outer is effective, since more share it.
func (l Limits) under(above Limits) Limits {
	if !above.CPUMax.OK || l.CPUMax.OK && QuotaCores(above.CPUMax.Value) <= QuotaCores(l.CPUMax.Value) {
		l.CPUMax, l.cpuGroup = above.CPUMax, above.cpuGroup
	}
	if !above.Memory.OK || l.Memory.OK && above.Memory.Value <= l.Memory.Value {
		l.Memory, l.memoryGroup = above.Memory, above.memoryGroup
	}
	l.MemoryHigh, l.PIDs, l.swapLeft = least(l.MemoryHigh, above.MemoryHigh), least(l.PIDs, above.PIDs), least(l.swapLeft, above.swapLeft)
	l.io.Value, l.io.OK = slices.Concat(l.io.Value, above.io.Value), l.io.OK && above.io.OK
	// The nearest effective cpuset is the whole truth: a partition has CPUs that its parent's no longer lists.
	if l.CPUSet == noLimits.CPUSet {
		l.CPUSet = above.CPUSet
	}
	return l
}

func least(a, b procfs.Maybe[uint64]) procfs.Maybe[uint64] {
	if !a.OK || !b.OK {
		return procfs.Maybe[uint64]{}
	}
	return procfs.Some(min(a.Value, b.Value))
}

func isLimit(m procfs.Maybe[uint64]) bool {
	return m.OK && m.Value != procfs.Unlimited
}

// QuotaCores is infinite without a quota.
func QuotaCores(m procfs.CPUMax) float64 {
	if m.Quota == procfs.Unlimited {
		return math.Inf(1)
	}
	return float64(m.Quota) / float64(m.Period)
}

// HasQuota is false for a cpu.max that is unknown.
func HasQuota(m procfs.Maybe[procfs.CPUMax]) bool {
	return m.OK && m.Value.Quota != procfs.Unlimited
}
