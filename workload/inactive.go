package workload

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// State is what a workload is doing.
type State string

// The states. A Workload is in one of the first two, and an Inactive in one of the others.
const (
	RunningState    State = "running"
	PausedState     State = "paused"
	RestartingState State = "restarting"
	CreatedState    State = "created"
	StoppedState    State = "stopped"
	FailedState     State = "failed"
)

// Inactive is a workload that its runtime lists, but that is not running. Like a Target, it never changes once a Source
// has returned it, and the Source returns the same pointer for as long as it holds.
type Inactive struct {
	// Target has the id and names that it has when it runs, and the cgroup that it would most likely have.
	*Target
	State State
	// Cause is that of its last exit, and Ended the time. Both are zero for one that has not run.
	Cause Cause
	Ended time.Time
	// Footprint is filled in by the sampler. Nil: unknown.
	Footprint *Footprint
}

// inactiveList makes Snapshot.Inactive, and makes it again only when something that it depends on has changed.
type inactiveList struct {
	// listed, running and incidents are what published was made from.
	listed    []*Inactive
	running   []*Target
	incidents []Incident
	published []Inactive
	// causes are those that the sampler has found and the runtime does not know.
	causes map[*Inactive]Cause
}

func (l *inactiveList) publish(listed []*Inactive, running []*track, incidents []Incident, limit int) []Inactive {
	sameIncidents := len(incidents) == len(l.incidents) && (len(incidents) == 0 || &incidents[0] == &l.incidents[0])
	sameRunning := slices.EqualFunc(l.running, running, func(target *Target, t *track) bool { return target == t.target })
	if slices.Equal(listed, l.listed) && (len(listed) == 0 || sameIncidents && sameRunning) {
		return l.published
	}
	l.listed, l.running, l.incidents = append(l.listed[:0], listed...), l.running[:0], incidents
	// The cgroup has the last word, since a runtime's list may lag.
	taken := make(map[string]bool, len(running)+len(listed))
	for _, t := range running {
		l.running, taken[t.target.ID] = append(l.running, t.target), true
	}
	l.findCauses()

	l.published = make([]Inactive, 0, len(listed))
	for _, w := range listed {
		if taken[w.ID] {
			continue
		}
		one := *w
		if cause := l.causes[w]; cause != "" {
			if one.Cause = cause; one.State == StoppedState {
				one.State = FailedState
			}
		}
		l.published, taken[w.ID] = append(l.published, one), true
	}
	if limit > 0 && len(l.published) > limit {
		slices.SortFunc(l.published, func(a, b Inactive) int { return cmp.Or(b.Ended.Compare(a.Ended), cmp.Compare(a.ID, b.ID)) })
		l.published = slices.Clone(l.published[:limit])
	}
	slices.SortFunc(l.published, func(a, b Inactive) int { return cmp.Compare(a.ID, b.ID) })
	return l.published
}

// findCauses takes from the incidents which OOM kills have ended the listed workloads.
func (l *inactiveList) findCauses() {
	const sameExit = 5 * time.Second
	kills := map[string]*Incident{}
	for i := range slices.Backward(l.incidents) {
		if one := &l.incidents[i]; one.Kind == ExitIncident && strings.HasPrefix(string(one.Cause), string(OOMCause)) {
			kills[one.ID] = one
		}
	}
	earlier := l.causes
	l.causes = map[*Inactive]Cause{}
	for _, w := range l.listed {
		if kill := kills[w.ID]; kill != nil && kill.Time.Sub(w.Ended).Abs() <= sameExit {
			l.causes[w] = kill.Cause
		} else if cause := earlier[w]; cause != "" {
			l.causes[w] = cause // The incident may since have become that of another workload of the app.
		}
	}
}
