package source

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"os"
	"slices"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A selection decides which of the tree's workloads are reported, and under which ids.
type selection struct {
	env *adapter.Env
	// entries and targets are the same workloads. previous is entries as of the step before.
	entries, previous []entry
	targets           []*workload.Target
	// withdrawn starts with all the cgroups that yield, and ends with those that were filtered out in this step.
	withdrawn []workload.Withdrawal
	yielding  int
}

type entry struct {
	cgroup *cgroup
	// plain is the runtime's target. reported differs from it only where the id needed a suffix.
	plain, reported *workload.Target
}

// An assignedID is the id that a cgroup is reported under, which holds from step to step.
type assignedID struct {
	entry
	// since is the step from which the cgroup has been reported under its present id. Zero: it is not reported.
	since   uint64
	refused bool
}

func (s *selection) beginStep() {
	s.previous, s.withdrawn = s.entries, s.withdrawn[:s.yielding]
}

func (s *selection) rebuild(root *cgroup) {
	s.withdrawn = s.withdrawn[:0]
	candidates, _ := s.collect(root, nil)
	s.yielding = len(s.withdrawn)
	for _, c := range candidates {
		if assigned := &c.Notes.assigned; assigned.since == 0 || assigned.plain.ID != c.Notes.target.ID {
			*assigned = assignedID{since: s.env.Step, refused: assigned.refused}
		}
	}
	// The kernel gives cgroups rising inode numbers, so a restarted exporter comes to the same order.
	slices.SortFunc(candidates, func(a, b *cgroup) int {
		return cmp.Or(cmp.Compare(a.Notes.assigned.since, b.Notes.assigned.since), cmp.Compare(a.Inode, b.Inode))
	})

	s.entries, s.targets = make([]entry, 0, len(candidates)), s.targets[:0]
	taken := make(map[string]bool, len(candidates))
	for _, c := range candidates {
		if s.env.Limit > 0 && len(s.entries) == s.env.Limit {
			if !c.Notes.assigned.refused {
				s.env.Refuse(limits.Workloads, c.Path)
			}
			c.Notes.assigned, c.Notes.dropped = assignedID{refused: true}, true
			continue
		}
		c.Notes.assigned.take(c, taken)
		s.entries, s.targets = append(s.entries, c.Notes.assigned.entry), append(s.targets, c.Notes.assigned.reported)
	}
	s.withdrawDropped()
}

// withdrawDropped lists the last step's workloads that a filter or a limit has dropped.
func (s *selection) withdrawDropped() {
	for _, last := range s.previous {
		c := last.cgroup
		dropped := c.Notes.dropped
		if c.Hidden {
			_, err := os.Lstat(s.env.Paths.Cgroup + c.Path)
			dropped = err == nil
		}
		if dropped {
			s.withdrawn = append(s.withdrawn, workload.Withdrawal{Cgroup: c.Path, Reason: workload.Filtered})
		}
	}
}

// collect appends the workloads at and below c that are to be reported. It also says whether there are any at all.
func (s *selection) collect(c *cgroup, found []*cgroup) (_ []*cgroup, anyWorkload bool) {
	before, holdsAny := len(found), false
	for _, child := range c.Children {
		var some bool
		found, some = s.collect(child, found)
		holdsAny = holdsAny || some
	}
	if c.Notes.target == nil {
		return found, holdsAny
	}
	c.Notes.dropped = c.Notes.filtered || !s.env.Wants(c.Notes.target.Orchestrator)
	switch {
	case c.Notes.dropped:
	case len(found) > before || holdsAny && c.Notes.claim != nil && c.Notes.claim.Nesting == adapter.YieldsToAny:
		s.withdrawn = append(s.withdrawn, workload.Withdrawal{Cgroup: c.Path, Reason: workload.Yielded})
	default:
		return append(found, c), true
	}
	c.Notes.assigned = assignedID{}
	return found, true
}

// take gives c an id that is not taken. A suffix, once given, stays.
func (a *assignedID) take(c *cgroup, taken map[string]bool) {
	target := c.Notes.target
	id := target.ID
	if a.reported != nil {
		id = a.reported.ID
	}
	for taken[id] {
		id = withSuffix(id, target.Cgroup)
	}
	taken[id] = true
	a.refused = false
	if a.plain == target && a.reported.ID == id {
		return
	}
	a.entry = entry{cgroup: c, plain: target, reported: target}
	if id != target.ID {
		a.reported = new(*target)
		a.reported.ID = id
	}
}

func withSuffix(id, cgroupPath string) string {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(cgroupPath))
	return fmt.Sprintf("%s-%08x", id, hash.Sum32())
}
