package oom

import (
	"errors"
	"path"
	"slices"

	"github.com/workloadexporter/workload_exporter/procfs"
)

const (
	// maxVisits bounds the cgroups that one step reads to find whose limit was hit.
	maxVisits = 4096
	maxHits   = 4096
)

// hits finds the cgroups whose memory limit has called the OOM killer. The oom count of a cgroup covers all below it,
// so only the branches in which it has risen are read, and a quiet node costs nothing.
type hits struct {
	root tally
	// recent is oldest first.
	recent []hit
	// since is the step of the baseline, and blindAt the last at which a hit may have been missed.
	since, blindAt uint64
	visits         int
}

// A tally is what was last read of a cgroup. Only those with a count above zero are kept.
type tally struct {
	inode      uint64
	all, local counts
	children   map[string]*tally
}

type counts struct {
	ooms, kills uint64
}

func countsOf(events procfs.MemoryEvents) counts {
	return counts{events.OOM.Value, events.OOMKill.Value}
}

func (c counts) less(other counts) counts {
	return counts{c.ooms - min(c.ooms, other.ooms), c.kills - min(c.kills, other.kills)}
}

// A hit is what has happened at one cgroup in one step.
type hit struct {
	cgroup string
	step   uint64
	// local says that the cgroup's own limit was hit.
	local bool
	limit procfs.Maybe[uint64]
	// departed happened in cgroups below it that are gone.
	departed counts
	// loneKill says that those had one kill between them.
	loneKill bool
}

// review reads the top-level cgroups that have changed or are wanted, and keeps the hits of the last few steps.
func (h *hits) review(fs *procfs.FS, l *ledger, wanted map[string]bool, step, life uint64) {
	h.recent = slices.DeleteFunc(h.recent, func(one hit) bool { return step > one.step+life })
	if h.visits = 0; h.since == 0 {
		h.since = step
	}
	for cgroup := range h.root.children {
		if l.topLevel[cgroup] == nil {
			delete(h.root.children, cgroup)
		}
	}
	for cgroup, top := range l.topLevel {
		var known counts
		if t := h.root.children[cgroup]; t != nil {
			known = t.all
		}
		if !top.readable && step == h.since || wanted[cgroup] || top.readable && known != (counts{top.ooms, top.total.Value}) {
			h.visit(fs, &h.root, cgroup, step)
		}
	}
}

// visit returns how far a cgroup's counts have risen.
func (h *hits) visit(fs *procfs.FS, parent *tally, cgroup string, step uint64) counts {
	if h.visits++; h.visits > maxVisits {
		h.blindAt = step
		return counts{}
	}
	c, err := fs.Cgroup(cgroup)
	if err != nil {
		if !errors.Is(err, procfs.ErrGone) {
			h.blindAt = step
		}
		return counts{}
	}
	defer c.Close()
	// Without the memory controller there is no such file, and the cgroup's kills are its parent's.
	events, _ := c.MemoryEvents()
	t := parent.children[cgroup]
	if t == nil || t.inode != c.Inode() {
		t = &tally{inode: c.Inode()}
	}
	fresh := countsOf(events).less(t.all)
	if fresh == (counts{}) {
		return fresh
	}
	if parent.children == nil {
		parent.children = map[string]*tally{}
	}
	parent.children[cgroup], t.all = t, countsOf(events)

	local, localErr := c.LocalMemoryEvents()
	limit, _ := c.MemoryMax()
	c.Close() // Or a deep tree would take a descriptor for each level.
	children, err := fs.Children(cgroup, maxVisits)
	if localErr != nil || err != nil {
		h.blindAt = step
		return fresh
	}
	freshLocal := countsOf(local).less(t.local)
	t.local = countsOf(local)
	found := hit{cgroup: cgroup, step: step, local: freshLocal.ooms > 0, limit: limit, departed: fresh.less(freshLocal)}
	for _, child := range children {
		found.departed = found.departed.less(h.visit(fs, t, child, step))
	}
	found.loneKill = found.departed.kills == 1
	for child := range t.children {
		if !slices.Contains(children, child) {
			delete(t.children, child)
		}
	}
	switch {
	case step == h.since || !found.local && found.departed == counts{}:
	case len(h.recent) >= maxHits:
		h.blindAt = step
	default:
		h.recent = append(h.recent, found)
	}
	return fresh
}

// claim takes the kills of a workload out of those that have departed from its parent.
func (h *hits) claim(cgroup string, kills uint64) {
	parent := path.Dir(cgroup)
	for i := range slices.Backward(h.recent) {
		if one := &h.recent[i]; one.cgroup == parent {
			taken := min(kills, one.departed.kills)
			one.departed.kills, kills = one.departed.kills-taken, kills-taken
		}
	}
}

// place splits kills that have no name by the cgroup that their victims were in, as far as that is known.
func (h *hits) place(nameless, before uint64) []Kill {
	var kills []Kill
	for i := range h.recent {
		if one := &h.recent[i]; nameless > 0 && one.step <= before && one.departed.kills > 0 {
			taken := min(nameless, one.departed.kills)
			one.departed.kills, nameless = one.departed.kills-taken, nameless-taken
			kills = append(kills, Kill{Below: one.cgroup, Count: taken})
		}
	}
	if nameless > 0 {
		kills = append(kills, Kill{Count: nameless})
	}
	return kills
}
