// Package watch follows cgroups between steps, since the cgroup of a workload that has ended is often gone before the
// next one, and that of a short job is never seen by any.
//
// life.go is what it learns of a cgroup. watcher.go follows those of known workloads, and young.go finds new ones.
// inotify.go and poll.go are the goroutine that reads them, and departures.go lists the cgroups that were removed.
package watch

import (
	"cmp"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// A Life is what is known of one cgroup. A time that is not known is zero.
type Life struct {
	Cgroup string
	Inode  uint64
	// Born is when the cgroup was made. Began and Ended are when it last filled and emptied.
	Born, Began, Ended time.Time
	// First and Last are the readings that found a process since then.
	First, Last time.Time
	// Ran says that it has had a process, and Removed that it is gone.
	Ran, Removed bool
	// Reading has the highest counts that have been read, and the rest as it was last read.
	Reading
	// KilledAt is when the kernel last killed one of its processes.
	KilledAt time.Time
	// KilledByDaemon says that systemd-oomd has set about killing it.
	KilledByDaemon bool
	// KillsUnread says that the latest reading had no count of kills, as when the cgroup was removed in the middle of it.
	KillsUnread bool
	// Inner are the first few cgroups that were made below it.
	Inner []string
}

// A Reading is one look at a cgroup's files.
type Reading struct {
	At    time.Time
	Empty bool
	// CPU is in microseconds.
	CPU, MemoryPeak, MemoryMax procfs.Maybe[uint64]
	Events                     procfs.MemoryEvents
}

// Final reports whether the reading is as good as what the cgroup had at its end.
func (l *Life) Final() bool {
	return l.Empty || !l.Ended.IsZero() && l.Ended.Sub(l.At) <= time.Second
}

// KillsAreFinal reports whether the cgroup's count of kills was read after its end.
func (l *Life) KillsAreFinal() bool {
	return l.Empty && l.Ran && !l.KillsUnread && l.Events.OOMKill.OK
}

// take adds a reading. A prompt one follows closely on whatever has changed, and so tells when that was.
func (l *Life) take(r *Reading, prompt bool) {
	var when time.Time
	if prompt {
		when = r.At
	}
	if r.Events.OOMKill.Value > l.Events.OOMKill.Value {
		l.KilledAt = when
	}
	if !r.At.Before(l.At) {
		l.KillsUnread = !r.Events.OOMKill.OK
	}
	switch {
	case r.At.Before(l.At): // The step and the watcher read side by side.
	case r.Empty && !l.Empty:
		l.At, l.Empty, l.Ended = r.At, true, when
	case !r.Empty && l.Empty:
		l.At, l.Empty, l.Began, l.First, l.Ended, l.KilledByDaemon = r.At, false, when, r.At, time.Time{}, false
	default:
		l.At = r.At
	}
	if !l.Empty {
		l.First, l.Last = cmp.Or(l.First, l.At), l.At
	}
	if r.MemoryMax.OK {
		l.MemoryMax = r.MemoryMax
	}
	l.takeCPU(r.CPU)
	l.Ran = l.Ran || !r.Empty
	raise(&l.MemoryPeak, r.MemoryPeak)
	raise(&l.Events.OOM, r.Events.OOM)
	raise(&l.Events.OOMKill, r.Events.OOMKill)
	raise(&l.Events.OOMGroupKill, r.Events.OOMGroupKill)
}

func (l *Life) takeCPU(usage procfs.Maybe[uint64]) {
	raise(&l.CPU, usage)
	l.Ran = l.Ran || usage.Value > 0
}

func raise(count *procfs.Maybe[uint64], to procfs.Maybe[uint64]) {
	if to.OK {
		*count = procfs.Some(max(count.Value, to.Value))
	}
}

// read looks at a cgroup, unless it is gone.
func read(c *procfs.Cgroup) (r Reading, ok bool) {
	// What cannot be read stays unknown. The step has the same trouble, and reports it.
	r.At = time.Now()
	populated, err := c.Populated() // First, so that the counts of an empty cgroup are its last.
	r.Empty = !populated
	r.Events, _ = c.MemoryEvents()
	cpu, _ := c.CPUStat()
	r.CPU = cpu.Usage
	r.MemoryPeak, _ = c.MemoryPeak()
	r.MemoryMax, _ = c.MemoryMax()
	return r, err == nil
}
