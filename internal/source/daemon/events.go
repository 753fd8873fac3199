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
func (cs *Containers) Recall(key string) *Container {
	if c := cs.Get(key); c != nil {
		return c
	}
	remembered, _ := cs.recent.Get(key)
	return remembered.container
}

// Announce queues an event for the next step, and fills in whose it is. An exit that a daemon repeats counts once.
func (cs *Containers) Announce(key string, c *Container, e workload.Event) {
	remembered, _ := cs.recent.Get(key)
	switch {
	case !cs.Admits(c):
		return
	case e.Kind == workload.Started:
		remembered = recentContainer{cgroup: cs.locate(c)}
	case e.Kind == workload.Exited && remembered.exited:
		return
	}
	remembered.container, remembered.exited = c, remembered.exited || e.Kind == workload.Exited
	cs.recent.Put(key, remembered)

	e.ID, e.App, e.Cgroup = c.ID, c.App, remembered.cgroup
	e.Name, e.Image, e.Namespace = c.Name, c.Image, c.Namespace
	if !cs.queue(adapter.Event{Event: e, Places: c.Places}) {
		cs.env.Refuse(limits.Events, cs.Daemon.Socket)
	}
}

func (cs *Containers) queue(e adapter.Event) (ok bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if len(cs.events) == limits.MaxEvents {
		return false
	}
	cs.events = append(cs.events, e)
	return true
}

// TakeEvents empties the queue.
func (cs *Containers) TakeEvents() []adapter.Event {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	events := cs.events
	cs.events = nil
	return events
}

// locate returns the place where c's cgroup is right now, if any.
func (cs *Containers) locate(c *Container) string {
	for _, place := range c.Places {
		if _, err := os.Lstat(cs.env.Paths.Cgroup + place); err == nil && path.IsAbs(place) {
			return place
		}
	}
	return ""
}
