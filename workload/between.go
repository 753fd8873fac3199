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
func (s *Sampler) name(cgroup string) (target *Target, sealed bool) {
	namer, ok := s.config.Source.(Namer)
	if !ok {
		return nil, false
	}
	defer func() {
		if cause := recover(); cause != nil {
			s.logPanic(cause)
		}
	}()
	return namer.Name(cgroup)
}

func (s *Sampler) roleOf(cgroup string) watch.Role {
	switch target, sealed := s.name(cgroup); {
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
	life := watch.Life{Cgroup: t.target.Cgroup}
	if t.cgroup.Cgroup != nil && s.reader.On.Any(need.AppCPU) {
		v, first := &t.values, t.watch == nil
		t.watch = s.watcher.Follow(t.watch, t.target.Cgroup, t.inode, &watch.Reading{
			At: s.reader.Clock.Wall(), Empty: t.empty, CPU: v.CPU.Usage, MemoryPeak: v.MemoryPeak, MemoryMax: t.limits.MemoryMax, Events: v.MemoryEvents,
		}, &life)
		t.witnessed = !life.Born.IsZero()
		if first && t.witnessed && t.empty && life.Ran {
			s.setRunning(t, true, &life) // It has run and ended since the last step, and left its cgroup behind.
		}
	}
	s.setRunning(t, running, &life)
	if s.reader.On.Any(need.Lifecycle) {
		s.lifecycle.Read(&t.lifecycle, &t.values.MemoryEvents, &life)
	}
}

// countCPU gives the apps what their workloads have used since the last step, those that no step has seen included.
func (s *Sampler) countCPU() {
	isWorkload := func(cgroup string) bool { return s.roleOf(cgroup) != watch.NoWorkload }
	for _, life := range s.watcher.Harvest(s.reader.FS, s.roleOf) {
		target, sealed := s.name(life.Cgroup)
		if target == nil || !sealed && slices.ContainsFunc(life.Inner, isWorkload) {
			continue
		}
		spent := s.cpu.Take(&cputime.Account{}, life.Cgroup, life.CPU, cputime.Origin{Witnessed: true})
		outer := s.enclosing(life.Cgroup)
		if outer != nil {
			outer.cpu.Owe(spent.Value)
		}
		if s.reader.On.Any(need.Lifecycle) {
			s.lifecycle.Lived(identityOf(target), &life, spent, outer != nil)
		}
	}
	for _, t := range s.ordered {
		origin := cputime.Origin{Witnessed: t.witnessed, StartTime: t.network.StartTime}
		s.spend(t, s.cpu.Take(&t.cpu, t.target.Cgroup, t.values.CPU.Usage, origin))
	}
}

func (s *Sampler) spend(t *track, cpuTime procfs.Maybe[time.Duration]) {
	if s.reader.On.Any(need.Lifecycle) {
		s.lifecycle.Spent(&t.lifecycle, cpuTime)
	}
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
