package oom

import (
	"errors"
	"maps"
	"slices"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/cgrouppath"
)

// maxTopLevel bounds the children of the cgroup root whose kills are read. LXC makes two for each container.
const maxTopLevel = 20_000

// wholeNode is the only top-level cgroup where memory.events does not cover the cgroups below.
const wholeNode = "/"

// The ledger makes the sum of all kills exact. The memory.events of a child of the root counts every kill below
// it, and goes on doing so when the cgroup of the victim is gone. Workloads claim the kills that their own files
// show, and the rest are given to a suspect or to nobody.
type ledger struct {
	topLevel map[string]*topLevel
	// localEvents says that the tree is mounted with memory_localevents. The sum then comes from /proc/vmstat.
	localEvents bool
	// unclaimed is oldest first.
	unclaimed []batch
}

// A topLevel is one child of the cgroup root.
type topLevel struct {
	path   string
	inode  uint64
	readAt uint64
	// total is unknown until there is a baseline.
	total    procfs.Maybe[uint64]
	ooms     uint64
	readable bool
	// ahead counts kills that a workload showed before this one was read again.
	ahead uint64
}

type batch struct {
	in        *topLevel
	at, kills uint64
}

// read takes in the top-level cgroups' counts. Unless continued, they are only the baseline. An error says that the
// kills of some of them are missed.
func (l *ledger) read(fs *procfs.FS, step uint64, continued bool) error {
	if l.localEvents {
		if l.topLevel[wholeNode] == nil {
			l.topLevel[wholeNode] = &topLevel{path: wholeNode, total: procfs.Maybe[uint64]{OK: continued}}
		}
		total, err := fs.OOMKills()
		l.take(l.topLevel[wholeNode], total, step)
		return err
	}
	paths, err := fs.Children("/", maxTopLevel)
	for _, path := range paths {
		l.readTopLevel(fs, path, step, continued)
	}
	if err == nil || errors.Is(err, procfs.ErrTooLarge) {
		maps.DeleteFunc(l.topLevel, func(_ string, s *topLevel) bool { return s.readAt != step })
	}
	return err
}

func (l *ledger) readTopLevel(fs *procfs.FS, path string, step uint64, continued bool) {
	s := l.topLevel[path]
	c, err := fs.Cgroup(path)
	if errors.Is(err, procfs.ErrGone) {
		return
	}
	if s == nil || err == nil && s.inode != 0 && s.inode != c.Inode() {
		s = &topLevel{path: path, total: procfs.Maybe[uint64]{OK: continued}}
		l.topLevel[path] = s
	}
	s.readAt, s.readable = step, false
	if err != nil {
		return
	}
	defer c.Close()
	s.inode = c.Inode()
	// The workloads below have the same trouble with this file, and report it.
	events, _ := c.MemoryEvents()
	s.ooms = events.OOM.Value
	l.take(s, events.OOMKill, step)
}

func (l *ledger) take(s *topLevel, total procfs.Maybe[uint64], step uint64) {
	if s.readable = total.OK; !total.OK {
		return
	}
	if s.total.OK && total.Value >= s.total.Value {
		fresh := total.Value - s.total.Value
		known := min(fresh, s.ahead)
		if s.ahead -= known; fresh > known {
			l.unclaimed = append(l.unclaimed, batch{in: s, at: step, kills: fresh - known})
		}
	} else {
		s.ahead = 0
	}
	s.total = total
}

func (l *ledger) topLevelOf(cgroup string) string {
	if l.localEvents {
		return wholeNode
	}
	return cgrouppath.TopLevel(cgroup)
}

// counts is false for one that cannot be read and has never shown a kill, and so leaves all to its workloads.
func (s *topLevel) counts() bool {
	return s.readable || s.total.Value > 0
}

// unclaimedIn is how many kills in a top-level cgroup have not been booked to anyone.
func (l *ledger) unclaimedIn(s *topLevel) uint64 {
	var kills uint64
	for _, b := range l.unclaimed {
		if b.in == s {
			kills += b.kills
		}
	}
	return kills
}

// claim takes kills that a workload's own file has shown out of its top-level cgroup's, newest first.
func (l *ledger) claim(s *topLevel, kills uint64) {
	if s == nil {
		return
	}
	for i := range slices.Backward(l.unclaimed) {
		if b := &l.unclaimed[i]; b.in == s {
			taken := min(kills, b.kills)
			b.kills, kills = b.kills-taken, kills-taken
		}
	}
	s.ahead += kills
}

// longestWait is for how many steps the oldest unclaimed kill has waited.
func (l *ledger) longestWait(step uint64) uint64 {
	if i := slices.IndexFunc(l.unclaimed, func(b batch) bool { return b.kills > 0 }); i >= 0 {
		return step - l.unclaimed[i].at
	}
	return 0
}

// attribute gives unclaimed kills to suspects where that is unambiguous. It returns those that have waited for
// grace steps in vain.
func (l *ledger) attribute(victims map[string]*victim, step, grace uint64) (nameless uint64) {
	overdue := func(b batch) bool { return step >= b.at+grace }
	l.unclaimed = slices.DeleteFunc(l.unclaimed, func(b batch) bool { return b.kills == 0 })
	if len(l.unclaimed) == 0 {
		return 0
	}
	l.nameSuspects(victims, true)
	// A mere exit code waits until the true victim's event has had time to come.
	if slices.ContainsFunc(l.unclaimed, func(b batch) bool { return b.kills > 0 && overdue(b) }) {
		l.nameSuspects(victims, false)
	}
	l.unclaimed = slices.DeleteFunc(l.unclaimed, func(b batch) bool {
		if overdue(b) {
			nameless += b.kills
		}
		return overdue(b)
	})
	return nameless
}

// nameSuspects gives one kill to each open suspect, provided that there are enough for all who could have them.
func (l *ledger) nameSuspects(victims map[string]*victim, certainOnly bool) {
	// The empty path is for suspects whose top-level cgroup is not known, and stands for all.
	kills := map[string]uint64{}
	for _, b := range l.unclaimed {
		kills[b.in.path] += b.kills
		kills[""] += b.kills
	}
	type open struct {
		*suspect
		victim *victim
	}
	var suspects []open
	rivals := map[string]uint64{}
	for _, v := range victims {
		for i := range v.suspects {
			if s := &v.suspects[i]; s.ended && !s.matched && (s.certain || !certainOnly) && kills[v.topLevel] > 0 {
				suspects = append(suspects, open{s, v})
				rivals[v.topLevel]++
			}
		}
	}
	tooFew := kills[""] < uint64(len(suspects))
	// Those who can take a kill from only one of them choose first.
	slices.SortFunc(suspects, func(a, b open) int { return len(b.victim.topLevel) - len(a.victim.topLevel) })
	for _, s := range suspects {
		path := s.victim.topLevel
		if kills[path] < rivals[path] || rivals[""] > 0 && tooFew {
			continue
		}
		if i := slices.IndexFunc(l.unclaimed, func(b batch) bool { return b.kills > 0 && (path == "" || b.in.path == path) }); i >= 0 {
			l.unclaimed[i].kills--
			s.matched = true
			s.victim.kills = append(s.victim.kills, Kill{Count: 1})
		}
	}
}
