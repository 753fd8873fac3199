package procfs

import (
	"encoding/binary"
	"errors"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// Limits and counts of events seldom change, and the kernel tells when they do. A Cgroup that is kept from round to round
// therefore remembers their text under one inotify watch on its directory. That saves a read, and the page of buffer
// that each held file pins. Without a watch, they are held like any other file.
//
// A controller that is switched off and on again gives the cgroup new files, and its directory no event. So the parent's
// cgroup.subtree_control is watched too.

// A steadiness says what it takes to learn of a file's changes.
type steadiness uint8

const (
	// moving files change without a word.
	moving steadiness = iota
	// written files change only when somebody writes to them.
	written
	// notified files are changed by the kernel, which tells of it if their inode is in memory.
	notified
	// zeroWithoutSwap is steady on a node that has no swap.
	zeroWithoutSwap
)

const (
	// rereadAfter is the longest that a text is believed without a look at its file.
	rereadAfter = 5 * time.Minute
	// A change costs as much as changeCost rounds of held files. A cgroup whose changes have cost maxDebt more than
	// they saved, as one that lives at its memory limit, gets held files for unwatchedRounds.
	changeCost, maxDebt, unwatchedRounds = 6, 18, 60
)

// changes is the inotify instance of an FS.
type changes struct {
	fd      int
	watches map[int]*watch
	round   time.Time
	buf     [4096]byte
}

// A watch ends with the first change in its file or directory, so that a busy cgroup cannot fill the queue.
type watch struct {
	descriptor int
	// users are the Cgroups that share it.
	users int
	ended bool
}

// steadyState is a Cgroup's part.
type steadyState struct {
	// dir is nil without a watch, and controllers also for the root.
	dir, controllers *watch
	// until is when its texts must be read again.
	until time.Time
	// debt is in rounds, and heldRounds are those that are left without a watch.
	debt, heldRounds int
	// alive says that a held file has been read in this round, and would have shown the cgroup's removal.
	alive bool
}

// BeginRound is for a caller that keeps Cgroups and reads them in rounds, each ended by Rest. Files that seldom change
// are then read only when they have. The FS must be closed.
func (f *FS) BeginRound() {
	f.turnProcesses()
	if f.changes == nil && f.freeFDs > 0 {
		if fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err == nil {
			f.changes = &changes{fd: fd, watches: map[int]*watch{}}
		}
	}
	if f.changes != nil {
		f.changes.round = time.Now()
		f.changes.take()
	}
}

// Close releases what BeginRound has taken.
func (f *FS) Close() {
	for pid := range f.processes {
		f.releaseProcess(pid)
	}
	if f.changes != nil {
		f.changes.endAll()
		closeFD(f.changes.fd)
		f.changes = nil
	}
}

// take ends the watches whose directories have changed.
func (ch *changes) take() {
	for {
		n, err := unix.Read(ch.fd, ch.buf[:])
		if errors.Is(err, unix.EAGAIN) {
			return
		} else if err != nil {
			ch.endAll()
			return
		}
		for events := ch.buf[:n]; len(events) >= unix.SizeofInotifyEvent; {
			descriptor, mask := int(int32(binary.NativeEndian.Uint32(events))), binary.NativeEndian.Uint32(events[4:])
			events = events[unix.SizeofInotifyEvent+int(binary.NativeEndian.Uint32(events[12:])):]
			if mask&unix.IN_Q_OVERFLOW != 0 {
				ch.endAll()
			} else if w := ch.watches[descriptor]; w != nil {
				w.ended = true
				delete(ch.watches, descriptor)
			}
		}
	}
}

func (ch *changes) endAll() {
	for _, w := range ch.watches {
		ch.end(w)
	}
}

func (ch *changes) end(w *watch) {
	_, _ = unix.InotifyRmWatch(ch.fd, uint32(w.descriptor)) // It fails only if the watch has ended already.
	w.ended = true
	delete(ch.watches, w.descriptor)
}

// join returns the watch on a path, or nil if there can be none.
func (ch *changes) join(path string) *watch {
	descriptor, err := unix.InotifyAddWatch(ch.fd, path, unix.IN_MODIFY|unix.IN_ONESHOT)
	if err != nil {
		return nil
	}
	if ch.watches[descriptor] == nil {
		ch.watches[descriptor] = &watch{descriptor: descriptor}
	}
	w := ch.watches[descriptor]
	w.users++
	return w
}

// leave undoes a join. w may be nil.
func (ch *changes) leave(w *watch) {
	if w == nil {
		return
	}
	w.users--
	if w.users == 0 && !w.ended {
		ch.end(w)
	}
}

// mayRemember reports whether a file's text can be kept in place of its descriptor, in this round or the next.
func (c *Cgroup) mayRemember(file *cgroupFile) bool {
	if file.steady == moving || file.steady == zeroWithoutSwap && !c.fs.swapless {
		return false
	}
	if !c.kernel || c.fs.changes == nil {
		return false
	}
	// A Cgroup that has not rested yet may be closed after this round.
	if c.dirHeld && c.steady.heldRounds == 0 && !c.watched() {
		c.watch()
	}
	return c.steady.heldRounds == 0
}

func (c *Cgroup) watched() bool {
	s := &c.steady
	return s.dir != nil && !s.dir.ended && (s.controllers == nil || !s.controllers.ended)
}

// remember keeps a text that was read after the watch began.
func (c *Cgroup) remember(file *fileState, text []byte) {
	if c.watched() && (file.steady != notified || file.pin != noFD) && (file.steady != zeroWithoutSwap || string(text) == "0\n") {
		file.text, file.remembered = append(file.text[:0], text...), true
	}
}

// pin keeps a notified file's inode in memory, through a descriptor that has no buffer.
func (c *Cgroup) pin(file *fileState) {
	if file.steady != notified || file.pin != noFD || !c.watched() || !c.mayHold() {
		return
	}
	var err error
	file.pin, err = openAt(c.dir, file.name, unix.O_PATH)
	if err != nil {
		file.pin = noFD
		c.fs.freeFDs++
	}
}

// forget has every file read again.
func (c *Cgroup) forget() {
	for i := range c.files {
		file := &c.files[i]
		file.remembered, file.absent = false, nil
		c.release(&file.pin)
	}
}

func (c *Cgroup) unwatch() {
	s := &c.steady
	c.forget()
	c.fs.changes.leave(s.dir)
	c.fs.changes.leave(s.controllers)
	s.dir, s.controllers = nil, nil
}

// watch starts the watches, or else gives the cgroup held files for a while.
func (c *Cgroup) watch() {
	s, ch := &c.steady, c.fs.changes
	c.unwatch()
	s.debt += changeCost
	isRoot := c.path == filepath.Clean(c.fs.paths.Cgroup)
	if s.debt <= maxDebt {
		s.dir = ch.join(c.path)
		if !isRoot {
			s.controllers = ch.join(filepath.Dir(c.path) + "/" + subtreeControlFile.name)
		}
	}
	if s.dir == nil || s.controllers == nil && !isRoot || c.replaced() {
		c.unwatch()
		s.debt, s.heldRounds = 0, unwatchedRounds
	}
	// Cgroups that were found together are not all read again in the same round.
	s.until = ch.round.Add(rereadAfter - time.Duration(c.inode%61)*rereadAfter/122)
}

func (c *Cgroup) endRound() {
	s := &c.steady
	s.alive, s.debt, s.heldRounds = false, max(0, s.debt-1), max(0, s.heldRounds-1)
	if c.watched() && c.fs.changes.round.After(s.until) {
		s.until = c.fs.changes.round.Add(rereadAfter)
		c.forget()
	}
}
