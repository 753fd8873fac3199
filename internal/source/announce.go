package source

import (
	"os"
	"path"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A life is what events need to know of a container, even after the daemon has forgotten it.
type life struct {
	container *container
	cgroup    string
	exited    bool
}

// recall returns a container that the daemon has, or lately had.
func (r *registry) recall(key string) *container {
	if c := r.get(key); c != nil {
		return c
	}
	l, _ := r.lives.get(key)
	return l.container
}

// announce queues an event for the next step. An exit that a daemon repeats counts once.
func (r *registry) announce(kind workload.EventKind, key string, c *container, exitCode procfs.Maybe[int]) {
	l, _ := r.lives.get(key)
	switch {
	case !r.admits(c):
		return
	case kind == workload.Started:
		l = life{cgroup: r.locate(c)}
	case kind == workload.Exited && l.exited:
		return
	}
	l.container, l.exited = c, l.exited || kind == workload.Exited
	r.lives.put(key, l)
	if !r.daemon.events.push(event{kind: kind, container: c, cgroup: l.cgroup, exitCode: exitCode}) {
		r.env.refuse(eventsLimit, r.daemon.socket)
	}
}

// locate returns the place where c's cgroup is right now, if any.
func (r *registry) locate(c *container) string {
	for _, place := range c.places {
		if _, err := os.Lstat(r.env.Paths.Cgroup + place); err == nil && path.IsAbs(place) {
			return place
		}
	}
	return ""
}
