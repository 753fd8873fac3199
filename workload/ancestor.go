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
	disabled  procfs.Disabled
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

// readParent sets t.parent, as of this step, and returns it.
func (s *Sampler) readParent(t *track) *ancestor {
	if t.parent == nil || t.parent.forgotten {
		t.parent = s.ancestor(path.Dir(t.target.Cgroup))
	}
	s.readAncestor(t.parent)
	return t.parent
}

func (s *Sampler) readAncestor(a *ancestor) {
	if a.readAt == s.step {
		return
	}
	a.readAt = s.step
	// The root has limits too, when the node is itself a container.
	above := &ancestor{limits: noLimits}
	if a.parent != nil {
		above = a.parent
		s.readAncestor(above)
	}
	want := s.needs
	if !want.has(needCPULimit) {
		want &^= needCPUMax
	}
	err := a.cgroup.read(
		func() (*procfs.Cgroup, error) { return s.fs.Cgroup(a.path) },
		func(c *procfs.Cgroup) error {
			a.problems.reset()
			c.Skip(above.disabled)
			a.limits, a.disabled = limitsOf(c, want, &a.problems).under(above.limits), c.DisabledBelow()
			if a.parent == nil {
				return nil // The root has no cgroup.events.
			}
			return goneOrNil(c)
		})
	if err != nil {
		a.limits, a.disabled = limits{}, procfs.Disabled{}
		a.problems.reset()
		a.problems.add(CgroupSubject, err)
	}
	a.problems.addAll(&above.problems)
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
