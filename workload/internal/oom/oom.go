// Package oom counts the kernel's OOM kills, and states in which cgroup each was and which limits were hit.
//
// The memory.events of a cgroup counts every kill below it, even after the victim's cgroup is gone. So the children of the
// root have the exact sum. When one has risen, the rise is followed down the tree and shared out, and none counts twice.
package oom

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/cgrouppath"
	"github.com/workloadexporter/workload_exporter/workload/internal/saved"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

const (
	// maxTopLevel bounds the children of the root. LXC makes two for each container.
	maxTopLevel = 20_000
	// maxChildren bounds what is read in one cgroup, and maxVisits below one child of the root.
	maxChildren, maxVisits = 4096, 16_384
)

// A Workload is one whose cgroup lasts, or has gone since the last step, with the last reading of its counts.
type Workload struct {
	Who    runs.Who
	Cgroup string
	Inode  uint64
	Events procfs.MemoryEvents
	Limit  procfs.Maybe[uint64]
	// KilledAt is zero where the time of its latest kill is not known.
	KilledAt time.Time
}

// A Counter remembers how far each cgroup's counts have been stated.
type Counter struct {
	// tallies has only cgroups whose counts are above zero.
	tallies map[cgroupID]*saved.Tally
	// continued says that an earlier step, maybe of an earlier process, has set the baseline.
	continued bool
	// local says that the tree is mounted with memory_localevents. The sum then comes from /proc/vmstat.
	local, probed bool
	// hitBefore are the cgroups whose limits were hit in the last step. A kill can be counted a step after its hit.
	hitBefore []string
}

type cgroupID struct {
	path  string
	inode uint64
}

type counts = saved.Counts

var unbounded = counts{Hits: math.MaxUint64, Kills: math.MaxUint64, Groups: math.MaxUint64}

func countsOf(events procfs.MemoryEvents) counts {
	return counts{Hits: events.OOM.Value, Kills: events.OOMKill.Value, Groups: events.OOMGroupKill.Value}
}

// A Span is the time since kills were last counted, with the workloads that there were in it.
type Span struct {
	From, To  time.Time
	Workloads []Workload
	// Refresh brings Workloads up to date in place, and returns the time. A node that is out of memory can hold up the count
	// for so long that a workload is killed, read and removed meanwhile.
	Refresh func() time.Time
}

// A walk is one step's look at the tree.
type walk struct {
	*Counter
	fs *procfs.FS
	Span
	// found are the cgroups that were read.
	found  map[cgroupID]bool
	visits int

	kills   []runs.Kill
	hit     []string
	changed bool
}

// A branch is what a cgroup inherits from those above it.
type branch struct {
	hits  []runs.Hit
	blind bool
	// in is the workload that it is part of, and whole says that the kernel has killed that as a group.
	in    *Workload
	whole bool
}

// Count returns the kills since the last call. It comes after the workloads' cgroups are read, so that
// the tree has counted all that they show. changed says that there is something to save, and an error that kills are missed.
func (c *Counter) Count(files *procfs.FS, span Span) (kills []runs.Kill, changed bool, err error) {
	if !c.probed {
		// Where this cannot be told, the usual way is the best guess.
		if local, _ := files.MemoryEventsAreLocal(); local != c.local || c.tallies == nil {
			c.tallies, c.local, c.continued = map[cgroupID]*saved.Tally{}, local, false
		}
		c.probed = true
	}
	w := &walk{Counter: c, fs: files, Span: span, found: map[cgroupID]bool{}}
	if c.local {
		err = w.countNode()
	} else {
		err = w.countTopLevel()
	}
	if w.changed {
		w.prune()
	}
	if !c.continued {
		w.kills = nil
	}
	c.continued, c.hitBefore = true, w.hit
	return w.kills, w.changed, err
}

func (w *walk) countNode() error {
	total, err := w.fs.OOMKills()
	if fresh := w.advance(cgroupID{path: "/"}, counts{Kills: total.Value}, unbounded); fresh.Kills > 0 {
		fresh.Hits, fresh.Groups, w.To = unbounded.Hits, unbounded.Groups, w.Refresh()
		left := w.takeWorkloads(fresh, branch{blind: true}, func(*Workload) bool { return true })
		w.state(runs.Kill{Cgroup: "/", Departed: true, Count: left.Kills}, branch{blind: true})
	}
	return err
}

func (w *walk) countTopLevel() error {
	paths, err := w.fs.Children("/", maxTopLevel)
	counting := make(map[string]bool, len(paths))
	for _, cgroup := range paths {
		w.visits = 0
		_, readErr := w.visit(cgroup, unbounded, branch{})
		counting[cgroup] = !errors.Is(readErr, procfs.ErrGone) && !errors.Is(readErr, fs.ErrNotExist)
	}
	if err == nil {
		// A workload can be a child of the root, and then nothing outlasts it.
		w.takeWorkloads(unbounded, branch{}, func(one *Workload) bool { return !counting[cgrouppath.TopLevel(one.Cgroup)] })
	}
	return err
}

// advance takes how far a count has risen, but no more than the parent's has. The rest is a later step's.
func (w *walk) advance(id cgroupID, now, budget counts) counts {
	t := cmp.Or(w.tallies[id], &saved.Tally{Path: id.path, Inode: id.inode})
	fresh := now.Less(t.All).AtMost(budget)
	if fresh != (counts{}) {
		t.All, w.tallies[id], w.changed = t.All.Plus(fresh), t, true
	}
	return fresh
}

// visit states what has happened in a cgroup and below it, and returns how much that was.
func (w *walk) visit(cgroup string, budget counts, up branch) (counts, error) {
	c, err := w.fs.Cgroup(cgroup)
	if err != nil {
		return counts{}, err
	}
	defer c.Close()
	id := cgroupID{cgroup, c.Inode()}
	events, err := c.MemoryEvents()
	if err == nil && !events.OOMKill.OK {
		err = fs.ErrNotExist // Without the memory controller, its kills are its parent's.
	}
	if err != nil {
		// A child of the root that fails for a while loses nothing, since nobody else takes its kills meanwhile.
		top, missing := path.Dir(cgroup) == "/", errors.Is(err, fs.ErrNotExist)
		if !errors.Is(err, procfs.ErrGone) && (top == missing || top && !w.continued) {
			w.found[id] = true
			w.tallies[id] = &saved.Tally{Path: cgroup, Inode: id.inode, Unread: true}
		}
		return counts{}, err
	}
	w.found[id] = true
	if t := w.tallies[id]; t != nil && t.Unread { // Its parent has taken its kills meanwhile.
		w.rebase(cgroup)
		return counts{}, nil
	}
	fresh := w.advance(id, countsOf(events), budget)
	t := w.tallies[id]
	if t == nil || fresh == (counts{}) && !t.Shallow {
		return fresh, nil
	}

	local, localErr := c.LocalMemoryEvents()
	limit, _ := c.MemoryMax()
	c.Close() // Or a deep tree would take a descriptor for each level.
	own := countsOf(local).Less(t.Local).AtMost(fresh)
	t.Local = t.Local.Plus(own)
	if own.Hits > 0 {
		up.hits, w.hit = append(slices.Clip(up.hits), runs.Hit{Cgroup: cgroup, Limit: limit}), append(w.hit, cgroup)
	}
	if i := slices.IndexFunc(w.Workloads, func(one Workload) bool { return one.Cgroup == cgroup && one.Inode == id.inode }); i >= 0 {
		up.in, up.whole = &w.Workloads[i], fresh.Groups > 0
	}
	up.blind = up.blind || localErr != nil
	w.state(runs.Kill{Cgroup: cgroup, Count: own.Kills}, up)

	left, blind := w.visitChildren(t, fresh.Less(own), up)
	up.blind = up.blind || blind
	if left.Kills > 0 {
		w.To = w.Refresh()
	}
	left = w.takeWorkloads(left, up, func(one *Workload) bool {
		return one.Cgroup != cgroup && cgrouppath.Within(one.Cgroup, cgroup) && !w.found[cgroupID{one.Cgroup, one.Inode}]
	})
	if up.in != nil && left.Hits > 0 {
		up.hits, left.Hits = append(slices.Clip(up.hits), runs.Hit{Cgroup: up.in.Cgroup, Limit: up.in.Limit}), 0
	}
	// With fewer hits than kills, some were at a limit in the cgroups that are gone and some were not.
	up.blind = up.blind || left.Hits > 0 && left.Hits < cmp.Or(left.Groups, left.Kills)
	w.state(runs.Kill{Cgroup: cgroup, Departed: true, Count: left.Kills, Whole: left.Groups == 1, Unplaced: left.Hits}, up)
	return fresh, nil
}

// visitChildren returns what they leave of a rise, and whether some could not be read.
func (w *walk) visitChildren(t *saved.Tally, left counts, up branch) (_ counts, blind bool) {
	children, err := w.fs.Children(t.Path, maxChildren)
	w.visits += len(children)
	wasShallow := t.Shallow
	t.Shallow = err != nil || w.visits > maxVisits
	w.changed = w.changed || t.Shallow != wasShallow
	if t.Shallow {
		return left, true
	}
	for _, child := range children {
		if wasShallow {
			w.rebase(child)
			continue
		}
		taken, err := w.visit(child, left, up)
		left, blind = left.Less(taken), blind || err != nil && !errors.Is(err, procfs.ErrGone) && !errors.Is(err, fs.ErrNotExist)
	}
	return left, blind || wasShallow
}

// rebase takes all that a branch has counted so far for stated.
func (w *walk) rebase(cgroup string) {
	maps.DeleteFunc(w.tallies, func(id cgroupID, _ *saved.Tally) bool { return cgrouppath.Within(id.path, cgroup) })
	kills, hit := w.kills, w.hit
	_, _ = w.visit(cgroup, unbounded, branch{}) // What cannot be read is marked as such.
	w.kills, w.hit, w.changed = kills, hit, true
}

// takeWorkloads states the kills that the last readings of some workloads show, and returns what is left of a rise.
func (w *walk) takeWorkloads(left counts, up branch, wanted func(*Workload) bool) counts {
	var killed []*Workload
	for i := range w.Workloads {
		if one := &w.Workloads[i]; one.Events.OOMKill.Value > 0 && wanted(one) {
			killed = append(killed, one)
		}
	}
	// A container comes before the unit around it, which counts its kills too.
	slices.SortStableFunc(killed, func(a, b *Workload) int { return len(b.Cgroup) - len(a.Cgroup) })
	for i, one := range killed {
		fresh := w.advance(cgroupID{one.Cgroup, one.Inode}, countsOf(one.Events), left)
		left = left.Less(fresh)
		for _, outer := range killed[i+1:] {
			if outer.Cgroup != one.Cgroup && cgrouppath.Within(one.Cgroup, outer.Cgroup) {
				w.advance(cgroupID{outer.Cgroup, outer.Inode}, countsOf(outer.Events), fresh)
			}
		}
		own := branch{hits: up.hits, in: one, whole: fresh.Groups > 0, blind: up.blind}
		if fresh.Hits > 0 {
			own.hits, w.hit = append(slices.Clip(up.hits), runs.Hit{Cgroup: one.Cgroup, Limit: one.Limit}), append(w.hit, one.Cgroup)
		}
		// A cgroup in between may have had the limit, and be gone too.
		own.blind = own.blind || left.Hits > 0 && !w.wasRead(path.Dir(one.Cgroup))
		w.state(runs.Kill{Count: fresh.Kills}, own)
	}
	return left
}

func (w *walk) wasRead(cgroup string) bool {
	for id := range w.found {
		if id.path == cgroup {
			return true
		}
	}
	return cgroup == "/"
}

func (w *walk) state(k runs.Kill, up branch) {
	if k.Count == 0 {
		return
	}
	k.From, k.To, k.Hits = w.From, w.To, up.hits
	if in := up.in; in != nil {
		k.Who, k.Cgroup, k.Inode, k.Departed, k.Whole = in.Who, in.Cgroup, in.Inode, false, up.whole
		if !in.KilledAt.Before(w.From) && !in.KilledAt.IsZero() {
			k.From, k.To = in.KilledAt, in.KilledAt
		}
	}
	k.Blind = up.blind || len(k.Hits) == 0 && k.Unplaced == 0 && slices.ContainsFunc(w.hitBefore, func(hit string) bool {
		return cgrouppath.Within(k.Cgroup, hit) || cgrouppath.Within(hit, k.Cgroup) && !k.Departed
	})
	w.kills = append(w.kills, k)
}

// prune forgets the cgroups that are gone, once no workload's reading of them can come again.
func (w *walk) prune() {
	for _, one := range w.Workloads {
		w.found[cgroupID{one.Cgroup, one.Inode}] = true
	}
	maps.DeleteFunc(w.tallies, func(id cgroupID, _ *saved.Tally) bool {
		if w.found[id] || id.path == "/" {
			return false
		}
		c, err := w.fs.Cgroup(id.path)
		if err != nil {
			return errors.Is(err, procfs.ErrGone)
		}
		defer c.Close()
		return c.Inode() != id.inode
	})
}

// Save writes the tallies.
func (c *Counter) Save(to *saved.Node) {
	to.LocalEvents = c.local
	for _, t := range c.tallies {
		to.Tallies = append(to.Tallies, *t)
	}
}

// Restore takes over the tallies. After a reboot, every kill is new.
func (c *Counter) Restore(from *saved.Node, since saved.Downtime) {
	c.tallies, c.continued, c.local = map[cgroupID]*saved.Tally{}, since.Continued, from.LocalEvents
	if since.SameBoot && since.Continued {
		for _, t := range from.Tallies {
			c.tallies[cgroupID{t.Path, t.Inode}] = &t
		}
	}
}
