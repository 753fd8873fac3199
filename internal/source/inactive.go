package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/workload"
)

// An inactiveList decides which of the workloads that are not running are reported, and under which ids.
type inactiveList struct {
	// admitted has an entry for each that a runtime lists, which is nil if it is filtered out.
	admitted map[*workload.Inactive]*inactiveEntry
	// entries are in the order of their ids and cgroups, and so is reported.
	entries  []*inactiveEntry
	reported []*workload.Inactive
}

type inactiveEntry struct {
	// reported differs from plain only where the id needed a suffix.
	plain, reported *workload.Inactive
}

func (l *inactiveList) update(f *Finder) []*workload.Inactive {
	changed := slices.ContainsFunc(f.runtimes, func(r *runtime) bool { return r.inactiveStep == f.env.Step })
	if changed {
		l.filter(f)
	}
	// A workload that has left holds its id for one more step.
	if changed || f.selection.rebuilt+1 >= f.env.Step {
		l.assignIDs(&f.selection)
	}
	return l.reported
}

func (l *inactiveList) filter(f *Finder) {
	earlier := l.admitted
	l.entries, l.admitted = nil, make(map[*workload.Inactive]*inactiveEntry, len(earlier))
	for _, r := range f.runtimes {
		for _, w := range r.inactive {
			e, known := earlier[w]
			if !known {
				e = f.admit(r, w)
			}
			l.admitted[w] = e
			if e != nil {
				l.entries = append(l.entries, e)
			}
		}
	}
	slices.SortStableFunc(l.entries, func(a, b *inactiveEntry) int {
		return cmp.Or(cmp.Compare(a.plain.ID, b.plain.ID), cmp.Compare(a.plain.Cgroup, b.plain.Cgroup))
	})
}

// admit returns nil for a workload that is not reported.
func (f *Finder) admit(r *runtime, w *workload.Inactive) *inactiveEntry {
	if r.NamesByCgroup {
		c := f.cgroupAt(w.Cgroup, true)
		if c == nil || c.Notes.target == nil {
			return nil
		}
		named := *c.Notes.target
		named.Restarts = w.Restarts
		if strings.HasSuffix(w.ID, ".timer") {
			named.ID = w.ID // It has no cgroup of its own, and is listed under the names of what it starts.
		}
		w = withTarget(w, &named)
	}
	if !f.env.Wants(w.Orchestrator) || !f.selection.mayPass(w.Cgroup, nil) {
		return nil
	}
	return &inactiveEntry{plain: w, reported: w}
}

func (l *inactiveList) assignIDs(s *selection) {
	l.reported = l.reported[:0]
	var plainTaken string
	for _, e := range l.entries {
		w := e.plain
		id, _ := s.idOf(w.ID, w.Cgroup, func(plain *workload.Target) bool {
			return plain.Cgroup == w.Cgroup || w.Kind == workload.Container && isContainerIn(w.Namespace, plain)
		})
		switch id {
		case plainTaken:
			id = withSuffix(id, w.Cgroup)
		case w.ID:
			plainTaken = id
		}
		if id != e.reported.ID {
			e.reported = withTarget(w, withID(w.Target, id))
		}
		l.reported = append(l.reported, e.reported)
	}
}

func withTarget(w *workload.Inactive, t *workload.Target) *workload.Inactive {
	w = new(*w)
	w.Target = t
	return w
}
