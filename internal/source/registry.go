package source

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A container is what a daemon says of one. It never changes.
type container struct {
	workload.Target
	// places are the paths that its cgroup is likely to have, the likeliest first.
	places []string
	// guessed says that the places must be worked out anew for each run.
	guessed bool
}

// unnamed returns the target of a container that only its cgroup tells of.
func unnamed(orchestrator, id string) workload.Target {
	const shortID = 12
	return workload.Target{App: workload.App{Appname: id[:shortID], Orchestrator: orchestrator}, ID: id, Kind: workload.Container}
}

// A registry holds a daemon's containers by key. The daemon's session writes it, and the step reads it.
// It outlives each session, so names survive the daemon's restart.
type registry struct {
	env *env
	// daemon is nil if its socket is not used.
	daemon *daemon
	asked  chan struct{}
	// missed is the latest step in which a workload went without the daemon's name for it.
	missed uint64

	mu         sync.Mutex
	containers map[string]*container
	byDirName  map[string][]*container
	questions  map[string]bool

	// Only the session uses lives.
	lives recent[life]
}

// A life is what events need to know of a container, even after the daemon has forgotten it.
type life struct {
	container *container
	cgroup    string
	exited    bool
}

func newRegistry(e *env, d *daemon) *registry {
	return &registry{
		env: e, daemon: d, asked: make(chan struct{}, 1),
		containers: map[string]*container{}, byDirName: map[string][]*container{}, questions: map[string]bool{},
	}
}

func (r *registry) connection() *daemon {
	return r.daemon
}

func (r *registry) status() workload.SourceStatus {
	return r.daemon.status(r.missed == r.env.step)
}

func (r *registry) get(key string) *container {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.containers[key]
}

// at returns the container whose place is c. A place of several components also matches in a nested tree.
func (r *registry) at(c *cgroup) *container {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, candidate := range r.byDirName[c.name] {
		for _, place := range candidate.places {
			if c.path == place || strings.LastIndexByte(place, '/') != 0 && strings.HasSuffix(c.path, "/"+strings.TrimPrefix(place, "/")) {
				return candidate
			}
		}
	}
	return nil
}

var errTooManyContainers = fmt.Errorf("%w: more than %d containers", errTooLarge, maxContainers)

func (r *registry) put(key string, c *container) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unlink(key)
	if len(r.containers) >= maxContainers {
		return errTooManyContainers
	}
	r.link(key, c)
	return nil
}

// replace takes a full listing.
func (r *registry) replace(all map[string]*container) {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.containers)
	clear(r.byDirName)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		r.link(key, all[key])
	}
}

// remove forgets a container, but for the sake of events that come late.
func (r *registry) remove(key string) {
	if c := r.get(key); c != nil {
		l, _ := r.lives.get(key)
		l.container = c
		r.lives.put(key, l)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unlink(key)
}

func (r *registry) link(key string, c *container) {
	r.containers[key] = c
	for _, place := range c.places {
		name := path.Base(place)
		r.byDirName[name] = append(r.byDirName[name], c)
	}
}

func (r *registry) unlink(key string) {
	old := r.containers[key]
	if old == nil {
		return
	}
	delete(r.containers, key)
	for _, place := range old.places {
		name := path.Base(place)
		if r.byDirName[name] = slices.DeleteFunc(r.byDirName[name], func(c *container) bool { return c == old }); len(r.byDirName[name]) == 0 {
			delete(r.byDirName, name)
		}
	}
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

func (r *registry) takeQuestions() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	keys := slices.Sorted(maps.Keys(r.questions))
	clear(r.questions)
	return slices.DeleteFunc(keys, func(key string) bool { return r.containers[key] != nil })
}
