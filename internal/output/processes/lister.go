package processes

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

const (
	// measureFor is the time over which CPU use is measured.
	measureFor = time.Second
	// listerShare is the part of a core that readings may take. It leaves room below a twentieth for the collector of
	// garbage and the replies.
	listerShare = 1.0 / 30
	// maxWait is how long a request waits for its reading.
	maxWait = 4 * time.Second
	// keepFor is how long a reading may stand in for one that is not yet due.
	keepFor = 2 * time.Minute
	// maxCgroups bounds both the cgroups of one round and the readings that are kept.
	maxCgroups = 64
)

// ErrBusy says that no reading can be had yet.
var ErrBusy = errors.New("other readings have used up the CPU time that is set aside for them")

// A Lister reads processes on demand. Its methods may be called from any goroutine.
//
// It works in rounds, each of which reads all cgroups that have been asked for, and is followed by a rest in proportion
// to its cost. It has a goroutine only while there are requests.
type Lister struct {
	config     Config
	maxWaiting int
	// files belongs to the round that is running.
	files *procfs.FS
	cost  func(work func()) time.Duration

	mu sync.Mutex
	// Either is nil when there is none. The next begins when the current has ended and due has come.
	current, next *round
	due           time.Time
	waiting       int
	kept          map[string]*Reading
}

// A round has a key for each of its cgroups. The readings are there once done is closed.
type round struct {
	cgroups  map[string]bool
	readings map[string]*Reading
	done     chan struct{}
}

// NewLister returns a Lister at which so many requests may wait at once.
func NewLister(config Config, maxWaiting int) *Lister {
	return &Lister{config: config, maxWaiting: maxWaiting, files: procfs.New(config.Paths, 0), cost: cpuTimeOf, kept: map[string]*Reading{}}
}

// Read returns a reading of a cgroup, which must come from a snapshot. It is a fresh one if that can be had in time, and
// else the last. Without either the error is ErrBusy, and the reading is still made for a later request.
func (l *Lister) Read(ctx context.Context, cgroup string) (*Reading, error) {
	if r := l.join(cgroup); r != nil {
		defer l.leave()
		select {
		case <-r.done:
			return r.readings[cgroup], nil
		case <-time.After(maxWait):
		case <-ctx.Done():
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := l.last(cgroup); last != nil {
		return last, nil
	}
	return nil, ErrBusy
}

func (l *Lister) last(cgroup string) *Reading {
	if last := l.kept[cgroup]; last != nil && time.Since(last.Time) < keepFor {
		return last
	}
	return nil
}

// join has a round read the cgroup, and returns that round if it is worth waiting for.
func (l *Lister) join(cgroup string) *round {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.current
	if r == nil || !r.cgroups[cgroup] {
		if l.next == nil {
			l.next = &round{cgroups: map[string]bool{}, done: make(chan struct{})}
			if l.current == nil {
				go l.run()
			}
		}
		r = l.next
		if len(r.cgroups) >= maxCgroups && !r.cgroups[cgroup] {
			return nil
		}
		r.cgroups[cgroup] = true
	}
	if l.waiting >= l.maxWaiting || l.last(cgroup) != nil && time.Until(l.due)+measureFor > maxWait {
		return nil
	}
	l.waiting++
	return r
}

func (l *Lister) leave() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting--
}

func (l *Lister) run() {
	for more := true; more; {
		time.Sleep(time.Until(l.due))
		r, began := l.begin(), time.Now()
		readings, cost := l.measure(slices.Collect(maps.Keys(r.cgroups)))
		more = l.end(readings, began.Add(time.Duration(float64(cost)/listerShare)))
	}
}

func (l *Lister) begin() *round {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current, l.next = l.next, nil
	return l.current
}

// end publishes the current round's readings, and reports whether another round is wanted.
func (l *Lister) end(readings map[string]*Reading, due time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current.readings = readings
	close(l.current.done)
	l.current, l.due = nil, due
	maps.Copy(l.kept, readings)
	oldestFirst := slices.SortedFunc(maps.Keys(l.kept), func(a, b string) int { return l.kept[a].Time.Compare(l.kept[b].Time) })
	for _, cgroup := range oldestFirst[:max(0, len(oldestFirst)-maxCgroups)] {
		delete(l.kept, cgroup)
	}
	return l.next != nil
}

// measure takes a census of the cgroups twice, and returns their readings and the CPU time that those took.
func (l *Lister) measure(cgroups []string) (map[string]*Reading, time.Duration) {
	var before map[identity]cpuSample
	cost := l.cost(func() {
		found, _ := l.config.census(l.files, cgroups, l.config.Latest()) // The second has the same error, or else lacks only the CPU use.
		before = cpuSamples(found)
	})
	time.Sleep(measureFor)
	readings := make(map[string]*Reading, len(cgroups))
	cost += l.cost(func() {
		found, err := l.config.census(l.files, cgroups, l.config.Latest())
		node, _ := l.files.Stat()
		for _, cgroup := range cgroups {
			readings[cgroup] = newReading(l.files, cgroup, found[cgroup], before, node.BootTime)
			readings[cgroup].Err = err
		}
	})
	return readings, cost
}
