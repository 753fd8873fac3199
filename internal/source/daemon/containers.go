package daemon

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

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
	// Inactive is nil unless the daemon lists the container as not running.
	Inactive *workload.Inactive
}

// Containers holds a daemon's containers by key. The daemon's session writes it, and the step reads it.
// It outlives each session, so names survive the daemon's restart.
type Containers struct {
	env *adapter.Env
	// Daemon is nil if its socket is not used.
	Daemon *Daemon
	// Source is the daemon's name in its reports.
	Source string
	// Store tells the sizes of the containers. It may be nil.
	Store adapter.Store
	asked chan struct{}
	// lastMissed is the latest step in which a workload went without the daemon's name for it.
	lastMissed uint64

	mu         sync.Mutex
	containers map[string]*Container
	byDirName  map[string][]*Container
	questions  map[string]bool
	// inactive is made anew when a container that is not running has come or gone.
	inactive          []*workload.Inactive
	inactiveIsCurrent bool

	facts factQueue
}

// NewContainers returns an empty set. d may be nil.
func NewContainers(e *adapter.Env, source string, d *Daemon) *Containers {
	return &Containers{
		env: e, Daemon: d, Source: source, asked: make(chan struct{}, 1), facts: factQueue{held: map[string]time.Time{}},
		containers: map[string]*Container{}, byDirName: map[string][]*Container{}, questions: map[string]bool{},
	}
}

// Status is the daemon's, in view of whether a workload has gone without a name in this step.
func (cs *Containers) Status() workload.SourceStatus {
	return cs.Daemon.Status(cs.Missed())
}

// Missed reports whether a workload has gone without the daemon's name for it in this step.
func (cs *Containers) Missed() bool {
	return cs.lastMissed == cs.env.Step
}

// Get returns nil for a container that the daemon has not told of.
func (cs *Containers) Get(key string) *Container {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.containers[key]
}

// At returns the latest container whose place is c, and one that runs before any that does not. A place of several
// components also matches in a nested tree.
func (cs *Containers) At(c *cgrouptree.Cgroup) (found *Container) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, candidate := range slices.Backward(cs.byDirName[c.Name]) {
		for _, place := range candidate.Places {
			if c.Path == place || strings.LastIndexByte(place, '/') != 0 && strings.HasSuffix(c.Path, "/"+strings.TrimPrefix(place, "/")) {
				if candidate.Inactive == nil {
					return candidate
				}
				found = cmp.Or(found, candidate)
			}
		}
	}
	return found
}

// Admits counts a container whose names, which its own labels can set, do not fit.
func (cs *Containers) Admits(c *Container) bool {
	fit := limits.NamesFit(&c.Target, c.Places...)
	if !fit {
		cs.env.Refuse(limits.ReplySize, fmt.Sprintf("the names of container %.64s", c.ID))
	}
	return fit
}

// Put adds or replaces a container.
func (cs *Containers) Put(key string, c *Container) error {
	if !cs.Admits(c) {
		return nil
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.unlink(key)
	if len(cs.containers) >= limits.MaxContainers {
		return limits.ErrTooManyContainers
	}
	cs.link(key, c)
	return nil
}

// Replace takes a full listing.
func (cs *Containers) Replace(all map[string]*Container) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	clear(cs.containers)
	clear(cs.byDirName)
	cs.inactiveIsCurrent = false
	for _, key := range slices.Sorted(maps.Keys(all)) {
		cs.link(key, all[key])
	}
}

// Remove forgets a container.
func (cs *Containers) Remove(key string) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.unlink(key)
}

func (cs *Containers) count() int {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return len(cs.containers)
}

func (cs *Containers) link(key string, c *Container) {
	cs.containers[key] = c
	cs.inactiveIsCurrent = cs.inactiveIsCurrent && c.Inactive == nil
	for _, place := range c.Places {
		name := path.Base(place)
		cs.byDirName[name] = append(cs.byDirName[name], c)
	}
}

func (cs *Containers) unlink(key string) {
	old := cs.containers[key]
	if old == nil {
		return
	}
	delete(cs.containers, key)
	cs.inactiveIsCurrent = cs.inactiveIsCurrent && old.Inactive == nil
	for _, place := range old.Places {
		name := path.Base(place)
		if cs.byDirName[name] = slices.DeleteFunc(cs.byDirName[name], func(c *Container) bool { return c == old }); len(cs.byDirName[name]) == 0 {
			delete(cs.byDirName, name)
		}
	}
}

func (cs *Containers) takeQuestions() []string {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	keys := slices.Sorted(maps.Keys(cs.questions))
	clear(cs.questions)
	return slices.DeleteFunc(keys, func(key string) bool { return cs.containers[key] != nil && cs.containers[key].Inactive == nil })
}
