// Package lifecycle counts starts, exits, OOM kills and CPU time for apps, and finds the cause of each exit.
//
// Each is known by two roads. Cgroups are seen to come and go, and have counts of kills, but do not say why they ended.
// A runtime's events do, but get lost, and not every workload has a runtime. A history joins the two for each workload,
// so that nothing counts twice.
//
// cause.go and ending.go judge one exit, history.go follows one workload, and apps.go has the counters. rename.go moves
// counts to a better name, and lifecycle.go takes a step's news.
package lifecycle

import (
	"path"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/clock"
	"github.com/workloadexporter/workload_exporter/workload/internal/incident"
	"github.com/workloadexporter/workload_exporter/workload/internal/oom"
	"github.com/workloadexporter/workload_exporter/workload/internal/watch"
)

const (
	// eventDelay is how late a runtime's event may come and still name a kill or a cause.
	eventDelay = 10 * time.Second
	// busyRuntimeDelay is how long the cause of an exit waits for a runtime that is expected to tell it.
	busyRuntimeDelay = 30 * time.Second
	// historyLife is how long the two accounts of one workload are matched against each other.
	historyLife = time.Minute
	// maxHistories bounds the workloads that can have started or ended within historyLife.
	maxHistories = 50_000
)

// A Tracker keeps the counters. In each step, Begin comes before the workloads are read, and Finish after.
type Tracker struct {
	moment
	// continued says that an earlier step, maybe of an earlier process, has set the baseline.
	continued bool

	kills     *oom.Counter
	histories map[string]*history // by workload id
	overflow  uint64
	apps      apps
	// withoutNamespace are Kubernetes apps from a state file that had no namespaces.
	withoutNamespace []*app
	incidents        *incident.Log
}

// Identity says which workload something happened to.
type Identity struct {
	incident.Who
	// Cgroup is empty when it is not known.
	Cgroup string
	// Pending says that App only stands in for a name that is being asked for.
	Pending bool
	// Followed says that a runtime has the workload on record, and so is expected to tell of its end.
	Followed bool
}

// A Workload is what the Tracker keeps of one between steps.
type Workload struct {
	Identity
	kills oom.Count
	app   *app
	// health is the last result of its check that was known.
	health string
}

// Rename says who the workload is from now on.
func (w *Workload) Rename(to Identity) {
	w.Identity, w.app = to, nil
}

// A Directory answers what the Tracker has to ask of a source.
type Directory interface {
	// Identify names a cgroup, which may be gone.
	Identify(cgroup string) (Identity, bool)
	// LastExit is the runtime's record of a workload that is not running.
	LastExit(id string) (Exit, bool)
}

// NewTracker takes the interval of steps, how long a new app is held at zero, and how long an ended one is kept.
func NewTracker(interval, hold, retention time.Duration, incidents *incident.Log) *Tracker {
	steps := func(d time.Duration) uint64 { return uint64((d + interval - 1) / interval) }
	grace := steps(eventDelay)
	quiet := max(steps(historyLife), 2*grace+2)
	return &Tracker{
		moment: moment{grace: grace, patience: steps(busyRuntimeDelay), quiet: quiet}, kills: oom.NewCounter(grace, quiet), histories: map[string]*history{},
		apps:      apps{hold: hold, retention: retention, byName: map[App]*app{}, standIns: map[string]*app{}},
		incidents: incidents,
	}
}

// Begin starts a step. An error says that some kills are missed.
func (t *Tracker) Begin(step clock.Step, fs *procfs.FS) error {
	t.step, t.now = step.Number, step.Began.Wall
	t.apps.now, t.apps.wall = step.Began.Uptime, step.Began.Wall
	return t.kills.Begin(step.Number, fs)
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
		h = &history{Identity: who, begunAt: t.step}
		t.histories[who.ID] = h
	}
	h.identify(who)
	h.activeAt = t.step
	return h
}

// SawStart takes a step's word that a workload has started.
func (t *Tracker) SawStart(w *Workload) {
	if t.continued {
		h := t.history(w.Identity)
		t.kills.Locate(h.ID, w.Cgroup, procfs.Maybe[uint64]{})
		h.starts.seen++
		w.health = "starting"
	}
}

// SawEnd takes a step's word that a workload has ended.
func (t *Tracker) SawEnd(w *Workload, life *watch.Life) {
	if !t.continued {
		return
	}
	h, r := t.history(w.Identity), remainsOf(life)
	if t.kills.Locate(h.ID, w.Cgroup, life.MemoryMax); r.spared {
		t.kills.Spared(h.ID)
	}
	// What the first step finds ended has a runtime that may not have answered yet.
	h.sawEnd(r, w.Followed || t.step == 1, &t.moment)
}

// Lived takes the whole life of a workload that no step has read. With enclosed, it was inside one that steps do read.
func (t *Tracker) Lived(who Identity, life *watch.Life, cpuTime procfs.Maybe[time.Duration], enclosed bool) {
	if t.continued {
		w := &Workload{Identity: who}
		t.SawStart(w)
		t.Spent(w, cpuTime)
		t.kills.Lived(t.history(who).ID, life, enclosed)
		t.SawEnd(w, life)
	}
}

// Read takes a workload's own count of kills, as a step has read it.
func (t *Tracker) Read(w *Workload, events *procfs.MemoryEvents, life *watch.Life) {
	t.kills.Take(&w.kills, w.Cgroup, events, life, func() string { return t.history(w.Identity).ID })
}

// Spent adds to the CPU time of a workload's app.
func (t *Tracker) Spent(w *Workload, cpuTime procfs.Maybe[time.Duration]) {
	switch {
	case !cpuTime.OK:
	case w.app != nil && !w.app.dropped:
		addTime(&w.app.cpuTime, cpuTime)
	default:
		addTime(&t.history(w.Identity).cpuTime, cpuTime)
	}
}

// Checked takes the result of a running workload's health check, which is empty while it is not known.
func (t *Tracker) Checked(w *Workload, health string) {
	if health == "" || health == w.health {
		return
	}
	// One that is unhealthy at first sight may have been so for days.
	if health == "unhealthy" && w.health != "" {
		t.history(w.Identity).addOutcome(incident.Incident{Time: t.now, Count: 1, Kind: incident.Unhealthy})
	}
	w.health = health
}

// Suspend is for a workload that is left out for a while, though it goes on.
func (w *Workload) Suspend() {
	w.kills.Suspend()
}

// Close is for a workload whose cgroup has gone.
func (t *Tracker) Close(w *Workload, life *watch.Life) {
	t.kills.Close(&w.kills, life, func() string { return t.history(w.Identity).ID })
}

// Started takes a runtime's word of a start.
func (t *Tracker) Started(who Identity) {
	if t.continued {
		h := t.history(who)
		h.starts.told++
		t.kills.Started(h.ID, who.Cgroup)
	}
}

// OutOfMemory takes a runtime's word of a kill.
func (t *Tracker) OutOfMemory(who Identity) {
	if t.continued {
		h := t.history(who)
		h.toldOfKillAt = t.step
		t.kills.OutOfMemory(h.ID, who.Cgroup)
	}
}

// Exited takes a runtime's word of an exit.
func (t *Tracker) Exited(who Identity, exit Exit) {
	if !t.continued {
		return
	}
	h, sign := t.history(who), oom.NoSign
	if exit.Cause == outOfMemory {
		sign = oom.ByOOMKiller
	} else if (exit.Cause == "" || exit.Cause == unknown) && exit.Code == procfs.Some(killedCode) {
		sign = oom.BySIGKILL
	}
	h.toldEnd(exit, &t.moment)
	t.kills.Exited(h.ID, who.Cgroup, sign)
}

// Finish books all that has happened to apps, and returns their counters in the order of their names.
// killsCounted says that the node has the memory controller.
func (t *Tracker) Finish(running []*Workload, source Directory, killsCounted bool) []Counters {
	t.continued, t.apps.killsCounted = true, killsCounted
	for _, w := range running {
		if w.Pending {
			continue
		}
		if h := t.histories[w.ID]; h != nil {
			h.identify(w.Identity)
		}
		if w.app == nil {
			t.nameArrived(w.Who)
		}
		w.app = t.apps.keepAlive(w.app, w.Who, w.kills.Known())
	}
	for _, kill := range t.kills.Finish(t.patienceForKills()) {
		t.addKill(kill, running)
	}
	for id, h := range t.histories {
		if t.review(h, source); t.step > h.activeAt+t.quiet {
			delete(t.histories, id)
		}
	}
	t.findNamespaces(running)
	return t.apps.finish()
}

// patienceForKills lets a kill wait for its name while some runtime has yet to tell of an exit. A node that has run out of
// memory is when a runtime is slowest.
func (t *Tracker) patienceForKills() uint64 {
	for _, h := range t.histories {
		if e := h.untold(); e != nil && e.awaited {
			return t.patience
		}
	}
	return 0
}

func (t *Tracker) review(h *history, source Directory) {
	if h.Pending && h.Cgroup != "" {
		if who, ok := source.Identify(h.Cgroup); ok && who.ID == h.ID {
			h.identify(who)
		}
	}
	// An exit while the exporter was down, or whose event was lost, is still on record.
	if e := h.untold(); e != nil && t.step >= e.step+t.grace {
		if exit, ok := source.LastExit(h.ID); ok {
			e.recorded, e.awaited = exit, false
		}
	}
	if h.review(&t.moment, false); !h.Pending {
		t.nameArrived(h.Who)
	}
	if !h.Pending || t.step > h.begunAt+t.grace {
		h.book(&t.apps, t.incidents)
	}
}

func (t *Tracker) addKill(kill oom.Kill, running []*Workload) {
	if h := t.histories[kill.ID]; h != nil && kill.ID != "" {
		h.addKill(kill, &t.moment)
		return
	}
	// A pod's cgroup outlives its containers and keeps their kills, which are then at least the pod's.
	var pod App
	if i := slices.IndexFunc(running, func(w *Workload) bool { return w.App.Namespace != "" && path.Dir(w.Cgroup) == kill.Below }); i >= 0 {
		pod = running[i].App
		pod.Entrypoint = ""
	}
	t.apps.addKills(t.apps.get(pod), kill.Count)
}

// Refused counts the apps and histories that were dropped for being too many.
func (t *Tracker) Refused() uint64 {
	return t.apps.evicted + t.overflow
}
