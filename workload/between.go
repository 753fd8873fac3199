package workload

import (
	"path"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/cputime"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/watch"
)

// This file joins what the steps read with what the watcher has seen between them.

// name asks the source about a cgroup that may be gone.
func (s *Sampler) name(cgroup string, hasRun bool) (target *Target, sealed bool) {
	namer, ok := s.config.Source.(Namer)
	if !ok {
		return nil, false
	}
	defer func() {
		if cause := recover(); cause != nil {
			s.logPanic(cause)
		}
	}()
	return namer.Name(cgroup, hasRun)
}

func (s *Sampler) roleOf(cgroup string) watch.Role {
	switch target, sealed := s.name(cgroup, false); {
	case sealed:
		return watch.SealedWorkload
	case target != nil:
		return watch.OpenWorkload
	default:
		return watch.NoWorkload
	}
}

// follow notes a start or an exit, and what the step has read. The track's cgroup may not be open.
func (s *Sampler) follow(t *track, running bool) {
	var seen watch.Life
	if t.cgroup.Cgroup != nil && s.reader.On.Any(need.AppCPU) {
		v, first := &t.values, t.watch == nil
		t.watch = s.watcher.Follow(t.watch, t.target.Cgroup, t.inode, &watch.Reading{
			At: s.reader.Clock.Wall(), Empty: t.empty, CPU: v.CPU.Usage, MemoryPeak: v.MemoryPeak, MemoryMax: t.limits.MemoryMax, Events: v.MemoryEvents,
		}, &seen)
		t.witnessed = !seen.Born.IsZero()
		if (t.unused || first && t.witnessed) && t.empty && seen.Ran {
			s.setRunning(t, true, &seen) // It has run and ended since the last step, and left its cgroup behind.
		}
		t.unused = !seen.Ran
	}
	s.setRunning(t, running, &seen)
}

// countCPU gives the apps what their workloads have used since the last step, those that no step has seen included.
func (s *Sampler) countCPU() {
	isWorkload := func(cgroup string) bool { return s.roleOf(cgroup) != watch.NoWorkload }
	for _, seen := range s.watcher.Harvest(s.reader.FS, s.roleOf) {
		target, sealed := s.name(seen.Cgroup, true)
		if target == nil || !sealed && slices.ContainsFunc(seen.Inner, isWorkload) {
			continue
		}
		spent := s.cpu.Take(&cputime.Account{}, seen.Cgroup, seen.CPU, cputime.Origin{Witnessed: true})
		if outer := s.enclosing(seen.Cgroup); outer != nil {
			outer.cpu.Owe(spent.Value)
		}
		l := &s.lifecycle
		l.spend(target.Who(), spent)
		l.noteGone(target, seen.Inode, &seen)
		l.end(l.lifeOf(target, seen.Inode, &seen), target, &seen, false)
	}
	for _, t := range s.ordered {
		if !t.running && !t.refilled && !t.cpu.Counted().OK {
			t.cpu.Suspend() // It was found empty, so no run of ours has used that time.
		}
		origin := cputime.Origin{Witnessed: t.witnessed, StartTime: t.network.StartTime}
		fresh := s.cpu.Take(&t.cpu, t.target.Cgroup, t.values.CPU.Usage, origin)
		if t.running || fresh.Value > 0 {
			t.spend(fresh)
		}
		if t.lostCPU && fresh.OK {
			t.lostCPU = false // The cgroup has kept count.
		}
		if !t.running {
			s.handOverCPU(t)
		}
	}
}

func (t *track) spend(cpuTime procfs.Maybe[time.Duration]) {
	if cpuTime.OK {
		t.spent = procfs.Some(t.spent.Value + cpuTime.Value)
	}
}

// handOverCPU adds what a track has spent to its app for good, since its cgroup will no longer tell.
func (s *Sampler) handOverCPU(t *track) {
	if t.lostCPU {
		s.lifecycle.book.LoseCPU(t.life.Who)
	}
	s.lifecycle.spend(t.target.Who(), t.spent)
	t.spent, t.lostCPU = procfs.Maybe[time.Duration]{}, false
}

// enclosing returns the running workload that a cgroup was in, or nil.
func (s *Sampler) enclosing(cgroup string) *track {
	for cgroup != "/" {
		cgroup = path.Dir(cgroup)
		if t := s.tracks[cgroup]; t != nil && t.running && t.listedAt == s.reconciledAt {
			return t
		}
	}
	return nil
}
