package workload

import (
	"cmp"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/workload/internal/cgrouppath"
	"github.com/workloadexporter/workload_exporter/workload/internal/saved"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// Inactive is a workload that its runtime lists, but that is not running. Like a Target, it never changes once a Source
// has returned it, and the Source returns the same pointer for as long as it holds.
type Inactive struct {
	// Target has the id and names that it has when it runs, and the cgroup that it would most likely have.
	*Target
	// State is the runtime's word, which the sampler brings in line with the latest run.
	State runs.State

	// The rest is filled in by the sampler. Cause, Summary and Ended are those of the latest run, where they are known.
	Cause     runs.Cause
	Summary   string
	Ended     time.Time
	Footprint *Footprint
}

// rank puts the system's workloads before any user's.
func (w *Inactive) rank() int {
	if cgrouppath.IsUsers(w.Cgroup) {
		return 1
	}
	return 0
}

// inactiveList makes Snapshot.Inactive, and makes it again only when something that it depends on has changed.
type inactiveList struct {
	// listed, running and revision are what published was made from.
	listed    []*Inactive
	running   []*Target
	revision  uint64
	published []Inactive
}

func (l *inactiveList) publish(listed []*Inactive, running []*track, book *runs.Book, revision uint64, limit int) []Inactive {
	sameRunning := slices.EqualFunc(l.running, running, func(target *Target, t *track) bool { return target == t.target })
	if slices.Equal(listed, l.listed) && (len(listed) == 0 || l.revision == revision && sameRunning) {
		return l.published
	}
	l.listed, l.running, l.revision = append(l.listed[:0], listed...), l.running[:0], revision
	// The cgroup has the last word, since a runtime's list may lag.
	taken := make(map[string]bool, len(running)+len(listed))
	for _, t := range running {
		l.running, taken[t.target.ID], taken[t.target.Slot] = append(l.running, t.target), true, true
	}

	l.published = make([]Inactive, 0, len(listed))
	for _, w := range listed {
		latest := book.Latest(w.ID)
		one := Inactive{Target: w.Target, State: runs.StateOf(w.State, latest)}
		if latest != nil && latest.Cause != "" {
			one.Cause, one.Summary, one.Ended = latest.Cause, latest.Summary(), latest.Ended
		}
		if !taken[w.ID] && one.State != "" {
			l.published = append(l.published, one)
		}
		taken[w.ID] = true
	}
	if limit > 0 && len(l.published) > limit {
		slices.SortFunc(l.published, func(a, b Inactive) int {
			return cmp.Or(cmp.Compare(a.rank(), b.rank()), b.Ended.Compare(a.Ended), cmp.Compare(a.ID, b.ID))
		})
		l.published = slices.Clone(l.published[:limit])
	}
	slices.SortFunc(l.published, func(a, b Inactive) int { return cmp.Compare(a.ID, b.ID) })
	book.SetListed(saved.Convert(l.published, func(w Inactive) string { return w.ID }))
	return l.published
}
