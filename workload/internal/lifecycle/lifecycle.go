// Package lifecycle counts starts, exits and OOM kills for apps.
//
// Each is known by two roads. The steps see cgroups come and go and read their counts of kills, but miss what lives
// for less than a step. A runtime's events tell of those too, but get lost, and not every workload has a runtime.
// A history joins the two for each workload, so that nothing counts twice.
package lifecycle

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/clock"
	"github.com/workloadexporter/workload_exporter/workload/internal/oom"
)

const (
	// eventDelay is how late a runtime's event may come and still name a kill.
	eventDelay = 5 * time.Second
	// historyLife is how long the two accounts of one workload are matched against each other.
	historyLife = time.Minute
	// maxHistories bounds the workloads that can have started or ended within historyLife.
	maxHistories = 50_000
	// killedExitCode is 128 + SIGKILL.
	killedExitCode = 137
)

// A Tracker keeps the counters. In each step, Begin comes before the workloads are read, and Finish after.
type Tracker struct {
	Kills *oom.Counter

	step uint64
	// continued says that an earlier step, maybe of an earlier process, has set the baseline.
	continued bool
	// grace and quiet are eventDelay and historyLife in steps.
	grace, quiet uint64

	histories map[string]*history // by workload id
	overflow  uint64
	apps      apps
}

// Identity says which workload something happened to.
type Identity struct {
	App
	// Cgroup is empty when it is not known.
	ID, Cgroup string
	// Pending says that App only stands in for a name that is being asked for.
	Pending bool
}

// A Workload is what the Tracker keeps of one between steps.
type Workload struct {
	Identity
	kills oom.Count
	app   *app
}

// Rename says who the workload is from now on.
func (w *Workload) Rename(to Identity) {
	w.Identity, w.app = to, nil
}

// NewTracker takes the interval of steps, how long a new app is held at zero, and how long an ended one is kept.
func NewTracker(interval, hold, retention time.Duration) *Tracker {
	steps := func(d time.Duration) uint64 { return uint64((d + interval - 1) / interval) }
	grace, quiet := steps(eventDelay), max(steps(historyLife), steps(eventDelay)+2)
	return &Tracker{
		Kills: oom.NewCounter(grace, quiet),
		grace: grace, quiet: quiet,
		histories: map[string]*history{},
		apps:      apps{hold: hold, retention: retention, byName: map[App]*app{}},
	}
}

// Begin starts a step. An error says that some kills are missed.
func (t *Tracker) Begin(step uint64, fs *procfs.FS) error {
	t.step = step
	return t.Kills.Begin(step, fs)
}

// history returns a workload's, marked as active. When there are too many it returns that of the nameless app,
// which loses starts and exits but no kill.
func (t *Tracker) history(who Identity) *history {
	h := t.histories[who.ID]
	if h == nil && len(t.histories) >= maxHistories {
		t.overflow++
		who = Identity{}
		h = t.histories[who.ID]
	}
	if h == nil {
		h = &history{id: who.ID, begunAt: t.step}
		t.histories[who.ID] = h
	}
	if !who.Pending || !h.named {
		h.app, h.named = who.App, !who.Pending
	}
	h.activeAt = t.step
	return h
}

// Saw takes a step's word that a workload has started or ended.
func (t *Tracker) Saw(w *Workload, running bool) {
	if !t.continued {
		return
	}
	h := t.history(w.Identity)
	t.Kills.Locate(h.id, w.Cgroup)
	if running {
		h.starts.seen++
	} else {
		h.exits.seen++
	}
}

// Read takes a workload's own count of kills, and watches it if its cgroup could be opened.
func (t *Tracker) Read(w *Workload, kills procfs.Maybe[uint64], inode procfs.Maybe[uint64]) {
	t.Kills.Take(&w.kills, w.Cgroup, kills, func() string { return t.history(w.Identity).id })
	if inode.OK {
		t.Kills.Watch(&w.kills, w.Cgroup, inode.Value)
	}
}

// Suspend is for a workload that is left out for a while, though it goes on.
func (t *Tracker) Suspend(w *Workload) {
	t.Kills.Suspend(&w.kills)
}

// Close is for a workload whose cgroup has gone.
func (t *Tracker) Close(w *Workload) {
	t.Kills.Close(&w.kills, w.Cgroup, func() string { return t.history(w.Identity).id })
}

// Started takes a runtime's word of a start.
func (t *Tracker) Started(who Identity) {
	if t.continued {
		h := t.history(who)
		h.starts.told++
		t.Kills.Started(h.id, who.Cgroup)
	}
}

// OutOfMemory takes a runtime's word of a kill.
func (t *Tracker) OutOfMemory(who Identity) {
	if t.continued {
		t.Kills.OutOfMemory(t.history(who).id, who.Cgroup)
	}
}

// Exited takes a runtime's word of an exit.
func (t *Tracker) Exited(who Identity, code procfs.Maybe[int]) {
	if !t.continued {
		return
	}
	h := t.history(who)
	if h.exits.told++; code.OK {
		h.exitCode = code
	}
	t.Kills.Exited(h.id, who.Cgroup, code == procfs.Some(killedExitCode))
}

// Finish books all that has happened to apps, and returns their counters in the order of their names.
// killsCounted says that the node has the memory controller.
func (t *Tracker) Finish(running []*Workload, now clock.Instant, killsCounted bool) []Counters {
	t.continued = true
	t.apps.begin(now, killsCounted)
	for _, w := range running {
		if w.Pending {
			continue
		}
		if h := t.histories[w.ID]; h != nil {
			h.app, h.named = w.App, true
		}
		w.app = t.apps.keepAlive(w.app, w.App, w.kills.Known())
	}
	for id, kills := range t.Kills.Finish() {
		if h := t.histories[id]; h != nil {
			h.kills += kills
		} else {
			t.apps.addKills(t.apps.get(App{}), kills)
		}
	}
	for id, h := range t.histories {
		if h.named || t.step > h.begunAt+t.grace {
			h.book(&t.apps)
		}
		if t.step > h.activeAt+t.quiet {
			delete(t.histories, id)
		}
	}
	return t.apps.finish()
}

// Refused counts the apps and histories that were dropped for being too many.
func (t *Tracker) Refused() uint64 {
	return t.apps.evicted + t.overflow
}
