package kubernetes

import (
	"fmt"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/workload"
)

// maxSkipped bounds the runs that one jump of a restart count stands for.
const maxSkipped = 64

// events tells of the runs whose cgroups no step saw. A missing cgroup is no sign of an exit, since the containers in
// Kata's VM never have one. The next run is, and so is the end of the link.
func (k *kubernetes) events() (events []adapter.Event) {
	end := func(r *run) {
		if r.announced && !r.seen {
			events = append(events, r.event(workload.Exited, r.id))
		}
		r.announced = false
	}
	for _, r := range k.pods.came {
		delete(r.pod.strays, r.id)
		before := r.before()
		if before != nil {
			end(before)
		}
		// Without the whole id, nothing could tell that the event and a cgroup are the same start.
		if r.pod.followedAt != k.env.Step && !r.isCut() && !k.isFollowed(r.id) {
			events = append(events, r.skippedSince(before)...)
			if r.announced = !r.seen; r.announced {
				events = append(events, r.event(workload.Started, r.id))
				_, r.seen = k.firstSteps.Get(r.id) // Its cgroup went before its link came.
			}
		}
		clear(r.pod.strays)
	}
	for _, r := range k.pods.left {
		end(r)
	}
	k.pods.came, k.pods.left = nil, nil
	return events
}

// before returns the latest earlier run of the same container, or nil.
func (r *run) before() (before *run) {
	for _, other := range r.pod.runs {
		if other.Container == r.Container && other.restarts.Value < r.restarts.Value &&
			(before == nil || other.restarts.Value > before.restarts.Value) {
			before = other
		}
	}
	return before
}

// skippedSince tells of the runs that only the restart count shows. Their ids are lost, so each gets one of its own.
func (r *run) skippedSince(before *run) (events []adapter.Event) {
	if before == nil {
		return nil
	}
	first := before.restarts.Value + 1 + uint64(len(r.pod.strays))
	for restarts := first; restarts < min(r.restarts.Value, first+maxSkipped); restarts++ {
		id := fmt.Sprintf("%s.%s.%d", r.podUID, r.Container, restarts)
		events = append(events, r.event(workload.Started, id), r.event(workload.Exited, id))
	}
	return events
}

func (r *run) event(kind workload.EventKind, id string) adapter.Event {
	var t workload.Target
	r.Name(&t)
	e := adapter.Event{Event: workload.Event{Kind: kind, ID: id, App: t.App, Name: t.Name, Namespace: t.Namespace}}
	if e.Cgroup = r.pod.placeOf(id); e.Cgroup != "" {
		e.Places = []string{e.Cgroup}
	}
	return e
}
