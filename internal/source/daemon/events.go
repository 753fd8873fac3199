package daemon

import (
	"os"
	"path"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A recentContainer is what events need to know of a container, even after the daemon has forgotten it.
type recentContainer struct {
	container *Container
	// cgroup is where it was seen as it started. Empty: it was too quick, or started before the exporter.
	cgroup string
	exited bool
}

// Recall returns a container that the daemon has, or lately had.
func (r *Containers) Recall(key string) *Container {
	if c := r.Get(key); c != nil {
		return c
	}
	l, _ := r.recent.Get(key)
	return l.container
}

// Announce queues an event for the next step, and fills in whose it is. An exit that a daemon repeats counts once.
func (r *Containers) Announce(key string, c *Container, e workload.Event) {
	l, _ := r.recent.Get(key)
	switch {
	case !r.Admits(c):
		return
	case e.Kind == workload.Started:
		l = recentContainer{cgroup: r.locate(c)}
	case e.Kind == workload.Exited && l.exited:
		return
	}
	l.container, l.exited = c, l.exited || e.Kind == workload.Exited
	r.recent.Put(key, l)

	e.ID, e.App, e.Cgroup = c.ID, c.App, l.cgroup
	if !r.queue(adapter.Event{Event: e, Namespace: c.Namespace, Places: c.Places}) {
		r.env.Refuse(limits.Events, r.Daemon.Socket)
	}
}

func (r *Containers) queue(e adapter.Event) (ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.events) == limits.MaxEvents {
		return false
	}
	r.events = append(r.events, e)
	return true
}

// TakeEvents empties the queue.
func (r *Containers) TakeEvents() []adapter.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	events := r.events
	r.events = nil
	return events
}

// locate returns the place where c's cgroup is right now, if any.
func (r *Containers) locate(c *Container) string {
	for _, place := range c.Places {
		if _, err := os.Lstat(r.env.Paths.Cgroup + place); err == nil && path.IsAbs(place) {
			return place
		}
	}
	return ""
}
