package source

import (
	"path"

	"github.com/workloadexporter/workload_exporter/workload"
)

// globs claims the cgroups that the operator asked for. Each has a leading slash.
type globs []string

func newGlobs(patterns []string) globs {
	g := make(globs, len(patterns))
	for i, pattern := range patterns {
		g[i] = path.Clean("/" + pattern)
	}
	return g
}

func (g globs) match(c *cgroup) *claim {
	for _, glob := range g {
		// A unit's name can hold a backslash, which a glob takes for an escape.
		if ok, _ := path.Match(glob, c.path); ok || glob == c.path {
			return &claim{nesting: yieldsToReported, target: workload.Target{
				App: workload.App{Appname: c.name, Orchestrator: byGlob}, ID: c.path, Kind: workload.Process,
			}}
		}
	}
	return nil
}
