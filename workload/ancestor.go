package workload

import (
	"path"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// An ancestor is a cgroup above some workloads. Its limits are read once a step for all of them.
type ancestor struct {
	path   string
	parent *ancestor
	cgroup handle

	readAt uint64
	// limits are the least at and above it, and problems those met on the way.
	limits    limits
	problems  problems
	forgotten bool
}

func (s *Sampler) ancestor(cgroup string) *ancestor {
	a := s.ancestors[cgroup]
	if a == nil {
		a = &ancestor{path: cgroup}
		if above := path.Dir(cgroup); above != cgroup {
			a.parent = s.ancestor(above)
		}
		s.ancestors[cgroup] = a
	}
	return a
}

func (s *Sampler) limitsAt(a *ancestor) limits {
	if a.readAt == s.step {
		return a.limits
	}
	a.readAt = s.step
	want := s.needs
	if !want.has(needCPULimit) {
		want &^= needCPUMax
	}
	err := a.cgroup.read(
		func() (*procfs.Cgroup, error) { return s.fs.Cgroup(a.path) },
		func(c *procfs.Cgroup) error {
			a.problems.reset()
			// The root has limits too, when the node is itself a container. But it has no cgroup.events.
			if a.limits = limitsOf(c, want, &a.problems); a.parent == nil {
				return nil
			}
			return goneOrNil(c)
		})
	if err != nil {
		a.limits = limits{}
		a.problems.reset()
		a.problems.add(CgroupSubject, err)
	}
	if a.parent != nil {
		a.limits = a.limits.under(s.limitsAt(a.parent))
		a.problems.addAll(&a.parent.problems)
	}
	return a.limits
}

func (s *Sampler) forgetUnusedAncestors() {
	for cgroup, a := range s.ancestors {
		if a.readAt != s.step {
			a.cgroup.close()
			a.forgotten = true
			delete(s.ancestors, cgroup)
		}
	}
}
