// Package oom counts the kernel's OOM kills, and says whose each was.
package oom

import (
	"iter"
	"maps"
	"slices"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/cgrouppath"
	"github.com/workloadexporter/workload_exporter/workload/internal/saved"
)

// A Counter takes the sum of kills from the top-level cgroups, and names them from the workloads' own counts and
// the runtimes' events. In each step, Begin comes before the workloads are read, and Finish after.
type Counter struct {
	step uint64
	// continued says that an earlier step, maybe of an earlier process, has set the baseline.
	continued bool
	// grace is how many steps late an event may come, and quiet how long a victim is remembered.
	grace, quiet uint64

	ledger  ledger
	victims map[string]*victim // by workload id
	// newcomers were first read in this step, and had kills.
	newcomers []newcomer
	watcher   *watcher
}

type newcomer struct {
	*Count
	id, cgroup string
}

// A Count is how far one cgroup's own count of kills has been booked.
type Count struct {
	booked procfs.Maybe[uint64]
	// missed says that the last step could not read the count.
	missed bool
	in     *topLevel
	watch  *watch
}

// NewCounter takes in steps how late an event may come, and how long it is remembered.
func NewCounter(grace, quiet uint64) *Counter {
	return &Counter{grace: grace, quiet: quiet, ledger: ledger{topLevel: map[string]*topLevel{}}, victims: map[string]*victim{}}
}

// StartWatching reads counts as soon as they change, until StopWatching.
func (c *Counter) StartWatching(paths procfs.Paths, logger log.Logger) {
	c.watcher = newWatcher(paths, logger)
}

// StopWatching waits for the watcher's goroutine.
func (c *Counter) StopWatching() {
	c.watcher.close()
	c.watcher = nil
}

// Begin reads the top-level cgroups. An error says that the kills in some of them are missed.
func (c *Counter) Begin(step uint64, fs *procfs.FS) error {
	c.step = step
	return c.ledger.read(fs, step, c.continued)
}

func (c *Counter) victim(id, cgroup string) *victim {
	v := c.victims[id]
	if v == nil {
		v = &victim{}
		c.victims[id] = v
	}
	if cgroup != "" {
		v.topLevel = cgrouppath.TopLevel(cgroup)
	}
	v.activeAt = c.step
	return v
}

// Known reports whether the count has been read.
func (k *Count) Known() bool {
	return k.booked.OK
}

// leftToTopLevel says that the count's growth must not be booked, since the ledger may have booked it already.
func (k *Count) leftToTopLevel() bool {
	return k.missed && k.in != nil && k.in.counts()
}

// Take books the growth of a workload's own count. id is called only if there is any.
func (c *Counter) Take(k *Count, cgroup string, total procfs.Maybe[uint64], id func() string) {
	k.in = c.ledger.topLevel[cgrouppath.TopLevel(cgroup)]
	switch {
	case !total.OK:
		k.missed = true
		return
	case k.leftToTopLevel():
	case k.booked.OK && total.Value >= k.booked.Value:
		if total.Value > k.booked.Value {
			c.book(k, id(), cgroup, total.Value-k.booked.Value)
		}
	case c.continued && k.in != nil && total.Value > 0:
		c.newcomers = append(c.newcomers, newcomer{k, id(), cgroup})
	}
	k.booked, k.missed = total, false
}

// Watch is called at each step for a cgroup that is there.
func (c *Counter) Watch(k *Count, cgroup string, inode uint64) {
	k.watch = c.watcher.renew(k.watch, cgroup, inode)
}

// Close ends a count. It books what the watcher read after the last step, before the cgroup went.
func (c *Counter) Close(k *Count, cgroup string, id func() string) {
	if watched := c.watcher.forget(k.watch); k.booked.OK && watched > k.booked.Value && !k.leftToTopLevel() {
		c.book(k, id(), cgroup, watched-k.booked.Value)
	}
	*k = Count{}
}

// Suspend is for a cgroup that holds another workload for a while, whose kills it counts too.
func (c *Counter) Suspend(k *Count) {
	c.watcher.forget(k.watch)
	k.watch, k.missed = nil, true
}

func (c *Counter) book(k *Count, id, cgroup string, kills uint64) {
	if kills > 0 {
		c.ledger.claim(k.in, kills)
		c.victim(id, cgroup).sawKills(kills, c.step)
	}
}

// Locate says where a workload is, for events that do not.
func (c *Counter) Locate(id, cgroup string) {
	c.victim(id, cgroup)
}

// Started takes a runtime's word of a start. Here and below, an empty cgroup is one that is not known.
func (c *Counter) Started(id, cgroup string) {
	c.victim(id, cgroup).started()
}

// OutOfMemory takes a runtime's word of a kill.
func (c *Counter) OutOfMemory(id, cgroup string) {
	c.victim(id, cgroup).outOfMemory(c.step)
}

// Exited takes a runtime's word of an exit.
func (c *Counter) Exited(id, cgroup string, bySIGKILL bool) {
	c.victim(id, cgroup).exited(bySIGKILL, c.step)
}

// Finish yields the kills that this step has settled, by workload id. The empty id has those without a name.
func (c *Counter) Finish() iter.Seq2[string, uint64] {
	c.continued = true
	// A cgroup that is new to the sampler need not be new. So its kills come last, and count only as far as its
	// top-level cgroup has some that nobody else has claimed.
	for _, n := range c.newcomers {
		kills := n.booked.Value
		if n.in.counts() {
			kills = min(kills, c.ledger.unclaimedIn(n.in))
		}
		c.book(n.Count, n.id, n.cgroup, kills)
	}
	c.newcomers = nil
	for _, v := range c.victims {
		v.reviewSuspects(c.step, c.grace+1)
	}
	settled := map[string]uint64{"": c.ledger.attribute(c.victims, c.step, c.grace)}
	for id, v := range c.victims {
		if v.kills > 0 {
			settled[id] += v.kills
			v.kills = 0
		}
		if c.step > v.activeAt+c.quiet {
			delete(c.victims, id)
		}
	}
	return maps.All(settled)
}

// Save writes its part of a saved workload.
func (k *Count) Save(to *saved.Workload) {
	to.Kills, to.KillsMissed = saved.Pointer(k.booked), k.missed
}

// Restore takes over its part of a saved workload.
func (k *Count) Restore(from *saved.Workload, since saved.Downtime) {
	if since.SameBoot && since.Continued {
		k.booked, k.missed = saved.Maybe(from.Kills), from.KillsMissed
	}
}

// Save writes the ledger.
func (c *Counter) Save(to *saved.State) {
	l := &c.ledger
	for _, path := range slices.Sorted(maps.Keys(l.topLevel)) {
		one := l.topLevel[path]
		to.TopLevel = append(to.TopLevel, saved.TopLevel{
			Path: saved.Text(path), Inode: one.inode, Kills: saved.Pointer(one.total), Ahead: one.ahead, Unclaimed: l.unclaimedIn(one),
		})
	}
	for _, b := range l.unclaimed {
		if l.topLevel[b.in.path] != b.in {
			to.Unbooked = append(to.Unbooked, saved.Unbooked{Counts: saved.Counts{Kills: b.kills}})
		}
	}
}

// Restore takes over the ledger.
func (c *Counter) Restore(from *saved.State, since saved.Downtime) {
	c.continued = since.Continued
	for _, s := range from.TopLevel {
		one := &topLevel{path: string(s.Path), inode: s.Inode, total: saved.Maybe(s.Kills), ahead: s.Ahead}
		c.ledger.unclaimed = append(c.ledger.unclaimed, batch{in: one, kills: s.Unclaimed})
		if since.SameBoot && since.Continued {
			c.ledger.topLevel[one.path] = one
		}
	}
}
