package watch

import (
	"os"
	"path"
	"sync"
	"time"

	"github.com/go-kit/log"
	"golang.org/x/time/rate"

	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/procfs"
)

// A Watcher follows cgroups from Start to Stop. At other times it knows only what the steps tell it. Its methods are
// for the goroutine that takes the steps.
type Watcher struct {
	paths    procfs.Paths
	interval time.Duration
	logger   log.Logger
	running  sync.WaitGroup

	// working guards what it takes to handle events and to poll. It is taken before mu.
	working sync.Mutex
	fs      *procfs.FS
	births  *rate.Limiter
	polls   poller
	buf     []byte

	mu sync.Mutex
	// inotify is nil while the Watcher is stopped, and fd is its descriptor.
	inotify *os.File
	fd      int
	// byFile and byDirectory go by inotify's watch descriptors, and directories is the latter's reverse.
	byFile      map[int]*Watch
	byDirectory map[int]string
	directories map[string]int
	// living has the latest Watch of each path that is not known to be gone.
	living map[string]*Watch
	// young were born since the last Harvest or two, and unfollowed counts those that hold watches of their own accord.
	young      map[cgroupID]*Watch
	unfollowed int
	polled     map[*Watch]struct{}
	// surveyed is false while new cgroups may be made where nobody looks.
	surveyed bool
	// round counts the harvests. lostIn is the last in which events were lost, and watchedIn that in which each of the
	// directories came to be watched.
	round, lostIn uint64
	watchedIn     map[string]uint64
	departures    []departure
	refused       uint64
	logged        logging.Causes
}

type cgroupID struct {
	path  string
	inode uint64
}

// A Watch follows one cgroup.
type Watch struct {
	life Life
	// by is the inotify instance that onMemory and onEmpty belong to. They are zero for none.
	by                *os.File
	onMemory, onEmpty int
	// wakeups are those since the last step.
	wakeups int
	// followed says that the steps read the cgroup too.
	followed, gone bool
	harvests       int
	polls          int
	nextPoll       time.Time
}

// New returns a stopped Watcher. interval is the time between steps.
func New(paths procfs.Paths, interval time.Duration, logger log.Logger) *Watcher {
	return &Watcher{
		paths: paths, interval: interval, logger: logger, fs: procfs.New(paths, 0), births: rate.NewLimiter(birthsPerSecond, maxUnfollowed),
		byFile: map[int]*Watch{}, byDirectory: map[int]string{}, directories: map[string]int{},
		buf: make([]byte, 16<<10), watchedIn: map[string]uint64{},
		living: map[string]*Watch{}, young: map[cgroupID]*Watch{}, polled: map[*Watch]struct{}{},
	}
}

// Follow takes a step's reading of a workload's cgroup, and writes all that is known of it to life. one is nil at
// first, and after that what the last call returned.
func (w *Watcher) Follow(one *Watch, cgroup string, inode uint64, r *Reading, life *Life) *Watch {
	w.mu.Lock()
	defer w.mu.Unlock()
	if one == nil {
		one = w.young[cgroupID{cgroup, inode}]
		if one == nil {
			one = &Watch{life: Life{Cgroup: cgroup, Inode: inode}}
		} else if !one.gone && !one.followed {
			w.unfollowed--
		}
		one.followed = true
	}
	if one.by != w.inotify && w.inotify != nil && !one.gone {
		w.begin(one)
		// Where one workload is, the next may come.
		for dir := cgroup; dir != "/"; {
			dir = path.Dir(dir)
			if w.directories[dir] == 0 {
				w.watchDirectory(dir)
			}
		}
	}
	w.unmute(one)
	one.life.take(r, false)
	*life = one.life
	return one
}

// Forget ends a Watch, and returns all that is known of its cgroup. For nil, that is nothing.
func (w *Watcher) Forget(one *Watch) Life {
	if one == nil {
		return Life{}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.release(one)
	return one.life
}

// Look returns all that is known of a cgroup so far. For nil, that is nothing.
func (w *Watcher) Look(one *Watch) Life {
	if one == nil {
		return Life{}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return one.life
}

// Refused counts the new cgroups that went unwatched for being too many.
func (w *Watcher) Refused() uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.refused
}

func (w *Watcher) begin(one *Watch) {
	if earlier := w.living[one.life.Cgroup]; earlier != nil && earlier.life.Inode != one.life.Inode {
		w.bury(earlier, time.Time{})
	}
	one.by, one.onMemory, one.onEmpty = w.inotify, 0, 0
	w.living[one.life.Cgroup] = one
	w.watchFiles(one)
}

// bury is for a cgroup that has been removed.
func (w *Watcher) bury(one *Watch, at time.Time) {
	if !one.life.Empty {
		one.life.Ended = at
	}
	one.life.Removed = true
	w.release(one)
}

// release frees all that a Watch holds.
func (w *Watcher) release(one *Watch) {
	if one.gone || one.by != w.inotify {
		return
	}
	one.gone = true
	if !one.followed {
		w.unfollowed--
	}
	w.unwatchFile(&one.onMemory)
	w.unwatchFile(&one.onEmpty)
	delete(w.polled, one)
	if w.living[one.life.Cgroup] == one {
		delete(w.living, one.life.Cgroup)
	}
}
