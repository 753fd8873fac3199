package daemon

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A Container is what a daemon says of one. It never changes.
type Container struct {
	workload.Target
	// Places are the paths that its cgroup is likely to have, the likeliest first.
	Places []string
	// Guessed says that the places must be worked out anew for each run.
	Guessed bool
}

// Containers holds a daemon's containers by key. The daemon's session writes it, and the step reads it.
// It outlives each session, so names survive the daemon's restart.
type Containers struct {
	env *adapter.Env
	// Daemon is nil if its socket is not used.
	Daemon *Daemon
	asked  chan struct{}
	// lastMissed is the latest step in which a workload went without the daemon's name for it.
	lastMissed uint64

	mu         sync.Mutex
	containers map[string]*Container
	byDirName  map[string][]*Container
	questions  map[string]bool
	events     []adapter.Event

	// Only the session uses recent.
	recent Recent[recentContainer]
}

// NewContainers returns an empty set. d may be nil.
func NewContainers(e *adapter.Env, d *Daemon) *Containers {
	return &Containers{
		env: e, Daemon: d, asked: make(chan struct{}, 1),
		containers: map[string]*Container{}, byDirName: map[string][]*Container{}, questions: map[string]bool{},
	}
}

// Adapter returns the parts of an Adapter that are the same for every runtime with one daemon.
func (r *Containers) Adapter() adapter.Adapter {
	return adapter.Adapter{Clients: r.Daemon.Clients(), Events: r.TakeEvents, Status: r.Status}
}

// Status is the daemon's, in view of whether a workload has gone without a name in this step.
func (r *Containers) Status() workload.SourceStatus {
	return r.Daemon.Status(r.lastMissed == r.env.Step)
}

// Get returns nil for a container that the daemon has not told of.
func (r *Containers) Get(key string) *Container {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.containers[key]
}

// At returns the latest container whose place is c. A place of several components also matches in a nested tree.
func (r *Containers) At(c *cgrouptree.Cgroup) *Container {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, candidate := range slices.Backward(r.byDirName[c.Name]) {
		for _, place := range candidate.Places {
			if c.Path == place || strings.LastIndexByte(place, '/') != 0 && strings.HasSuffix(c.Path, "/"+strings.TrimPrefix(place, "/")) {
				return candidate
			}
		}
	}
	return nil
}

// Admits counts a container whose names, which its own labels can set, do not fit.
func (r *Containers) Admits(c *Container) bool {
	fit := limits.NamesFit(&c.Target, c.Places...)
	if !fit {
		r.env.Refuse(limits.ReplySize, fmt.Sprintf("the names of container %.64s", c.ID))
	}
	return fit
}

// Put adds or replaces a container.
func (r *Containers) Put(key string, c *Container) error {
	if !r.Admits(c) {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unlink(key)
	if len(r.containers) >= limits.MaxContainers {
		return limits.ErrTooManyContainers
	}
	r.link(key, c)
	return nil
}

// Replace takes a full listing.
func (r *Containers) Replace(all map[string]*Container) {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.containers)
	clear(r.byDirName)
	r.recent = Recent[recentContainer]{} // Starts may have been missed, after which an exit is no repeat.
	for _, key := range slices.Sorted(maps.Keys(all)) {
		r.link(key, all[key])
	}
}

// Remove forgets a container, but for the sake of events that come late.
func (r *Containers) Remove(key string) {
	if c := r.Get(key); c != nil {
		l, _ := r.recent.Get(key)
		l.container = c
		r.recent.Put(key, l)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unlink(key)
}

func (r *Containers) link(key string, c *Container) {
	r.containers[key] = c
	for _, place := range c.Places {
		name := path.Base(place)
		r.byDirName[name] = append(r.byDirName[name], c)
	}
}

func (r *Containers) unlink(key string) {
	old := r.containers[key]
	if old == nil {
		return
	}
	delete(r.containers, key)
	for _, place := range old.Places {
		name := path.Base(place)
		if r.byDirName[name] = slices.DeleteFunc(r.byDirName[name], func(c *Container) bool { return c == old }); len(r.byDirName[name]) == 0 {
			delete(r.byDirName, name)
		}
	}
}

func (r *Containers) takeQuestions() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	keys := slices.Sorted(maps.Keys(r.questions))
	clear(r.questions)
	return slices.DeleteFunc(keys, func(key string) bool { return r.containers[key] != nil })
}
