package watch

import (
	"path"
	"slices"
)

// A departure is the removal of a cgroup.
type departure struct {
	cgroup string
	round  uint64
}

func (w *Watcher) noteDeparture(cgroup string) {
	if len(w.departures) >= maxYoung {
		w.lostIn = w.round
		return
	}
	w.departures = append(w.departures, departure{cgroup, w.round})
}

func (w *Watcher) beginRound() {
	w.departures = slices.DeleteFunc(w.departures, func(d departure) bool { return d.round < w.round })
	w.round++
}

// Departed returns the children of a cgroup that have been removed since the Harvest before the last, once for each
// time. With ok, there were no others.
func (w *Watcher) Departed(parent string) (children []string, ok bool) {
	w.CatchUp()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, d := range w.departures {
		if path.Dir(d.cgroup) == parent {
			children = append(children, d.cgroup)
		}
	}
	since, watched := w.watchedIn[parent]
	return children, watched && since+1 < w.round && w.lostIn+1 < w.round
}
