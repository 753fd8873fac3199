package workload

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/go-kit/log/level"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/watch"
)

// discover keeps the last targets when the source panics, so that their kernel metrics go on.
func (s *Sampler) discover() (discovery Discovery) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		s.logPanic(cause)
		for _, t := range s.ordered {
			discovery.Targets = append(discovery.Targets, t.target)
		}
		for cgroup, reason := range s.withdrawn {
			discovery.Withdrawn = append(discovery.Withdrawn, Withdrawal{Cgroup: cgroup, Reason: reason})
		}
	}()
	return s.config.Source.Discover()
}

func (s *Sampler) logPanic(cause any) {
	if s.logged.First("panic") {
		level.Error(s.config.Logger).Log("msg", "Finding workloads panicked", "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
	}
}

// reconcile gives every target a track, and ends the other tracks.
func (s *Sampler) reconcile(discovery *Discovery) {
	step, changed := s.reader.Step.Number, false
	for _, target := range discovery.Targets {
		t := s.tracks[target.Cgroup]
		if t == nil {
			t = &track{}
			s.tracks[target.Cgroup] = t
		}
		if t.listedAt == step {
			continue
		}
		changed = changed || t.listedAt == 0 || t.listedAt != s.reconciledAt || t.target.ID != target.ID
		if t.target != target && t.running && !t.target.Pending && (t.target.App != target.App || t.target.Namespace != target.Namespace) && !t.lostCPU {
			was := t.target.Who()
			was.Unnamed = false // It has been served under that name.
			s.lifecycle.spend(was, t.spent)
			t.spent = procfs.Maybe[time.Duration]{}
		}
		t.retarget(target)
		t.listedAt = step
		if t.inode == 0 && s.withdrawn[target.Cgroup] == Yielded {
			s.resume(t)
		}
	}

	clear(s.withdrawn)
	for _, w := range discovery.Withdrawn {
		s.withdrawn[w.Cgroup] = w.Reason
	}
	for cgroup, t := range s.tracks {
		if t.listedAt == step {
			continue
		}
		changed = changed || t.listedAt == s.reconciledAt
		switch s.withdrawn[cgroup] {
		case Yielded:
			s.suspend(t)
			continue
		case Filtered:
			s.lifecycle.book.Forget(&t.life)
			t.running, t.unused = false, false
		}
		s.retire(t)
		delete(s.tracks, cgroup)
	}
	s.reconciledAt = step
	if changed {
		s.order()
	}
}

// suspend keeps a track whose cgroup holds another workload for now, so that its return is no start and its end an exit.
func (s *Sampler) suspend(t *track) {
	t.stats.Interrupt()
	s.handOverCPU(t)
	t.cpu.Suspend()
	s.lifecycle.restate(t)
	s.watcher.Forget(t.watch)
	t.watch, t.unused = nil, false
	t.closeFiles()
}

// resume is for a target that had yielded before it was ever read. It has been running all along.
func (s *Sampler) resume(t *track) {
	_ = s.useCgroup(t, func(c *procfs.Cgroup) (err error) { // The step reads it next, and says what is wrong.
		t.inode = c.Inode()
		t.running, err = c.Populated()
		return err
	})
	t.cpu.Suspend()
	if t.running {
		t.life = s.lifecycle.lifeOf(t.target, t.inode, &watch.Life{First: s.reader.Clock.Wall()})
		t.life.After = time.Time{}
	}
}

// order lists this step's tracks by id.
func (s *Sampler) order() {
	s.ordered = make([]*track, 0, len(s.tracks))
	for _, t := range s.tracks {
		if t.listedAt == s.reconciledAt {
			s.ordered = append(s.ordered, t)
		}
	}
	slices.SortFunc(s.ordered, func(a, b *track) int {
		return cmp.Or(cmp.Compare(a.target.ID, b.target.ID), cmp.Compare(a.target.Cgroup, b.target.Cgroup))
	})
	// A source must not repeat an id. If one does, two workloads would have the same series.
	s.ordered = slices.CompactFunc(s.ordered, func(a, b *track) bool { return a.target.ID == b.target.ID })
}
