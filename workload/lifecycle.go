package workload

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/clock"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/oom"
	"github.com/workloadexporter/workload_exporter/workload/internal/watch"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// lifecycle is the kernel as a source of facts. It states the lives of cgroups and their kills, and decides nothing.
type lifecycle struct {
	on    bool
	book  *runs.Book
	kills oom.Counter
	// killsChanged says that the tallies of kills have yet to be saved.
	killsChanged bool

	// now is when this step began and previous when the last did, maybe in an earlier process. Zero: this is the first.
	now, previous clock.Instant
	// countedAt is when kills were last counted.
	countedAt time.Time
	// paused says that this step is late, so that the watcher too may have heard of things long after they happened.
	paused bool

	facts runs.Facts
	// gone are the workloads whose cgroups have gone in this step.
	gone []goneWorkload
	// unnamed are ended lives whose names are still being asked for.
	unnamed []runs.Life
	// These are reused from step to step.
	workloads []oom.Workload
	running   []runs.Running

	recording logging.Outage
}

type goneWorkload struct {
	oom.Workload
	ended        time.Time
	killsAreRead bool
}

func newLifecycle(config Config) lifecycle {
	return lifecycle{
		on:        slices.Contains(config.Signals, LifecycleSignal),
		book:      runs.NewBook(runs.Config{Hold: config.LifecycleHold, Retention: config.LifecycleRetention, Logger: config.Logger}),
		recording: logging.Outage{Logger: config.Logger, Began: "Cannot record facts", Ended: "Facts are recorded again"},
	}
}

func (l *lifecycle) begin(now clock.Instant, interval time.Duration) {
	if !l.now.Wall.IsZero() {
		l.previous = l.now
	}
	l.now, l.paused = now, now.Uptime-l.previous.Uptime > interval*3/2
}

// timely drops a time that the watcher has noted during a pause.
func (l *lifecycle) timely(noted time.Time) time.Time {
	if l.paused && noted.After(l.previous.Wall) {
		return time.Time{}
	}
	return noted
}

// lifeOf begins the life of a cgroup that is found to have, or have had, a process.
func (l *lifecycle) lifeOf(target *Target, inode uint64, seen *watch.Life) runs.Life {
	life := runs.Life{Cgroup: target.Cgroup, Inode: inode, Found: l.now.Uptime, After: l.previous.Wall, First: seen.First, Began: l.timely(seen.Began)}
	if !seen.Born.IsZero() && seen.Born.Before(life.After) {
		life.After = seen.Born
	}
	if !life.After.IsZero() {
		life.Health = "starting"
	}
	return life
}

// namesBetter lets a life keep its names while its runtime is down, and when its container is removed as it ends.
func namesBetter(target *Target, life *runs.Life) bool {
	return life.ID == "" || life.Unnamed || !target.Who().Unnamed
}

// end states the end of a life. With refilled, the cgroup's totals include an earlier one's.
func (l *lifecycle) end(life runs.Life, target *Target, seen *watch.Life, refilled bool) {
	if !l.on {
		return
	}
	if namesBetter(target, &life) {
		life.Who, life.Source, life.Run = target.Who(), cmp.Or(target.Source, life.Source), cmp.Or(target.Run, life.Run)
	}
	life.Last, life.Ended, life.Before = seen.Last, l.timely(seen.Ended), l.now.Wall
	if seen.At.After(life.Before) || seen.Ended.After(life.Before) {
		life.Before = cmp.Or(seen.Ended, seen.At)
	}
	life.NoKill, life.KilledByDaemon = seen.KillsAreFinal() && seen.Events.OOMKill.Value == 0, seen.KilledByDaemon
	life.MemoryLimit = cmp.Or(seen.MemoryMax, life.MemoryLimit)
	if seen.Final() && !refilled {
		life.MemoryPeak = seen.MemoryPeak
		life.CPUTime = procfs.Maybe[time.Duration]{Value: time.Duration(seen.CPU.Value) * time.Microsecond, OK: seen.CPU.OK}
	}
	l.facts.Lives = append(l.facts.Lives, life)
	if target.Pending {
		l.unnamed = append(l.unnamed, life)
	}
}

// restate states the life of a workload that runs, if it is new or has changed.
func (l *lifecycle) restate(t *track) {
	if !l.on || !t.running {
		return
	}
	life := t.life
	if namesBetter(t.target, &life) {
		life.Who, life.Source, life.Run = t.target.Who(), t.target.Source, t.target.Run
	}
	life.MemoryLimit, life.CPUBefore = cmp.Or(t.limits.MemoryMax, life.MemoryLimit), t.cpu.Counted()
	if life.CPUBefore.OK {
		life.CPUBefore.Value -= t.spent.Value
	}
	if started := t.network.StartTime; life.Began.IsZero() && started.OK {
		life.Began = time.UnixMilli(int64(started.Value * 1e3))
	}
	// One that is unhealthy at first sight may have been so for days.
	life.Health = cmp.Or(t.target.Health, life.Health)
	if life.Health == "unhealthy" && t.life.Health != life.Health && t.life.Health != "" {
		l.book.AddIncident(runs.UnhealthyIncident, life.Who, l.now.Wall)
	}
	if life != t.life {
		t.life, l.facts.Lives = life, append(l.facts.Lives, life)
	}
}

func (l *lifecycle) spend(who runs.Who, cpuTime procfs.Maybe[time.Duration]) {
	if l.on && cpuTime.OK {
		l.facts.Spent = append(l.facts.Spent, runs.Spent{Who: who, CPUTime: cpuTime.Value})
	}
}

func (l *lifecycle) killsOf(target *Target, inode uint64, seen *watch.Life) oom.Workload {
	return oom.Workload{Who: target.Who(), Cgroup: target.Cgroup, Inode: inode, Events: seen.Events, Limit: seen.MemoryMax, KilledAt: l.timely(seen.KilledAt)}
}

func (l *lifecycle) noteGone(target *Target, inode uint64, seen *watch.Life) {
	if l.on {
		l.gone = append(l.gone, l.goneOf(target, inode, seen))
	}
}

func (l *lifecycle) goneOf(target *Target, inode uint64, seen *watch.Life) goneWorkload {
	return goneWorkload{l.killsOf(target, inode, seen), l.timely(seen.Ended), seen.KillsAreFinal()}
}

// finishLifecycle hands the step's facts to the book, and publishes its views.
func (s *Sampler) finishLifecycle(discovery *Discovery, snapshot *Snapshot) {
	l := &s.lifecycle
	s.nameEnded()
	l.running = l.running[:0]
	for _, t := range s.running {
		l.restate(t)
		if !t.target.Pending {
			l.running = append(l.running, runs.Running{Who: t.life.Who, CPUTime: t.spent, CountsKills: t.values.MemoryEvents.OOMKill.OK})
		}
	}
	s.countKills()

	step := &runs.Step{Time: s.reader.Clock.Wall(), Uptime: l.now.Uptime, Facts: l.facts}
	step.Uptime += step.Time.Sub(l.now.Wall)
	step.Reports, step.Heard, l.facts = discovery.Reports, discovery.Heard, runs.Facts{}
	if s.config.Recording != nil {
		l.recording.Note(json.NewEncoder(s.config.Recording).Encode(step))
	}
	if discovery.Timers != nil {
		step.Timed = appsOf(discovery.Timers)
	}
	snapshot.Views = l.book.Take(step)
	snapshot.Apps = l.book.Counters(l.running, s.reader.Node.Has("memory"))
}

// nameEnded asks again for the names of the lives that ended without one.
func (s *Sampler) nameEnded() {
	l := &s.lifecycle
	l.unnamed = slices.DeleteFunc(l.unnamed, func(life runs.Life) bool {
		target, _ := s.name(life.Cgroup, true)
		if target != nil && target.ID == life.ID && !target.Pending {
			life.Who, life.Source, life.Run = target.Who(), target.Source, target.Run
			l.facts.Lives = append(l.facts.Lives, life)
		}
		return target == nil || !target.Pending || l.now.Uptime-life.Found > time.Hour
	})
}

// listForKills has the same workloads in the same order whenever it is called in a step.
func (s *Sampler) listForKills() time.Time {
	l := &s.lifecycle
	l.workloads = l.workloads[:0]
	for _, t := range s.ordered {
		if t.running || t.refilled {
			seen := s.watcher.Look(t.watch)
			l.workloads = append(l.workloads, l.killsOf(t.target, t.inode, &seen))
		}
	}
	for _, one := range l.gone {
		l.workloads = append(l.workloads, one.Workload)
	}
	return s.reader.Clock.Wall()
}

func (s *Sampler) countKills() {
	l := &s.lifecycle
	now := s.listForKills()
	kills, changed, err := l.kills.Count(s.reader.FS, oom.Span{From: l.countedAt, To: now, Workloads: l.workloads, Refresh: func() time.Time {
		s.watcher.CatchUp()
		return s.listForKills()
	}})
	s.tree.Gaps.Add(gaps.Node, err)
	for i := range kills {
		if k := &kills[i]; k.ID == "" && k.Departed {
			s.eliminate(k)
		}
	}
	l.facts.Kills, l.killsChanged, l.countedAt, l.gone = kills, l.killsChanged || changed, now, nil
}

// eliminate names the victim of a kill that only its parent has counted, if just one child has gone unread. Failing that,
// a kill in a pod is at least the pod's.
func (s *Sampler) eliminate(k *runs.Kill) {
	suspects, complete := s.watcher.Departed(k.Cgroup)
	gone := slices.Clip(s.lifecycle.gone)
	for _, t := range s.running {
		if seen := s.watcher.Look(t.watch); seen.Removed { // It has gone since this step read it.
			gone = append(gone, s.lifecycle.goneOf(t.target, t.inode, &seen))
		}
	}
	var unread []*goneWorkload
	for i := range gone {
		one := &gone[i]
		if at := slices.Index(suspects, one.Cgroup); at >= 0 && one.killsAreRead {
			suspects = slices.Delete(suspects, at, at+1)
		} else if at >= 0 {
			unread = append(unread, one)
		}
	}
	if complete && !k.Blind && len(suspects) == 1 && len(unread) == 1 {
		victim := unread[0]
		k.Who, k.Inode, k.Eliminated = victim.Who, victim.Inode, true
		// A kill wakes the watcher, which would have read it had the cgroup not gone at once.
		if !victim.ended.IsZero() {
			k.From, k.To = victim.ended, victim.ended
		}
		return
	}
	if i := slices.IndexFunc(s.running, func(t *track) bool {
		return t.target.Orchestrator == runs.Kubernetes && path.Dir(t.target.Cgroup) == k.Cgroup && !t.life.Unnamed
	}); i >= 0 {
		k.App, k.Namespace = s.running[i].target.App, s.running[i].target.Namespace
		k.Entrypoint = ""
	}
}
