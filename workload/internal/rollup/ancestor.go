package rollup

import (
	"path"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
)

// A Tree holds the ancestors of the workloads.
type Tree struct {
	reader    *read.Reader
	ancestors map[string]*ancestor
}

// An ancestor is a cgroup above some workloads.
type ancestor struct {
	path   string
	parent *ancestor
	handle read.Handle

	readAt uint64
	// effective is the least at and above it, and missing what went wrong on the way.
	effective Limits
	missing   gaps.List
	disabled  procfs.Disabled
	forgotten bool
}

// NewTree returns a Tree without ancestors.
func NewTree(reader *read.Reader) *Tree {
	return &Tree{reader: reader, ancestors: map[string]*ancestor{}}
}

func (t *Tree) ancestor(cgroup string) *ancestor {
	a := t.ancestors[cgroup]
	if a == nil {
		a = &ancestor{path: cgroup}
		if above := path.Dir(cgroup); above != cgroup {
			a.parent = t.ancestor(above)
		}
		t.ancestors[cgroup] = a
	}
	return a
}

func (t *Tree) readAncestor(a *ancestor) {
	r := t.reader
	if a.readAt == r.Step.Number {
		return
	}
	a.readAt = r.Step.Number
	// The root has limits too, when the node is itself a container.
	above := &ancestor{effective: noLimits}
	if a.parent != nil {
		above = a.parent
		t.readAncestor(above)
	}
	err := a.handle.Use(
		func() (*procfs.Cgroup, error) { return r.FS.Cgroup(a.path) },
		func(c *procfs.Cgroup) error {
			a.missing.Reset()
			c.Skip(above.disabled)
			a.effective, a.disabled = effectiveFiles.read(c, r.On, &a.missing).under(above.effective), c.DisabledBelow()
			if a.parent == nil {
				return nil // The root has no cgroup.events.
			}
			return read.GoneOrNil(c)
		})
	if err != nil {
		a.effective, a.disabled = Limits{}, procfs.Disabled{}
		a.missing.Reset()
		a.missing.Add(gaps.Cgroup, err)
	}
	a.missing.AddAll(&above.missing)
}

// EndStep forgets the ancestors that no workload has asked for in this step.
func (t *Tree) EndStep() {
	for cgroup, a := range t.ancestors {
		if a.readAt != t.reader.Step.Number {
			a.handle.Close()
			a.forgotten = true
			delete(t.ancestors, cgroup)
		}
	}
}

// Close closes the files that are held between steps.
func (t *Tree) Close() {
	for _, a := range t.ancestors {
		a.handle.Close()
	}
}
