package oom

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/logging/once"
	"github.com/workloadexporter/workload_exporter/procfs"
)

// maxWakeups is how often one workload may wake the watcher in a step. One that lives at its memory limit changes
// memory.events a hundred times a second.
const maxWakeups = 200

// A watcher reads a workload's count of kills as soon as it changes, since the cgroup of a victim is often
// gone long before the next step. It only helps to name kills: the ledger counts them without it. A nil
// watcher watches nothing.
type watcher struct {
	root    string
	fs      *procfs.FS
	logger  log.Logger
	inotify int
	events  *os.File
	reader  sync.WaitGroup

	mu      sync.Mutex
	watches map[int]*watch // by inotify's watch descriptor
	logged  once.Causes
}

type watch struct {
	by     *watcher
	cgroup string
	inode  uint64
	// The watch on cgroup.events gives one last chance while that on memory.events is muted.
	onMemory, onEmpty int
	wakeups           int
	kills             uint64
}

// newWatcher returns nil if the kernel refuses.
func newWatcher(paths procfs.Paths, logger log.Logger) *watcher {
	w := &watcher{root: paths.Cgroup, fs: procfs.New(paths, 0), logger: logger, watches: map[int]*watch{}}
	var err error
	if w.inotify, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err != nil {
		w.warn(err)
		return nil
	}
	w.events = os.NewFile(uintptr(w.inotify), "inotify")
	w.reader.Go(w.run)
	return w
}

func (w *watcher) close() {
	if w == nil {
		return
	}
	w.mu.Lock()
	clear(w.watches)
	w.mu.Unlock()
	_ = w.events.Close()
	w.reader.Wait()
}

func (w *watcher) run() {
	buf := make([]byte, 4096)
	for {
		n, err := w.events.Read(buf)
		if err != nil {
			return
		}
		// An event on a file carries no name, so all have the same size.
		for event := buf[:n]; len(event) >= unix.SizeofInotifyEvent; event = event[unix.SizeofInotifyEvent:] {
			w.wake(int(binary.NativeEndian.Uint32(event)))
		}
	}
}

func (w *watcher) wake(descriptor int) {
	w.mu.Lock()
	one := w.watches[descriptor]
	if one != nil {
		if one.wakeups++; one.wakeups >= maxWakeups {
			w.remove(&one.onMemory)
		}
	}
	w.mu.Unlock()
	if one == nil {
		return
	}
	c, err := w.fs.Cgroup(one.cgroup)
	if err != nil {
		return
	}
	defer c.Close()
	if events, _ := c.MemoryEvents(); c.Inode() == one.inode {
		w.mu.Lock()
		defer w.mu.Unlock()
		one.kills = max(one.kills, events.OOMKill.Value)
	}
}

// renew is called at each step, with nil for a cgroup that is not watched yet.
func (w *watcher) renew(one *watch, cgroup string, inode uint64) *watch {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case one == nil || one.by != w:
		one = &watch{by: w, cgroup: cgroup, inode: inode}
		one.onMemory, one.onEmpty = w.add(one, "memory.events"), w.add(one, "cgroup.events")
	case one.wakeups >= maxWakeups:
		one.onMemory = w.add(one, "memory.events")
	}
	one.wakeups = 0
	return one
}

// forget ends a watch, and returns the highest count of kills that it has read.
func (w *watcher) forget(one *watch) uint64 {
	if one == nil || one.by != w {
		return 0
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.remove(&one.onMemory)
	w.remove(&one.onEmpty)
	return one.kills
}

// add returns the watch descriptor, or 0 for none.
func (w *watcher) add(one *watch, file string) int {
	descriptor, err := unix.InotifyAddWatch(w.inotify, filepath.Join(w.root, one.cgroup, file), unix.IN_MODIFY)
	if err != nil {
		if errors.Is(err, unix.ENOSPC) {
			w.warn(err)
		}
		return 0
	}
	w.watches[descriptor] = one
	return descriptor
}

func (w *watcher) remove(descriptor *int) {
	if *descriptor != 0 {
		// It fails only if the kernel has ended the watch already.
		_, _ = unix.InotifyRmWatch(w.inotify, uint32(*descriptor))
		delete(w.watches, *descriptor)
		*descriptor = 0
	}
}

func (w *watcher) warn(err error) {
	if w.logged.First("inotify") {
		level.Info(w.logger).Log("msg", "Cannot watch memory.events: OOM kills are all counted, but fewer get a name",
			"err", err, "cure", "Raise the sysctls fs.inotify.max_user_watches and fs.inotify.max_user_instances")
	}
}
