// Package glob makes workloads of the cgroups that the operator asks for, and of those that hold a whole system, whatever
// runs them.
package glob

import (
	"path"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/workload"
)

const orchestrator = "cgroup"

// Runtime claims the cgroups that match --workload.cgroup, and the containers with a whole system that no runtime knows.
var Runtime = adapter.Runtime{Name: orchestrator, Orchestrators: []string{orchestrator}, New: func(e *adapter.Env) adapter.Adapter {
	return adapter.Adapter{Match: newGlobs(e.Cgroups).match}
}}

// globs each have a leading slash.
type globs []string

func newGlobs(patterns []string) globs {
	g := make(globs, len(patterns))
	for i, pattern := range patterns {
		g[i] = path.Clean("/" + pattern)
	}
	return g
}

func (g globs) match(c *cgrouptree.Cgroup) *adapter.Claim {
	for _, glob := range g {
		// A unit's name can hold a backslash, which a glob takes for an escape.
		if ok, _ := path.Match(glob, c.Path); ok || glob == c.Path {
			return claim(c, workload.Process)
		}
	}
	if c.HoldsSystem() {
		return claim(c, workload.Container)
	}
	return nil
}

func claim(c *cgrouptree.Cgroup, kind workload.Kind) *adapter.Claim {
	return &adapter.Claim{Nesting: adapter.YieldsToReported, Target: workload.Target{
		App: workload.App{Appname: c.Name, Orchestrator: orchestrator}, ID: c.Path, Kind: kind,
	}}
}
