package source

import (
	"errors"

	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/workload"
)

var WithSuffix, SameTarget = withSuffix, sameTarget

// Identify returns the targets of a path's components, as a walk would find them.
func (f *Finder) Identify(names []string) (targets map[string]*workload.Target, panicked error) {
	f.env.BeginStep()
	targets, c := map[string]*workload.Target{}, &cgroup{}
	for _, name := range names {
		c = &cgroup{Cgroup: cgrouptree.Cgroup{Parent: &c.Cgroup, Name: name, Path: c.Path + "/" + name}}
		f.identifier.identify(c)
		if c.Notes.target != nil {
			targets[c.Path] = c.Notes.target
		}
	}
	for _, r := range f.runtimes {
		panicked = errors.Join(panicked, r.panicked)
	}
	return targets, panicked
}

var BesideDocker = besideDocker
