// Package source puts the runtimes' answers together into a node's workloads. The cgroup tree says what exists, and
// runtimes only add names.
//
// runtimes.go lists the runtimes, and runtime.go holds one. identify.go asks them what a cgroup is, selection.go decides
// which workloads are reported, and facts.go and inactive.go do the same for facts and for what is not running.
// finder.go makes a step of it all, namer.go names the cgroups that no step saw, and sizes.go adds disk space.
package source

import (
	"context"
	"slices"
	"sync"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/space"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A Finder is the workload.Source of a node.
type Finder struct {
	env        *adapter.Env
	runtimes   []*runtime
	identifier identifier
	tree       *cgrouptree.Tree[notes]
	selection  selection
	inactive   inactiveList
	timers     timerList
	departed   departed
	found      workload.Discovery
	// meter is nil unless disk space is measured.
	meter *space.Meter

	// startClient is nil before Start.
	startClient func(adapter.Client) context.CancelFunc
	stop        context.CancelFunc
	clients     sync.WaitGroup
}

// New returns a Finder of some runtimes' workloads. It touches no file or socket.
func New(e *adapter.Env, runtimes ...adapter.Runtime) *Finder {
	f := &Finder{env: e, selection: selection{env: e}, stop: func() {}}
	for _, r := range runtimes {
		f.runtimes = append(f.runtimes, &runtime{
			Adapter: r.New(e), env: e, name: r.Name, orchestrators: r.Orchestrators, wanted: slices.ContainsFunc(r.Orchestrators, e.Wants),
			running: map[adapter.Client]context.CancelFunc{},
		})
	}
	if e.DiskBudget > 0 {
		f.meter = space.NewMeter(e)
	}
	f.identifier = newIdentifier(e, f.runtimes)
	f.tree = cgrouptree.New(e.Paths.Cgroup, e.Refusals, e.Logger, f.identifier.identify)
	return f
}

// Start starts the daemons' clients, and waits a moment for their first listings.
func (f *Finder) Start(ctx context.Context) {
	ctx, f.stop = context.WithCancel(ctx)
	f.startClient = func(client adapter.Client) context.CancelFunc {
		ctx, stop := context.WithCancel(ctx)
		f.clients.Go(func() { client.Run(ctx) })
		return stop
	}
	if f.meter != nil {
		f.clients.Go(func() { f.meter.Run(ctx) })
	}
	f.env.FileWaitLeft = f.env.StartTimeout
	for _, r := range f.runtimes {
		r.tendClients(f.startClient)
	}
	timeout, cancel := context.WithTimeout(ctx, f.env.StartTimeout)
	defer cancel()
	for _, r := range f.runtimes {
		for client := range r.running {
			select {
			case <-client.Tried():
			case <-timeout.Done():
			}
		}
	}
}

// Close stops the daemons' clients.
func (f *Finder) Close() {
	f.stop()
	f.clients.Wait()
}

// Discover walks the cgroup tree. The slices of its result are reused by the next call.
func (f *Finder) Discover() workload.Discovery {
	f.env.BeginStep()
	f.selection.beginStep()
	f.departed.beginStep()
	if f.tree.Walk() {
		f.selection.rebuild(f.tree.Root)
	}

	f.found.Targets, f.found.Withdrawn = f.selection.targets, f.selection.withdrawn
	f.found.Statuses = f.found.Statuses[:0]
	f.found.Reports, f.found.Heard = nil, f.found.Heard[:0]
	for _, r := range f.runtimes {
		if f.startClient != nil {
			r.tendClients(f.startClient)
		}
		f.takeFacts(r)
		r.listInactive()
		if r.Timers != nil && r.wanted {
			f.found.Timers = f.timers.update(f, r)
		}
		if status, ok := r.report(); ok {
			f.found.Statuses = append(f.found.Statuses, status)
		}
	}
	f.found.Inactive = f.inactive.update(f)
	f.found.Refusals = f.env.AppendTotals(f.found.Refusals[:0])
	return f.found
}
