package source

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/workloadexporter/workload_exporter/workload"
)

// A Finder is the workload.Source of a real node.
type Finder struct {
	env      *env
	runtimes []*runtime
	placers  []*runtime
	tree     *tree
	roster   roster

	// draft is where a target is put together, so that an unchanged one costs no allocation.
	draft workload.Target
	found workload.Discovery

	stop    context.CancelFunc
	clients sync.WaitGroup
}

// New returns a Finder for a config that has been checked. It touches no file or socket.
func New(config Config) *Finder {
	e := newEnv(config)
	f := &Finder{env: e, roster: roster{env: e}, stop: func() {}}
	f.tree = newTree(e, f.identify)

	cocoon, containerd, docker := newCocoon(e), newContainerd(e), newDocker(e)
	// The first to claim a cgroup has it.
	f.add("eru", newEruMeta(e, cocoon), byEru)
	f.add("cocoon", cocoon, byEru)
	f.add("kubernetes", newKubernetes(e, containerd.known, docker.known), byKubernetes)
	f.add("containerd", containerd, byContainerd, byEru, byKubernetes)
	f.add("docker", docker, byDocker, byCompose, byKubernetes)
	f.add("podman", newPodman(e), byPodman, byCompose)
	f.add("libvirt", newLibvirt(e), byLibvirt)
	f.add("proxmox", newProxmox(e), byProxmox)
	f.add("lxc", shape(matchLXC), byLXC)
	f.add("nspawn", shape(matchNspawn), byNspawn)
	f.add("nomad", shape(matchNomad), byNomad)
	f.add("systemd", shape(matchService), bySystemd)
	f.add("cgroup", newGlobs(config.Cgroups), byGlob)
	return f
}

// add wires a runtime, with the orchestrators that it can name.
func (f *Finder) add(name string, m matcher, orchestrators ...string) {
	r := &runtime{matcher: m, env: f.env, name: name, wanted: slices.ContainsFunc(orchestrators, f.env.wants)}
	f.runtimes = append(f.runtimes, r)
	if r.placer, _ = m.(placer); r.placer != nil {
		f.placers = append(f.placers, r)
	}
	if c, ok := m.(client); ok && r.wanted {
		r.daemon = c.connection()
	}
}

// Start starts the daemons' clients, and waits up to a second for their first listings.
func (f *Finder) Start(ctx context.Context) {
	ctx, f.stop = context.WithCancel(ctx)
	for _, r := range f.runtimes {
		if r.daemon != nil {
			f.clients.Go(func() { r.daemon.run(ctx) })
		}
	}
	patience, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for _, r := range f.runtimes {
		if r.daemon != nil {
			select {
			case <-r.daemon.tried:
			case <-patience.Done():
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
	f.env.beginStep()
	f.roster.beginStep()
	if f.tree.walk() {
		f.roster.rebuild(f.tree.root)
	}

	f.found.Targets = f.roster.targets
	f.found.Statuses = f.found.Statuses[:0]
	var events []event
	for _, r := range f.runtimes {
		if r.daemon != nil {
			r.daemon.nudge()
			events = append(events, r.daemon.events.drain()...)
		}
		if status, ok := r.report(); ok {
			f.found.Statuses = append(f.found.Statuses, status)
		}
	}
	f.found.Events = f.roster.resolve(events)
	f.found.Refusals = f.env.refusals.appendTo(f.found.Refusals[:0])
	return f.found
}

// identify brings c.target up to date, and reports whether it changed.
func (f *Finder) identify(c *cgroup) bool {
	if !c.matched {
		c.matched, c.filtered = true, !f.env.passes(c.path)
		for _, r := range f.runtimes {
			r.guard(func() { c.claim = r.match(c) })
			if c.claim != nil {
				c.claim.by = r
				break
			}
		}
	}
	for _, r := range f.placers {
		placed := false
		r.guard(func() { placed = r.placer.place(c, &f.draft) })
		if placed {
			c.placed = true
			return c.setTarget(&f.draft)
		}
	}

	wasPlaced := c.placed
	c.placed = false
	switch {
	case c.claim == nil:
		c.target = nil
		return wasPlaced
	case c.claim.name != nil && c.claim.by.wanted && !c.filtered:
		f.draft = c.claim.target
		c.claim.by.guard(func() { c.claim.name(&f.draft) })
	case c.target == nil || wasPlaced:
		f.draft = c.claim.target
	default:
		return false
	}
	return c.setTarget(&f.draft) || wasPlaced
}

// setTarget keeps the old pointer unless draft differs from it.
func (c *cgroup) setTarget(draft *workload.Target) (changed bool) {
	draft.Cgroup = c.path
	draft.Appname = cmp.Or(draft.Appname, draft.ID)
	if c.target != nil && sameTarget(c.target, draft) {
		return false
	}
	c.target = new(*draft)
	return true
}

func sameTarget(a, b *workload.Target) bool {
	return a.App == b.App && a.ID == b.ID && a.Kind == b.Kind && a.Cgroup == b.Cgroup &&
		a.Name == b.Name && a.Image == b.Image && a.Namespace == b.Namespace && slices.Equal(a.Labels, b.Labels) &&
		a.Health == b.Health && a.Pending == b.Pending && a.Stopped == b.Stopped &&
		a.PID == b.PID && a.PIDTime.Equal(b.PIDTime) && a.Payload == b.Payload && slices.Equal(a.Interfaces, b.Interfaces) &&
		a.Mirrored == b.Mirrored && a.Sandbox == b.Sandbox && a.Unbooted == b.Unbooted
}
