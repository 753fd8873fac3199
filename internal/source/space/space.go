// Package space keeps the latest measurements of disk space, which are made beside the steps. space.go gives a step its
// answers, and lanes.go paces the questions to runtimes. logs.go and filesystems.go ask the kernel.
package space

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/poll"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/workload"
)

// interval is the least time between two measurements of one thing.
const interval = time.Minute

// A Container is one that a store has.
type Container struct {
	Store adapter.Store
	Key   string
	// Created tells it from an earlier one with the same key.
	Created int64
}

// An answer has a Footprint for a container, and volumes for a store's inventory.
type answer struct {
	footprint *workload.Footprint
	// roots has one folder for a container.
	roots   []string
	volumes []workload.Volume
}

// A Meter measures the containers and stores of its latest call of Sizes.
type Meter struct {
	env *adapter.Env
	// stores takes a Container with no key for the inventory of its store.
	stores      *lanes[Container, answer]
	fileSystems *poll.Poller[string, workload.FileSystem]
	mounts      *poll.Poller[struct{}, []string]
}

// NewMeter measures nothing until it is Run.
func NewMeter(e *adapter.Env) *Meter {
	m := &Meter{env: e}
	m.stores = newLanes(e.DiskBudget, m.ask)
	// The kernel answers at once or hangs, so these need no budget, and never queue behind a daemon.
	kernelPace := poll.Pace{Budget: 1, Interval: interval, Timeout: 5 * time.Second}
	m.fileSystems, m.mounts = poll.New(kernelPace, m.statFileSystem), poll.New(kernelPace, m.listMountPoints)
	if e.NodeFileSystems {
		m.mounts.SetKeys([]struct{}{{}})
	}
	return m
}

// Run measures until ctx ends.
func (m *Meter) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, run := range []func(context.Context){m.stores.quick.Run, m.stores.slow.Run, m.fileSystems.Run, m.mounts.Run} {
		running.Go(func() { run(ctx) })
	}
	running.Wait()
}

func (m *Meter) ask(ctx context.Context, c Container) (a answer, _ error) {
	err := m.env.Contain(c.Store.Name(), func() error {
		if c.Key == "" {
			inventory, err := c.Store.Inventory(ctx)
			a = answer{roots: inventory.Roots, volumes: inventory.Volumes}
			return err
		}
		layer, err := c.Store.Measure(ctx, c.Key)
		if err != nil {
			return err
		}
		slices.Sort(layer.Volumes)
		a = answer{roots: []string{layer.Root}, footprint: &workload.Footprint{
			Layer: layer.Bytes, Log: m.logBytes(layer), Time: layer.Time, Volumes: slices.Compact(layer.Volumes),
		}}
		return nil
	})
	return a, err
}

// A root is a folder that a runtime keeps its storage in.
type root struct{ runtime, dir string }

// Sizes returns the latest measurements. A Container with no Store has none.
func (m *Meter) Sizes(stores []adapter.Store, containers []Container) workload.Sizes {
	questions := slices.DeleteFunc(slices.Clone(containers), func(c Container) bool { return c.Store == nil })
	for _, store := range stores {
		questions = append(questions, Container{Store: store})
	}
	answers := m.stores.want(questions)

	var sizes workload.Sizes
	var roots []root
	failing := map[adapter.Store]bool{}
	for _, q := range questions {
		a := answers[q]
		for _, dir := range a.Value.roots {
			if r := (root{q.Store.Name(), dir}); dir != "" && !slices.Contains(roots, r) {
				roots = append(roots, r)
			}
		}
		sizes.Volumes = append(sizes.Volumes, a.Value.volumes...)
		if a.Err != nil && !errors.Is(a.Err, fs.ErrNotExist) && !failing[q.Store] {
			failing[q.Store] = true
			sizes.Gaps = append(sizes.Gaps, workload.Gap{Subject: workload.DiskSubject, Reason: fmt.Sprintf("%s did not give a size: %v", q.Store.Name(), a.Err)})
		}
	}
	sizes.Volumes = sortedAndDistinct(sizes.Volumes, func(v workload.Volume) [2]string { return [2]string{v.Orchestrator, v.Name} })
	storages := m.addFileSystems(&sizes, roots)

	sizes.Footprints = make([]*workload.Footprint, len(containers))
	for i, c := range containers {
		if a := answers[c].Value; a.footprint != nil {
			sizes.Footprints[i] = new(*a.footprint)
			sizes.Footprints[i].Storage = storages[a.roots[0]]
		}
	}
	return sizes
}

// addFileSystems also returns those of the roots, by folder.
func (m *Meter) addFileSystems(sizes *workload.Sizes, roots []root) map[string]*workload.FileSystem {
	mountPoints := m.mounts.Latest(struct{}{}).Value
	dirs := slices.Clone(mountPoints)
	for _, r := range roots {
		dirs = append(dirs, r.dir)
	}
	m.fileSystems.SetKeys(slices.Compact(slices.Sorted(slices.Values(dirs))))

	byDir := map[string]*workload.FileSystem{}
	for _, r := range roots {
		switch a := m.fileSystems.Latest(r.dir); {
		case a.Err != nil:
			sizes.Gaps = append(sizes.Gaps, workload.Gap{
				Subject: workload.DiskSubject, Reason: fmt.Sprintf("The file system of %s's storage in %s cannot be measured: %v", r.runtime, r.dir, a.Err),
				Cure: "In a container, mount that folder read-only, at the same path below --path.rootfs",
			})
		case !a.Time.IsZero():
			byDir[r.dir] = &a.Value
			sizes.Storages = append(sizes.Storages, workload.Storage{Orchestrator: r.runtime, FileSystem: a.Value})
		}
	}
	for _, dir := range mountPoints {
		if a := m.fileSystems.Latest(dir); a.Err == nil && !a.Time.IsZero() {
			sizes.FileSystems = append(sizes.FileSystems, a.Value)
		}
	}
	sizes.Storages = sortedAndDistinct(sizes.Storages, func(s workload.Storage) [2]string { return [2]string{s.Orchestrator, s.Device} })
	sizes.FileSystems = sortedAndDistinct(sizes.FileSystems, func(f workload.FileSystem) [2]string { return [2]string{f.Device} })
	return byDir
}

// sortedAndDistinct keeps the first of the items that would have the same labels.
func sortedAndDistinct[T any](items []T, labels func(T) [2]string) []T {
	slices.SortStableFunc(items, func(a, b T) int {
		return cmp.Or(cmp.Compare(labels(a)[0], labels(b)[0]), cmp.Compare(labels(a)[1], labels(b)[1]))
	})
	return slices.CompactFunc(items, func(a, b T) bool { return labels(a) == labels(b) })
}
