package watch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/go-kit/log/level"
	"golang.org/x/sys/unix"
)

const (
	// maxWakeups is how often one cgroup may wake the watcher in a step. One that lives at its memory limit changes
	// memory.events a hundred times a second. After that it is polled.
	maxWakeups    = 200
	maxEventBytes = unix.SizeofInotifyEvent + unix.NAME_MAX + 1

	appeared    = unix.IN_CREATE | unix.IN_MOVED_TO
	disappeared = unix.IN_DELETE | unix.IN_MOVED_FROM
)

// Start starts the watcher's goroutine, unless the kernel refuses.
func (w *Watcher) Start() {
	w.mu.Lock()
	defer w.mu.Unlock()
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		w.warn(err)
		return
	}
	inotify := os.NewFile(uintptr(fd), "inotify")
	w.inotify, w.fd, w.surveyed = inotify, fd, false
	w.running.Go(func() { w.run(inotify) })
}

// Stop waits for the watcher's goroutine.
func (w *Watcher) Stop() {
	w.mu.Lock()
	inotify := w.inotify
	w.inotify, w.unfollowed = nil, 0
	clear(w.byFile)
	clear(w.byDirectory)
	clear(w.directories)
	clear(w.watchedIn)
	clear(w.living)
	clear(w.young)
	clear(w.polled)
	w.mu.Unlock()
	if inotify != nil {
		_ = inotify.Close() // Nothing was written.
	}
	w.running.Wait()
}

func (w *Watcher) run(inotify *os.File) {
	file, err := inotify.SyscallConn()
	for err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		w.working.Lock()
		_ = inotify.SetReadDeadline(w.polls.poll(w)) // It fails only once the file is closed, as the read then does.
		w.working.Unlock()
		err = file.Read(func(fd uintptr) bool { return w.drain(int(fd)) })
	}
}

// CatchUp takes the events that are queued, which after a pause the watcher's goroutine may not have got to.
func (w *Watcher) CatchUp() {
	if w.inotify != nil && w.drain(w.fd) {
		_ = w.inotify.SetReadDeadline(time.Now()) // There may be something new to poll.
	}
}

// drain reports whether there were any events. It leaves those that come meanwhile, or a storm would hold up the step.
func (w *Watcher) drain(fd int) (got bool) {
	const maxReads = 64 // That is a full queue.
	w.working.Lock()
	defer w.working.Unlock()
	for range maxReads {
		n, _ := unix.Read(fd, w.buf)
		if n <= 0 {
			break
		}
		got = true
		for events := w.buf[:n]; len(events) >= unix.SizeofInotifyEvent; {
			descriptor, mask := int(int32(binary.NativeEndian.Uint32(events))), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
			if w.handle(descriptor, mask, string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))) {
				w.polls.expect(time.Now().Add(minPollInterval))
			}
			events = events[end:]
		}
		if n < len(w.buf)-maxEventBytes {
			break
		}
	}
	return got
}

// handle takes one event, and reports whether there may be something new to poll.
func (w *Watcher) handle(descriptor int, mask uint32, name string) bool {
	w.mu.Lock()
	one, dir := w.byFile[descriptor], w.byDirectory[descriptor]
	muted := one != nil && w.countWakeup(one)
	if mask&unix.IN_Q_OVERFLOW != 0 {
		w.surveyed, w.lostIn = false, w.round
	}
	w.mu.Unlock()
	switch {
	case one != nil:
		w.refresh(one)
	case dir == "" || name == "" || mask&unix.IN_ISDIR == 0:
	case mask&appeared != 0:
		w.born(path.Join(dir, name))
		return true
	case mask&disappeared != 0:
		w.removed(path.Join(dir, name))
	case mask&unix.IN_ATTRIB != 0:
		w.marked(path.Join(dir, name))
	}
	return muted
}

// countWakeup reports whether it has muted the Watch. That on cgroup.events stays, for a last look at the end.
func (w *Watcher) countWakeup(one *Watch) bool {
	one.wakeups++
	if one.wakeups != maxWakeups {
		return false
	}
	w.unwatchFile(&one.onMemory)
	w.polled[one], one.nextPoll = struct{}{}, time.Time{}
	return true
}

func (w *Watcher) unmute(one *Watch) {
	muted := one.wakeups >= maxWakeups
	one.wakeups = 0
	if muted {
		w.watchFiles(one)
	}
}

// watchFiles adds the watches that are missing. There is no memory.events until the controller is switched on.
func (w *Watcher) watchFiles(one *Watch) {
	if one.gone || one.by != w.inotify {
		return
	}
	add := func(descriptor *int, file string) {
		if *descriptor != 0 {
			return
		}
		*descriptor = w.add(path.Join(one.life.Cgroup, file), unix.IN_MODIFY)
		if *descriptor != 0 {
			w.byFile[*descriptor] = one
		}
	}
	add(&one.onEmpty, "cgroup.events")
	if one.wakeups < maxWakeups {
		add(&one.onMemory, "memory.events")
	}
}

func (w *Watcher) unwatchFile(descriptor *int) {
	w.remove(*descriptor)
	delete(w.byFile, *descriptor)
	*descriptor = 0
}

func (w *Watcher) watchDirectory(cgroup string) {
	earlier := w.directories[cgroup]
	if earlier == 0 && len(w.directories) >= share(maxDirectories, cgroup) {
		return
	}
	if descriptor := w.add(cgroup, appeared|disappeared|unix.IN_ATTRIB|unix.IN_ONLYDIR); descriptor != 0 && descriptor != earlier {
		w.unwatchDirectory(cgroup)
		w.directories[cgroup], w.byDirectory[descriptor], w.watchedIn[cgroup] = descriptor, cgroup, w.round
	}
}

func (w *Watcher) unwatchDirectory(cgroup string) {
	w.remove(w.directories[cgroup])
	delete(w.byDirectory, w.directories[cgroup])
	delete(w.directories, cgroup)
	delete(w.watchedIn, cgroup)
}

// add returns the watch descriptor, or 0 for none.
func (w *Watcher) add(name string, mask uint32) int {
	if w.inotify == nil {
		return 0
	}
	descriptor, err := unix.InotifyAddWatch(w.fd, filepath.Join(w.paths.Cgroup, name), mask)
	if errors.Is(err, unix.ENOSPC) {
		w.warn(err)
	}
	return max(descriptor, 0)
}

// remove must be called for every watch, since the kernel keeps those of a cgroup that has been removed.
func (w *Watcher) remove(descriptor int) {
	if descriptor != 0 && w.inotify != nil {
		_, _ = unix.InotifyRmWatch(w.fd, uint32(descriptor)) // It fails only if the watch has ended already.
	}
}

func (w *Watcher) warn(err error) {
	if w.logged.First("inotify") {
		level.Info(w.logger).Log("msg", "Cannot watch cgroups between steps: OOM kills are all counted, but fewer get a name, and short jobs are missed",
			"err", err, "cure", "Raise the sysctls fs.inotify.max_user_watches and fs.inotify.max_user_instances")
	}
}
