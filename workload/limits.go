package workload

import (
	"errors"
	"math"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// crunChild is the cgroup that crun makes below a container's scope.
const crunChild = "container"

// limits are those of one cgroup, or the least over several. One that cannot be read makes the least unknown.
type limits struct {
	cpuMax       procfs.Maybe[procfs.CPUMax]
	memory, pids procfs.Maybe[uint64]
	// cpuset is the number of CPUs, or Unlimited.
	cpuset procfs.Maybe[uint64]
}

var noLimits = limits{
	cpuMax: procfs.Some(procfs.CPUMax{Quota: procfs.Unlimited}),
	memory: procfs.Some(procfs.Unlimited),
	pids:   procfs.Some(procfs.Unlimited),
	cpuset: procfs.Some(procfs.Unlimited),
}

// under returns the limits that bite a cgroup which has l, below one where above bite.
func (l limits) under(above limits) limits {
	if !above.cpuMax.OK || l.cpuMax.OK && quotaCores(above.cpuMax.Value) <= quotaCores(l.cpuMax.Value) {
		l.cpuMax = above.cpuMax
	}
	l.memory, l.pids = least(l.memory, above.memory), least(l.pids, above.pids)
	// The nearest effective cpuset is the whole truth: a partition has CPUs that its parent's no longer lists.
	if l.cpuset == noLimits.cpuset {
		l.cpuset = above.cpuset
	}
	return l
}

func least(a, b procfs.Maybe[uint64]) procfs.Maybe[uint64] {
	if !a.OK || !b.OK {
		return procfs.Maybe[uint64]{}
	}
	return procfs.Some(min(a.Value, b.Value))
}

func quotaCores(m procfs.CPUMax) float64 {
	if m.Quota == procfs.Unlimited {
		return math.Inf(1)
	}
	return float64(m.Quota) / float64(m.Period)
}

// limitsOf reads those limits of a cgroup that are wanted. Where a controller is off there is no file, and no limit.
func limitsOf(c *procfs.Cgroup, want needs, p *problems) limits {
	l := noLimits
	if want.has(needCPUMax) {
		readLimit(&l.cpuMax, p, CPUSubject, c.CPUMax)
	}
	if want.has(needCPULimit) {
		readLimit(&l.cpuset, p, CPUSubject, c.CPUSetSize)
		if l.cpuset == procfs.Some[uint64](0) {
			l.cpuset = noLimits.cpuset
		}
	}
	if want.has(needMemoryLimit) {
		readLimit(&l.memory, p, MemorySubject, c.MemoryMax)
	}
	if want.has(needPIDs) {
		readLimit(&l.pids, p, PIDsSubject, c.PIDsMax)
	}
	return l
}

func readLimit[T any](limit *T, p *problems, subject Subject, read func() (T, error)) {
	if value, err := read(); !absent(err) {
		*limit = value
		p.add(subject, err)
	}
}

// readLimits sets a workload's own limits and those that bite.
func (s *Sampler) readLimits(t *track, c *procfs.Cgroup) {
	w := &t.workload
	own := limitsOf(c, s.needs&^needMemoryLimit, &t.problems)
	if s.needs.has(needMemoryMax) {
		// Unlike an ancestor's, the workload's own file must be there: without it, its memory is not accounted.
		own.memory = note(&t.problems, MemorySubject, c.MemoryMax)
	}
	if t.target.Kind == Container && s.needs.has(needCPUMax|needMemoryMax|needPIDs) {
		own = s.readInner(t, c, own.cpuMax).under(own)
	}
	if s.needs.has(needCPUMax) {
		w.CPU.Max = own.cpuMax
	}
	if !hasQuota(own.cpuMax) {
		// The kernel prints zeros, though a quota further up may well be throttling the workload.
		w.CPU.CPUStat = procfs.CPUStat{Usage: w.CPU.Usage, User: w.CPU.User, System: w.CPU.System}
	}
	if s.needs.has(needMemoryMax) {
		w.Memory.Max = own.memory
	}
	if !s.needs.has(needCPULimit | needMemoryLimit | needPIDs) {
		return
	}

	biting := own.under(t.parent.limits)
	t.problems.addAll(&t.parent.problems)
	if cpus := s.node.stat.CPUs; s.needs.has(needCPULimit) && biting.cpuMax.OK && biting.cpuset.OK && cpus.OK {
		w.CPU.LimitCores = procfs.Some(min(quotaCores(biting.cpuMax.Value), float64(biting.cpuset.Value), float64(cpus.Value)))
	}
	if s.needs.has(needMemoryLimit) {
		w.Memory.Limit = biting.memory
	}
	if w.PIDs.Current.OK {
		w.PIDs.Limit = biting.pids
	}
}

// readInner returns the limits of crun's child, and takes over its throttling where its quota is the one that bites.
func (s *Sampler) readInner(t *track, c *procfs.Cgroup, scopeMax procfs.Maybe[procfs.CPUMax]) limits {
	want := s.needs
	if want.has(needMemoryMax) {
		want |= needMemoryLimit
	}
	var inner limits
	var stat procfs.CPUStat
	before := t.problems.count()
	err := t.inner.read(
		func() (*procfs.Cgroup, error) { return c.Child(crunChild) },
		func(child *procfs.Cgroup) error {
			t.problems.truncate(before)
			if inner = limitsOf(child, want, &t.problems); hasQuota(inner.cpuMax) {
				stat = note(&t.problems, CPUSubject, child.CPUStat)
			}
			return goneOrNil(child)
		})
	switch {
	case errors.Is(err, procfs.ErrGone):
		t.problems.truncate(before)
		return noLimits
	case err != nil:
		t.problems.add(CgroupSubject, err)
		return limits{}
	}
	if hasQuota(inner.cpuMax) && scopeMax.OK && quotaCores(inner.cpuMax.Value) <= quotaCores(scopeMax.Value) {
		cpu := &t.workload.CPU
		cpu.Periods, cpu.ThrottledPeriods, cpu.ThrottledTime = stat.Periods, stat.ThrottledPeriods, stat.ThrottledTime
	}
	return inner
}

func hasQuota(m procfs.Maybe[procfs.CPUMax]) bool {
	return m.OK && m.Value.Quota != procfs.Unlimited
}

func goneOrNil(c *procfs.Cgroup) error {
	if _, err := c.Populated(); errors.Is(err, procfs.ErrGone) {
		return err
	}
	return nil
}
