package source

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/workloadexporter/workload_exporter/workload"
)

// A Finder is the workload.Source of a real node.
type Finder struct {
	config Config
}

// New returns a Finder.
func New(config Config) (*Finder, error) {
	return &Finder{config: config}, nil
}

// Start starts the daemons' clients.
func (f *Finder) Start(context.Context) {}

// Close stops what Start started.
func (f *Finder) Close() {}

// Discover returns the services of the top-level slices.
func (f *Finder) Discover() workload.Discovery {
	var found workload.Discovery
	paths, _ := filepath.Glob(f.config.Paths.Cgroup + "/*.slice/*.service")
	for _, path := range paths {
		unit := filepath.Base(path)
		found.Targets = append(found.Targets, &workload.Target{
			App: workload.App{Appname: strings.TrimSuffix(unit, ".service"), Orchestrator: bySystemd},
			ID:  unit, Kind: workload.Process, Cgroup: strings.TrimPrefix(path, f.config.Paths.Cgroup),
		})
	}
	return found
}
