package source

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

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

func newRegistry(e *env, d *daemon) *registry {
	return &registry{
		env: e, daemon: d, asked: make(chan struct{}, 1),
		containers: map[string]*container{}, byDirName: map[string][]*container{}, questions: map[string]bool{},
	}
}

func (r *registry) status() workload.SourceStatus {
	return r.daemon.status(r.missed == r.env.step)
}

func (r *registry) get(key string) *container {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.containers[key]
}

// at returns the latest container whose place is c. A place of several components also matches in a nested tree.
func (r *registry) at(c *cgroup) *container {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, candidate := range slices.Backward(r.byDirName[c.name]) {
		for _, place := range candidate.places {
			if c.path == place || strings.LastIndexByte(place, '/') != 0 && strings.HasSuffix(c.path, "/"+strings.TrimPrefix(place, "/")) {
				return candidate
			}
		}
	}
	return nil
}

// admits counts a container whose names, which its own labels can set, do not fit.
func (r *registry) admits(c *container) bool {
	fit := namesFit(&c.Target, c.places...)
	if !fit {
		r.env.refuse(replyLimit, fmt.Sprintf("the names of container %.64s", c.ID))
	}
	return fit
}

func (r *registry) put(key string, c *container) error {
	if !r.admits(c) {
		return nil
	}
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
	r.lives = recent[life]{} // Starts may have been missed, after which an exit is no repeat.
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

func (r *registry) takeQuestions() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	keys := slices.Sorted(maps.Keys(r.questions))
	clear(r.questions)
	return slices.DeleteFunc(keys, func(key string) bool { return r.containers[key] != nil })
}
