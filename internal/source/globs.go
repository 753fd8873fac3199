package source

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/workload"
)

// globs claims the cgroups that the operator asked for. Each has a leading slash.
type globs []string

func newGlobs(patterns []string) (globs, error) {
	var g globs
	for _, pattern := range patterns {
		clean := path.Clean("/" + pattern)
		if _, err := path.Match(clean, ""); err != nil {
			return nil, fmt.Errorf("cgroup glob %q: %w", pattern, err)
		}
		if clean == "/" || slices.Contains(strings.Split(pattern, "/"), "..") {
			return nil, fmt.Errorf("cgroup glob %q: it must name cgroups below the root, such as user.slice/*/session-*.scope", pattern)
		}
		g = append(g, clean)
	}
	return g, nil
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
