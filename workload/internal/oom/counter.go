// Package oom counts the kernel's OOM kills, and says whose each was and where memory ran out.
//
// ledger.go has the exact sum, and suspect.go the runtimes' signs of who was killed. hits.go finds the limits that were
// hit, and kill.go matches those to kills. counter.go puts it all together.
package oom

import (
	"maps"
	"slices"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/saved"
	"github.com/workloadexporter/workload_exporter/workload/internal/watch"
)

// A Counter takes the sum of kills from the top-level cgroups, and names them from the workloads' own counts and
// the runtimes' events. In each step, Begin comes before the workloads are read, and Finish after.
type Counter struct {
	fs   *procfs.FS
	step uint64
	// continued says that an earlier step, maybe of an earlier process, has set the baseline.
	continued bool
	// grace is how many steps late an event may come, and quiet how long a victim is remembered.
	grace, quiet uint64

	ledger  ledger
	hits    hits
	victims map[string]*victim // by workload id
	// newcomers were first read in this step, and had kills.
	newcomers []newcomer
}

type newcomer struct {
	Kill
	in     *topLevel
	cgroup string
}

// A Count is how far one cgroup's own count of kills has been booked.
type Count struct {
	booked procfs.Maybe[uint64]
	// ooms and groupKills were read with booked. They are unknown after a restart.
	ooms, groupKills procfs.Maybe[uint64]
	// missed says that the last step could not read the count.
	missed bool
	in     *topLevel
}

// NewCounter takes in steps how late an event may come, and how long it is remembered.
func NewCounter(grace, quiet uint64) *Counter {
	return &Counter{grace: grace, quiet: quiet, ledger: ledger{topLevel: map[string]*topLevel{}}, victims: map[string]*victim{}}
}

// Begin reads the top-level cgroups. An error says that the kills in some of them are missed.
func (c *Counter) Begin(step uint64, fs *procfs.FS) error {
	continued := c.continued
	if c.fs == nil {
		// Where this cannot be told, the usual way is the best guess.
		if local, _ := fs.MemoryEventsAreLocal(); local != c.ledger.localEvents {
			clear(c.ledger.topLevel)
			c.ledger.localEvents, continued = local, false
		}
	}
	c.fs, c.step = fs, step
	return c.ledger.read(fs, step, continued)
}

func (c *Counter) victim(id, cgroup string) *victim {
	v := c.victims[id]
	if v == nil {
		v = &victim{}
		c.victims[id] = v
	}
	if cgroup != "" {
		v.cgroup, v.topLevel = cgroup, c.ledger.topLevelOf(cgroup)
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

// growth describes the kills that events has beyond those that are booked.
func (k *Count) growth(id string, events *procfs.MemoryEvents, life *watch.Life) Kill {
	kill := Kill{ID: id, Count: events.OOMKill.Value - k.booked.Value, At: life.KilledAt, Shown: true, ownLimit: life.MemoryMax}
	baseline := k.ooms.OK || !k.booked.OK
	if events.OOM.OK && (baseline || events.OOM.Value == 0) {
		kill.atOwnLimit = procfs.Some(events.OOM.Value > k.ooms.Value)
	}
	kill.Whole = baseline && events.OOMGroupKill.Value > k.groupKills.Value
	return kill
}

// Take books the growth of a workload's own count, as a step has read it. id is called only if there is any.
func (c *Counter) Take(k *Count, cgroup string, events *procfs.MemoryEvents, life *watch.Life, id func() string) {
	k.in = c.ledger.topLevel[c.ledger.topLevelOf(cgroup)]
	switch total := events.OOMKill; {
	case !total.OK:
		k.missed = true
		return
	case k.leftToTopLevel():
	case k.booked.OK && total.Value >= k.booked.Value || !k.booked.OK && c.continued && !life.Born.IsZero():
		if total.Value > k.booked.Value {
			c.book(k.in, cgroup, k.growth(id(), events, life))
		}
	case c.continued && k.in != nil && total.Value > 0:
		c.newcomers = append(c.newcomers, newcomer{new(Count).growth(id(), events, life), k.in, cgroup})
	}
	k.booked, k.ooms, k.groupKills, k.missed = events.OOMKill, events.OOM, events.OOMGroupKill, false
}

// Close ends a count. It books what the watcher read after the last step, before the cgroup went.
func (c *Counter) Close(k *Count, life *watch.Life, id func() string) {
	if k.booked.OK && life.Events.OOMKill.Value > k.booked.Value && !k.leftToTopLevel() {
		c.book(k.in, life.Cgroup, k.growth(id(), &life.Events, life))
	}
	*k = Count{}
}

// Lived books the kills of a cgroup that no step has read. With enclosed, a workload around it counts them.
func (c *Counter) Lived(id string, life *watch.Life, enclosed bool) {
	if life.Events.OOMKill.Value == 0 {
		return
	}
	kill := new(Count).growth(id, &life.Events, life)
	if enclosed {
		kill.Count = 0
	}
	c.book(c.ledger.topLevel[c.ledger.topLevelOf(life.Cgroup)], life.Cgroup, kill)
}

// Suspend is for a cgroup that holds another workload for a while, whose kills it counts too.
func (k *Count) Suspend() {
	k.missed = true
}

func (c *Counter) book(in *topLevel, cgroup string, kill Kill) {
	c.ledger.claim(in, kill.Count)
	c.victim(kill.ID, cgroup).sawKill(kill, c.step)
}

// Locate says where a workload is and what its own limit is, for events that do not.
func (c *Counter) Locate(id, cgroup string, limit procfs.Maybe[uint64]) {
	if v := c.victim(id, cgroup); limit.OK {
		v.limit = limit
	}
}

// Spared takes the word of a cgroup's last reading that no kill has ended its run.
func (c *Counter) Spared(id string) {
	v := c.victim(id, "")
	v.spared, v.sparedAt = v.spared+1, c.step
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
func (c *Counter) Exited(id, cgroup string, sign Sign) {
	c.victim(id, cgroup).exited(sign, c.step)
}

// Finish returns the kills that this step has settled. Those without a name wait for so many steps, or else for grace.
func (c *Counter) Finish(patience uint64) []Kill {
	c.continued = true
	// A cgroup that is new to the sampler need not be new. So its kills come last, and count only as far as its
	// top-level cgroup has some that nobody else has claimed.
	for _, n := range c.newcomers {
		if n.in.counts() {
			n.Count = min(n.Count, c.ledger.unclaimedIn(n.in))
		}
		if n.Count > 0 {
			c.book(n.in, n.cgroup, n.Kill)
		}
	}
	c.newcomers = nil
	// The signs of a kill are kept for as long as it waits for its name.
	age := max(c.grace, c.ledger.longestWait(c.step)) + 1
	wanted := map[string]bool{}
	for _, v := range c.victims {
		if v.reviewSuspects(c.step, age); len(v.kills) > 0 {
			wanted[v.topLevel] = true
		}
	}
	if !c.ledger.localEvents {
		c.hits.review(c.fs, &c.ledger, wanted, c.step, age)
	}
	nameless := c.ledger.attribute(c.victims, c.step, max(c.grace, patience))

	var settled []Kill
	for id, v := range c.victims {
		for _, kill := range v.kills {
			kill.ID = id
			c.explain(&kill, v, age)
			settled = append(settled, kill)
		}
		if v.kills = nil; c.step > v.activeAt+c.quiet {
			delete(c.victims, id)
		}
	}
	return append(settled, c.hits.place(nameless, c.step-min(c.step, c.grace))...)
}

func (c *Counter) explain(kill *Kill, v *victim, age uint64) {
	if kill.Shown {
		age = 1
	}
	if !kill.ownLimit.OK {
		kill.ownLimit = v.limit
	}
	c.hits.explain(c.fs, kill, v.cgroup, c.step, age)
	c.hits.claim(v.cgroup, kill.Count)
	// Only a top-level cgroup that has counted the kill would have counted a hit.
	if in := c.ledger.topLevel[v.topLevel]; kill.Shortage == OnNode && v.cgroup != "" && (in == nil || !in.readable) {
		kill.Shortage = UnknownShortage
	}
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
		c.ledger.localEvents = c.ledger.localEvents || one.path == wholeNode
	}
}
