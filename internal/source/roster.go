package source

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/workloadexporter/workload_exporter/workload"
)

// roster decides which of the tree's workloads are reported, and under which ids.
type roster struct {
	env *env
	// entries and targets are the same workloads. previous is entries as of the step before.
	entries, previous []entry
	targets           []*workload.Target
}

type entry struct {
	// plain is the runtime's target. reported differs from it only where the id needed a suffix.
	plain, reported *workload.Target
}

// A seat is what the roster remembers of a cgroup, so that its decisions hold from step to step.
type seat struct {
	entry
	// since is the step from which the cgroup has been reported under its present id. Zero: it is not reported.
	since   uint64
	refused bool
}

func (r *roster) beginStep() {
	r.previous = r.entries
}

func (r *roster) rebuild(root *cgroup) {
	candidates, _ := r.collect(root, nil)
	for _, c := range candidates {
		if c.seat.since == 0 || c.seat.plain.ID != c.target.ID {
			c.seat = seat{since: r.env.step, refused: c.seat.refused}
		}
	}
	// The kernel gives cgroups rising inode numbers, so a restarted exporter comes to the same order.
	slices.SortFunc(candidates, func(a, b *cgroup) int {
		return cmp.Or(cmp.Compare(a.seat.since, b.seat.since), cmp.Compare(a.inode, b.inode))
	})

	r.entries, r.targets = make([]entry, 0, len(candidates)), r.targets[:0]
	taken := make(map[string]bool, len(candidates))
	for _, c := range candidates {
		if r.env.Limit > 0 && len(r.entries) == r.env.Limit {
			if !c.seat.refused {
				r.env.refuse(workloadsLimit, c.path)
			}
			c.seat = seat{refused: true}
			continue
		}
		c.seat.take(c.target, taken)
		r.entries, r.targets = append(r.entries, c.seat.entry), append(r.targets, c.seat.reported)
	}
}

// collect appends the workloads at and below c that are to be reported. It also says whether there are any at all.
func (r *roster) collect(c *cgroup, found []*cgroup) (_ []*cgroup, anyWorkload bool) {
	before, holdsAny := len(found), false
	for _, child := range c.children {
		var some bool
		found, some = r.collect(child, found)
		holdsAny = holdsAny || some
	}
	if c.target == nil {
		return found, holdsAny
	}
	yields := len(found) > before || holdsAny && c.claim != nil && c.claim.nesting == yieldsToAny
	if yields || c.filtered || !r.env.wants(c.target.Orchestrator) {
		c.seat = seat{}
		return found, true
	}
	return append(found, c), true
}

// take gives the seat an id that is not taken. A suffix, once given, stays.
func (s *seat) take(target *workload.Target, taken map[string]bool) {
	id := target.ID
	if s.reported != nil {
		id = s.reported.ID
	}
	for taken[id] {
		id = withSuffix(id, target.Cgroup)
	}
	taken[id] = true
	s.refused = false
	if s.plain == target && s.reported.ID == id {
		return
	}
	s.entry = entry{plain: target, reported: target}
	if id != target.ID {
		s.reported = new(*target)
		s.reported.ID = id
	}
}

func withSuffix(id, cgroupPath string) string {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(cgroupPath))
	return fmt.Sprintf("%s-%08x", id, hash.Sum32())
}
