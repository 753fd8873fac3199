package source

import (
	"cmp"
	"slices"

	"github.com/workloadexporter/workload_exporter/workload"
)

// An inactiveList decides which of the workloads that are not running are reported, and under which ids.
type inactiveList struct {
	// passing are those that the filters let through, in the order of their ids and cgroups.
	passing []*workload.Inactive
	// verdicts has an entry for each that a runtime lists: itself, its copy with a suffix, or nil if it is filtered out.
	verdicts map[*workload.Inactive]*workload.Inactive
	reported []*workload.Inactive
}

func (l *inactiveList) update(runtimes []*runtime, s *selection) []*workload.Inactive {
	changed := slices.ContainsFunc(runtimes, func(r *runtime) bool { return r.inactiveStep == s.env.Step })
	if changed {
		l.filter(runtimes, s)
	}
	// A workload that has left holds its id for one more step.
	if changed || s.rebuilt+1 >= s.env.Step {
		l.assignIDs(s)
	}
	return l.reported
}

func (l *inactiveList) filter(runtimes []*runtime, s *selection) {
	earlier := l.verdicts
	l.passing, l.verdicts = nil, make(map[*workload.Inactive]*workload.Inactive, len(earlier))
	for _, r := range runtimes {
		for _, w := range r.inactive {
			verdict, known := earlier[w]
			if !known && s.env.Wants(w.Orchestrator) && s.mayPass(w.Cgroup, nil) {
				verdict = w
			}
			if l.verdicts[w] = verdict; verdict != nil {
				l.passing = append(l.passing, w)
			}
		}
	}
	slices.SortStableFunc(l.passing, func(a, b *workload.Inactive) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Cgroup, b.Cgroup))
	})
}

func (l *inactiveList) assignIDs(s *selection) {
	l.reported = l.reported[:0]
	var plainTaken string
	for _, w := range l.passing {
		id, _ := s.idOf(w.ID, w.Cgroup, func(plain *workload.Target) bool {
			return plain.Cgroup == w.Cgroup || w.Kind == workload.Container && isContainerIn(w.Namespace, plain)
		})
		if id == plainTaken {
			id = withSuffix(id, w.Cgroup)
		}
		if id == w.ID {
			plainTaken, l.reported = id, append(l.reported, w)
			continue
		}
		if l.verdicts[w].ID != id {
			suffixed := *w
			suffixed.Target = withID(w.Target, id)
			l.verdicts[w] = &suffixed
		}
		l.reported = append(l.reported, l.verdicts[w])
	}
}
