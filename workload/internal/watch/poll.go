package watch

import (
	"errors"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// The kernel often tells too late that a cgroup has emptied. So a new one is read again and again, each time after a
// fixed share of its age, until the steps are as close together. That share is the most of its CPU time that is missed.
const (
	minPollInterval = 40 * time.Millisecond
	pollsPerAge     = 32
	// mutedPollInterval is for a cgroup whose memory.events changes too often to be watched.
	mutedPollInterval = 500 * time.Millisecond
	// restPerWork keeps polling to a fifth of one core, however many cgroups there are.
	restPerWork = 4
	// Most polls read only cpu.stat. The first few read all, since a runtime sets the limits just after it makes a cgroup.
	firstWholePolls, wholePollEvery = 3, 8
)

// A poller keeps the time of the next round of polls.
type poller struct {
	next, rested time.Time
}

func (p *poller) expect(at time.Time) {
	if p.next.IsZero() || at.Before(p.next) {
		p.next = at
	}
}

// poll reads the cgroups that are due. It returns when to call again, which is zero for never.
func (p *poller) poll(w *Watcher) time.Time {
	if now := time.Now(); !p.next.IsZero() && !now.Before(p.next) && !now.Before(p.rested) {
		var whole, cpuOnly []*Watch
		whole, cpuOnly, p.next = w.due(now)
		for _, one := range whole {
			w.refresh(one)
		}
		for _, one := range cpuOnly {
			w.refreshCPU(one)
		}
		p.rested = time.Now().Add(max(time.Since(now)*restPerWork, minPollInterval/2))
	}
	if !p.next.IsZero() && p.next.Before(p.rested) {
		return p.rested
	}
	return p.next
}

// due returns the cgroups to read now, and when the next is due.
func (w *Watcher) due(now time.Time) (whole, cpuOnly []*Watch, next time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for one := range w.polled {
		if !now.Before(one.nextPoll) {
			interval, muted := max(minPollInterval, now.Sub(one.life.Born)/pollsPerAge), one.wakeups >= maxWakeups
			if muted {
				interval = min(interval, mutedPollInterval)
			} else if interval >= w.interval && one.followed || one.life.Born.IsZero() {
				delete(w.polled, one)
				continue
			}
			one.nextPoll, one.polls = now.Add(interval), one.polls+1
			if muted || one.polls <= firstWholePolls || one.polls%wholePollEvery == 0 {
				whole = append(whole, one)
				w.watchFiles(one)
			} else {
				cpuOnly = append(cpuOnly, one)
			}
		}
		if next.IsZero() || one.nextPoll.Before(next) {
			next = one.nextPoll
		}
	}
	return whole, cpuOnly, next
}

func (w *Watcher) refresh(one *Watch) {
	w.open(one, func(c *procfs.Cgroup) {
		if r, ok := read(c); ok {
			w.mu.Lock()
			defer w.mu.Unlock()
			one.life.take(&r, true)
		}
	})
}

func (w *Watcher) refreshCPU(one *Watch) {
	w.open(one, func(c *procfs.Cgroup) {
		stat, _ := c.CPUStat()
		w.mu.Lock()
		defer w.mu.Unlock()
		one.life.takeCPU(stat.Usage)
	})
}

// open calls use if the cgroup is still there.
func (w *Watcher) open(one *Watch, use func(*procfs.Cgroup)) {
	c, err := w.fs.Cgroup(one.life.Cgroup)
	if err == nil {
		defer c.Close()
	}
	switch {
	case errors.Is(err, procfs.ErrGone) || err == nil && c.Inode() != one.life.Inode:
		w.mu.Lock()
		defer w.mu.Unlock()
		if !one.gone {
			w.bury(one, time.Now())
		}
	case err == nil:
		use(c)
	}
}
