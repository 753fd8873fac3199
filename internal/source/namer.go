package source

import (
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

var _ workload.Namer = (*Finder)(nil)

// departed is what is kept in order to name cgroups that are gone.
type departed struct {
	// asked are the cgroups outside the tree that Name was called for, by path. Their claims know how long they have waited.
	asked twoSteps[*cgroup]
	// reported are the containers that reports were about, by each of their places and by id. A daemon forgets a container
	// that is removed as it ends.
	reported twoSteps[*workload.Target]
}

// twoSteps is a map that keeps what was put in this step and the one before.
type twoSteps[T any] struct {
	now, before map[string]T
}

func (m *twoSteps[T]) beginStep() {
	m.now, m.before = nil, m.now
}

func (m *twoSteps[T]) get(key string) T {
	if value, ok := m.now[key]; ok {
		return value
	}
	return m.before[key]
}

func (m *twoSteps[T]) put(key string, value T) {
	if m.now == nil {
		m.now = map[string]T{}
	}
	m.now[key] = value
}

func (d *departed) beginStep() {
	d.asked.beginStep()
	d.reported.beginStep()
}

// note takes a report on a container, and the place where it most likely was.
func (d *departed) note(e *adapter.Report, likely string) {
	if len(e.Places) == 0 {
		return
	}
	t := &workload.Target{App: e.App, ID: e.ID, Kind: workload.Container, Name: e.Name, Image: e.Image, Namespace: e.Namespace}
	t.Source, t.Slot, t.Pod, t.OwnerKind, t.Provisional, t.Sandbox = e.Source, e.Slot, e.Pod, e.OwnerKind, e.Unnamed, e.Sandbox
	if e.Run == e.ID {
		t.Run = e.Run
	}
	keys := e.Places
	if text.IsContainerID(e.ID) {
		keys = []string{e.ID, likely} // Its cgroup's name has its id, wherever it is.
	}
	for _, key := range keys {
		d.reported.put(key, t)
	}
}

// reportedAt returns the container that reports have put at c, if any.
func (d *departed) reportedAt(c *cgroup) *workload.Target {
	t := d.reported.get(c.Path)
	if t == nil && c.Notes.claim.Seals() {
		t = d.reported.get(c.Notes.claim.Target.ID)
	}
	return t
}

// Name says what a cgroup was, which may be gone.
func (f *Finder) Name(cgroupPath string, hasRun bool) (target *workload.Target, sealed bool) {
	c := f.cgroupAt(cgroupPath, hasRun)
	if c == nil {
		return nil, false
	}
	target = c.Notes.target
	if target == nil || c.Notes.filtered || !f.env.Wants(target.Orchestrator) || c.Notes.assigned.refused {
		return nil, c.Sealed
	}
	id, _ := f.selection.idOf(target.ID, c.Path, func(plain *workload.Target) bool { return plain.Cgroup == c.Path })
	return withID(target, id), c.Sealed
}

// cgroupAt returns nil for a path that the walk would not reach.
func (f *Finder) cgroupAt(path string, hasRun bool) *cgroup {
	if len(path) > limits.MaxPathBytes {
		return nil
	}
	c := f.tree.Root
	for name := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		if c.Sealed || name == "" {
			return nil
		}
		c = f.child(c, name, hasRun)
	}
	return c
}

// child returns the node of this step's walk or the last's, or else one that is identified as if the walk had found it.
// What has run is not named by a cgroup that still waits for its first process, as that of a restart does.
func (f *Finder) child(parent *cgroup, name string, hasRun bool) *cgroup {
	if i := slices.IndexFunc(parent.Children, func(c *cgroup) bool { return c.Name == name }); i >= 0 {
		if c := parent.Children[i]; !hasRun || !c.Notes.awaitsProcess() {
			return c
		}
	}
	path := parent.Path + "/" + name
	last := f.selection.previous.entries
	if i := slices.IndexFunc(last, func(e entry) bool { return e.plain.Cgroup == path }); i >= 0 {
		return last[i].cgroup
	}
	c := f.departed.asked.get(path)
	if c == nil {
		c = &cgroup{Cgroup: cgrouptree.Cgroup{Parent: &parent.Cgroup, Name: name, Path: path}}
		f.identifier.match(c)
	}
	f.departed.asked.put(path, c)
	c.Notes.used = c.Notes.used || hasRun
	if reported := f.departed.reportedAt(c); reported != nil {
		f.identifier.draft, c.Sealed = *reported, true
		f.identifier.setTarget(c)
	} else {
		f.identifier.identify(c)
	}
	return c
}
