package workload

import (
	"errors"
	"maps"
	"slices"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// maxSlices bounds the children of the cgroup root whose kills are read. LXC makes two for each container.
const maxSlices = 20_000

// The ledger makes the sum of all kills exact. The memory.events of a child of the root counts every kill below
// it, and goes on doing so when the cgroup of the victim is gone. Workloads claim the kills that their own files
// show, and the rest are given to a suspect or to nobody.
type ledger struct {
	slices map[string]*slice
	// unclaimed is oldest first.
	unclaimed []batch
}

// A slice is one child of the cgroup root.
type slice struct {
	path   string
	inode  uint64
	readAt uint64
	// total is unknown until there is a baseline.
	total    procfs.Maybe[uint64]
	readable bool
	// ahead counts kills that a workload showed before the slice was read again.
	ahead uint64
}

type batch struct {
	slice     *slice
	at, kills uint64
}

// read takes in the slices' counts. Unless continued, they are only the baseline. An error says that the
// kills of some slices are missed.
func (l *ledger) read(fs *procfs.FS, step uint64, continued bool) error {
	paths, err := fs.Children("/", maxSlices)
	for _, path := range paths {
		l.readSlice(fs, path, step, continued)
	}
	if err == nil || errors.Is(err, procfs.ErrTooLarge) {
		maps.DeleteFunc(l.slices, func(_ string, s *slice) bool { return s.readAt != step })
	}
	return err
}

func (l *ledger) readSlice(fs *procfs.FS, path string, step uint64, continued bool) {
	s := l.slices[path]
	c, err := fs.Cgroup(path)
	if errors.Is(err, procfs.ErrGone) {
		return
	}
	if s == nil || err == nil && s.inode != 0 && s.inode != c.Inode() {
		s = &slice{path: path, total: procfs.Maybe[uint64]{OK: continued}}
		l.slices[path] = s
	}
	s.readAt, s.readable = step, false
	if err != nil {
		return
	}
	defer c.Close()
	s.inode = c.Inode()
	// The workloads below have the same trouble with this file, and report it.
	events, _ := c.MemoryEvents()
	total := events.OOMKill
	if s.readable = total.OK; !total.OK {
		return
	}
	if s.total.OK && total.Value >= s.total.Value {
		fresh := total.Value - s.total.Value
		known := min(fresh, s.ahead)
		if s.ahead -= known; fresh > known {
			l.unclaimed = append(l.unclaimed, batch{slice: s, at: step, kills: fresh - known})
		}
	} else {
		s.ahead = 0
	}
	s.total = total
}

// counts is false for a slice that cannot be read and has never shown a kill, and so leaves all to its workloads.
func (s *slice) counts() bool {
	return s.readable || s.total.Value > 0
}

// unclaimedIn is how many kills in a slice have not been booked to anyone.
func (l *ledger) unclaimedIn(s *slice) uint64 {
	var kills uint64
	for _, b := range l.unclaimed {
		if b.slice == s {
			kills += b.kills
		}
	}
	return kills
}

// claim takes kills that a workload's own file has shown out of its slice's, newest first.
func (l *ledger) claim(s *slice, kills uint64) {
	if s == nil {
		return
	}
	for i := range slices.Backward(l.unclaimed) {
		if b := &l.unclaimed[i]; b.slice == s {
			taken := min(kills, b.kills)
			b.kills, kills = b.kills-taken, kills-taken
		}
	}
	s.ahead += kills
}

// attribute gives unclaimed kills to suspects where that is unambiguous. It returns those that have waited for
// grace steps in vain.
func (l *ledger) attribute(histories map[string]*history, step, grace uint64) (nameless uint64) {
	overdue := func(b batch) bool { return step >= b.at+grace }
	l.unclaimed = slices.DeleteFunc(l.unclaimed, func(b batch) bool { return b.kills == 0 })
	if len(l.unclaimed) == 0 {
		return 0
	}
	l.nameSuspects(histories, true)
	// A mere exit code waits until the true victim's event has had time to come.
	if slices.ContainsFunc(l.unclaimed, func(b batch) bool { return b.kills > 0 && overdue(b) }) {
		l.nameSuspects(histories, false)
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
func (l *ledger) nameSuspects(histories map[string]*history, certainOnly bool) {
	// The empty path is for suspects whose slice is not known, and stands for every slice.
	kills := map[string]uint64{}
	for _, b := range l.unclaimed {
		kills[b.slice.path] += b.kills
		kills[""] += b.kills
	}
	type open struct {
		*suspect
		history *history
	}
	var suspects []open
	rivals := map[string]uint64{}
	for _, h := range histories {
		for i := range h.suspects {
			if s := &h.suspects[i]; s.ended && !s.matched && (s.certain || !certainOnly) && kills[h.slice] > 0 {
				suspects = append(suspects, open{s, h})
				rivals[h.slice]++
			}
		}
	}
	tooFew := kills[""] < uint64(len(suspects))
	// Those who can take a kill from only one slice choose first.
	slices.SortFunc(suspects, func(a, b open) int { return len(b.history.slice) - len(a.history.slice) })
	for _, s := range suspects {
		path := s.history.slice
		if kills[path] < rivals[path] || rivals[""] > 0 && tooFew {
			continue
		}
		if i := slices.IndexFunc(l.unclaimed, func(b batch) bool { return b.kills > 0 && (path == "" || b.slice.path == path) }); i >= 0 {
			l.unclaimed[i].kills--
			s.matched = true
			s.history.kills++
		}
	}
}
