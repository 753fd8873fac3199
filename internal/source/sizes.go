package source

import (
	"slices"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/space"
	"github.com/workloadexporter/workload_exporter/workload"
)

var _ workload.Sizer = (*Finder)(nil)

// Sizes finds the store of each container, and returns what has been measured there.
func (f *Finder) Sizes(targets []*workload.Target) workload.Sizes {
	containers := make([]space.Container, len(targets))
	if f.meter == nil {
		return workload.Sizes{Footprints: make([]*workload.Footprint, len(targets))}
	}
	var stores []adapter.Store
	// measurable has the orchestrators whose containers a store can have.
	measurable := map[string]bool{}
	for _, r := range f.runtimes {
		if r.Stores == nil || !r.wanted {
			continue
		}
		r.guard(func() { stores = append(stores, r.Stores()...) })
		for _, orchestrator := range r.orchestrators {
			measurable[orchestrator] = true
		}
	}

	var unreached []string
	for i, t := range targets {
		if t.Kind != workload.Container || t.Sandbox || !measurable[t.Orchestrator] {
			continue
		}
		containers[i] = containerIn(stores, t)
		if containers[i].Store == nil && !slices.Contains(unreached, t.Orchestrator) {
			unreached = append(unreached, t.Orchestrator)
		}
	}
	sizes := f.meter.Sizes(stores, containers)
	for _, orchestrator := range unreached {
		sizes.Gaps = append(sizes.Gaps, workload.Gap{
			Subject: workload.DiskSubject, Reason: "Some " + orchestrator + " containers have no size, since no socket that the exporter can open knows them",
			Cure: "Start the runtime's socket, and let the exporter open it. docs/reference/runtimes.md says how",
		})
	}
	return sizes
}

func containerIn(stores []adapter.Store, t *workload.Target) space.Container {
	id := withoutSuffix(t)
	for _, store := range stores {
		if key, ok := store.Key(id, t); ok {
			return space.Container{Store: store, Key: key, Created: t.Created.Unix()}
		}
	}
	return space.Container{}
}
