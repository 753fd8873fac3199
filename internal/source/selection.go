package source

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"os"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A selection decides which of the tree's workloads are reported, and under which ids.
type selection struct {
	env *adapter.Env
	// current and targets are the same workloads. previous is current as of the step before.
	current, previous roster
	targets           []*workload.Target
	// withdrawn starts with all the cgroups that yield, and ends with those that were filtered out in this step.
	withdrawn []workload.Withdrawal
	yielding  int
	// rebuilt is the latest step in which current changed.
	rebuilt uint64
}

type entry struct {
	cgroup *cgroup
	// plain is the runtime's target. reported differs from it only where the id needed a suffix.
	plain, reported *workload.Target
}

// A roster is the workloads that one step reports.
type roster struct {
	// byID has every entry under the id that it is reported with. suffixed has some of them again, under their plain ids.
	byID     map[string]entry
	suffixed map[string][]entry
	entries  []entry
}

func newRoster(size int) roster {
	return roster{byID: make(map[string]entry, size), suffixed: map[string][]entry{}, entries: make([]entry, 0, size)}
}

func (r *roster) add(e entry) {
	r.byID[e.reported.ID], r.entries = e, append(r.entries, e)
	if e.reported != e.plain {
		r.suffixed[e.plain.ID] = append(r.suffixed[e.plain.ID], e)
	}
}

// namesake looks among the workloads whose runtimes call them id. It returns the reported target of the first whose
// plain one passes the test, if any, and whether there are such workloads at all.
func (r *roster) namesake(id string, test func(plain *workload.Target) bool) (reported *workload.Target, exists bool) {
	holder, exists := r.byID[id]
	if exists && holder.plain.ID == id && test(holder.plain) {
		return holder.reported, true
	}
	for _, e := range r.suffixed[id] {
		exists = true
		if test(e.plain) {
			return e.reported, true
		}
	}
	return nil, exists
}

// An assignedID is the id that a cgroup is reported under, which holds from step to step.
type assignedID struct {
	entry
	// since is the step from which the cgroup has been reported under its present id. Zero: it is not reported.
	since   uint64
	refused bool
}

func (s *selection) beginStep() {
	s.previous, s.withdrawn = s.current, s.withdrawn[:s.yielding]
}

func (s *selection) rebuild(root *cgroup) {
	s.withdrawn, s.rebuilt = s.withdrawn[:0], s.env.Step
	candidates, _ := s.collect(root, nil)
	s.yielding = len(s.withdrawn)
	for _, c := range candidates {
		if assigned := &c.Notes.assigned; assigned.since == 0 || assigned.plain.ID != c.Notes.target.ID {
			*assigned = assignedID{since: s.env.Step, refused: assigned.refused}
		}
	}
	// The system's come first, so that no user takes an id from them. The kernel gives cgroups rising inode numbers, so a
	// restarted exporter comes to the same order.
	slices.SortFunc(candidates, func(a, b *cgroup) int {
		return cmp.Or(cmp.Compare(tier(a), tier(b)),
			cmp.Compare(a.Notes.assigned.since, b.Notes.assigned.since), cmp.Compare(a.Inode, b.Inode))
	})
	if s.env.Limit > 0 && len(candidates) > s.env.Limit {
		candidates = s.applyLimit(candidates)
	}

	s.current, s.targets = newRoster(len(candidates)), s.targets[:0]
	for _, c := range candidates {
		c.Notes.assigned.take(c, s.current.byID)
		s.current.add(c.Notes.assigned.entry)
		s.targets = append(s.targets, c.Notes.assigned.reported)
	}
	s.withdrawDropped()
}

// tier is 0 for a workload of the system's, and 1 for a user's.
func tier(c *cgroup) int {
	if c.Notes.user == "" {
		return 0
	}
	return 1
}

// applyLimit returns those that fit, in the same order. The users take turns at the room that the system leaves.
func (s *selection) applyLimit(candidates []*cgroup) []*cgroup {
	turn, taken := make(map[*cgroup]int, len(candidates)), map[string]int{}
	for _, c := range candidates {
		taken[c.Notes.user] += tier(c)
		turn[c] = taken[c.Notes.user]
	}
	byTurn := slices.SortedStableFunc(slices.Values(candidates), func(a, b *cgroup) int { return cmp.Compare(turn[a], turn[b]) })
	for _, c := range byTurn[s.env.Limit:] {
		if !c.Notes.assigned.refused {
			s.env.Refuse(limits.Workloads, c.Path)
		}
		c.Notes.assigned, c.Notes.dropped = assignedID{refused: true}, true
	}
	return slices.DeleteFunc(candidates, func(c *cgroup) bool { return c.Notes.dropped })
}

// withdrawDropped lists the last step's workloads that a filter or a limit has dropped.
func (s *selection) withdrawDropped() {
	for _, last := range s.previous.entries {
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
func (a *assignedID) take(c *cgroup, taken map[string]entry) {
	target := c.Notes.target
	id := target.ID
	if a.reported != nil {
		id = a.reported.ID
	}
	for taken[id].plain != nil {
		id = withSuffix(id, target.Cgroup)
	}
	a.refused = false
	if a.plain == target && a.reported.ID == id {
		return
	}
	a.entry = entry{cgroup: c, plain: target, reported: withID(target, id)}
}

// idOf returns the id of a workload that the walk may not have seen, and its target if it has. cgroupPath is where
// the workload is or would be, and isIt tells it from its namesakes.
func (s *selection) idOf(plainID, cgroupPath string, isIt func(plain *workload.Target) bool) (id string, seen *workload.Target) {
	seen, takenNow := s.current.namesake(plainID, isIt)
	if seen != nil {
		return seen.ID, seen
	}
	seen, takenBefore := s.previous.namesake(plainID, isIt)
	switch {
	case seen != nil:
		return seen.ID, seen
	case takenNow || takenBefore:
		return withSuffix(plainID, cgroupPath), nil
	}
	return plainID, nil
}

func withID(t *workload.Target, id string) *workload.Target {
	if id != t.ID {
		t = new(*t)
		t.ID = id
	}
	return t
}

func withSuffix(id, cgroupPath string) string {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(cgroupPath))
	return fmt.Sprintf("%s-%08x", id, hash.Sum32())
}

// withoutSuffix returns the id that a target's runtime gave it.
func withoutSuffix(t *workload.Target) string {
	return strings.TrimSuffix(t.ID, withSuffix("", t.Cgroup))
}
