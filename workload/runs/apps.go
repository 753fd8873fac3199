package runs

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

const (
	// maxKeptApps bounds the apps that are kept without a workload.
	maxKeptApps = 5000
	// Kubernetes is the orchestrator of a pod's workloads.
	Kubernetes    = "kubernetes"
	userNamespace = "user-"
)

// SandboxEntrypoint is the entrypoint of a pod's sandbox.
const SandboxEntrypoint = "POD"

// An AppName tells an app from all others. Namespace is that of a Kubernetes pod or of a user's unit, and else empty.
type AppName struct {
	App
	Namespace string `json:"namespace,omitzero"`
}

func appNameOf(who *Who) AppName {
	if name := (AppName{who.App, who.Namespace}); who.Orchestrator == Kubernetes || name.isUsers() {
		return name
	}
	return AppName{App: who.App}
}

func (n AppName) isUsers() bool {
	return n.Orchestrator != Kubernetes && strings.HasPrefix(n.Namespace, userNamespace)
}

func (n AppName) compare(other AppName) int {
	return cmp.Or(cmp.Compare(n.Appname, other.Appname), cmp.Compare(n.Entrypoint, other.Entrypoint),
		cmp.Compare(n.Orchestrator, other.Orchestrator), cmp.Compare(n.Namespace, other.Namespace))
}

// Counters are those of one app, as they are served. The zero AppName has the kills without a name.
type Counters struct {
	AppName
	Starts, Exits, OOMKills procfs.Maybe[uint64]
	// Causes are in the order of their names.
	Causes []CauseCount
	// CPUTime is all that its workloads have used, living and ended.
	CPUTime procfs.Maybe[time.Duration]
	// LastOOMKill is the step that counted the latest kill. It and Past are not held.
	LastOOMKill time.Time
	Past
}

// CauseCount is how many of an app's runs have ended for one cause.
type CauseCount struct {
	Cause     Cause     `json:"cause"`
	Count     uint64    `json:"count"`
	HeldUntil time.Time `json:"held_until,omitzero"`
}

// Totals are what is stored of an app.
type Totals struct {
	Name   AppName      `json:"name"`
	Starts uint64       `json:"starts,omitzero"`
	Kills  uint64       `json:"kills,omitzero"`
	Causes []CauseCount `json:"causes,omitzero"`
	// CPUTime leaves out what the living cgroups have used, which they remember themselves.
	CPUTime  procfs.Maybe[time.Duration] `json:"cpu_time,omitzero"`
	LastKill time.Time                   `json:"last_kill,omitzero"`
	Past
	HasTimer bool `json:"has_timer,omitzero"`
	// A counter that first appears at 1 has not increased, as far as Prometheus can tell. So it is served as 0 at first.
	HeldUntil time.Time `json:"held_until,omitzero"`
	Active    time.Time `json:"active,omitzero"`
}

// A Running is a workload that runs in this step.
type Running struct {
	Who Who
	// CPUTime is what it has used that has not been stated as Spent.
	CPUTime     procfs.Maybe[time.Duration]
	CountsKills bool
}

type app struct {
	Totals
	// running, countsKills and livingCPU are of its workloads in this step.
	running, countsKills bool
	livingCPU            procfs.Maybe[time.Duration]
	// lostCPU says that some of what was served of its CPU time cannot be recovered.
	lostCPU bool
}

type apps struct {
	book            *Book
	hold, retention time.Duration
	byName          map[AppName]*app
	// ordered is nil when it must be sorted again.
	ordered []*app
}

// release ends the holds that are over, for good: a date that is set back must not bring one back.
func (a *apps) release(one *app) {
	end := func(heldUntil *time.Time) {
		if !heldUntil.IsZero() && !a.book.now.Before(*heldUntil) {
			one.Active, *heldUntil = later(one.Active, *heldUntil), time.Time{}
			a.book.touched.note(appKey(one.Name))
		}
	}
	end(&one.HeldUntil)
	for i := range one.Causes {
		end(&one.Causes[i].HeldUntil)
	}
}

// begin keeps a date that was set back while the exporter was down from holding or keeping anything for long.
func (a *apps) begin() {
	now := a.book.now
	for _, one := range a.byName {
		one.HeldUntil, one.Active = minTime(one.HeldUntil, now.Add(a.hold)), minTime(one.Active, now)
		if one.HasTimer {
			one.Active = now // Its timer may take a few steps to be listed.
		}
		for i := range one.Causes {
			one.Causes[i].HeldUntil = minTime(one.Causes[i].HeldUntil, now.Add(a.hold))
		}
	}
}

func minTime(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// get returns an app, marked as active.
func (a *apps) get(name AppName) *app {
	one := a.byName[name]
	if one == nil {
		one = &app{Totals: Totals{Name: name, HeldUntil: a.book.now.Add(a.hold)}}
		a.byName[name], a.ordered = one, nil
		a.book.touched.note(appKey(name))
	}
	one.Active = a.book.now
	return one
}

// change returns a workload's app, and has it saved.
func (a *apps) change(who Who) *app {
	one := a.get(appNameOf(&who))
	a.book.touched.note(appKey(one.Name))
	a.book.urgent = true
	return one
}

func (a *apps) countStart(who Who) {
	a.change(who).Starts++
}

// withdrawStart takes back a start, unless it may have been served.
func (a *apps) withdrawStart(who Who) {
	if one := a.byName[appNameOf(&who)]; one != nil && one.Starts > 0 && a.book.now.Before(one.HeldUntil) {
		a.change(who).Starts--
	}
}

func (a *apps) countKills(who Who, kills uint64) {
	one := a.change(who)
	one.Kills, one.LastKill = one.Kills+kills, a.book.wall
}

func (a *apps) spend(who Who, cpuTime procfs.Maybe[time.Duration]) {
	if cpuTime.OK {
		addTime(&a.change(who).CPUTime, cpuTime)
	}
}

// takeExit takes the verdict on a run, again whenever it may have changed. Only the first time counts, and only
// for a run that is new since counting began.
func (a *apps) takeExit(run *Run, first, isNew bool) {
	one := a.byName[appNameOf(&run.Who)]
	if first && isNew {
		one = a.change(run.Who)
		one.addCause(CauseCount{Cause: run.Cause, Count: 1, HeldUntil: a.book.now.Add(a.hold)})
	} else if first && one == nil && a.book.wall.Sub(run.EndedBy) < a.retention-a.hold {
		one = a.get(appNameOf(&run.Who))
	}
	if one != nil && one.take(run) {
		a.book.touched.note(appKey(one.Name))
	}
}

func compareEnds(a, b *Run) int {
	return cmp.Or(a.EndedBy.Compare(b.EndedBy), cmp.Compare(a.Serial, b.Serial))
}

func (t *Totals) addCause(more CauseCount) {
	i, found := slices.BinarySearchFunc(t.Causes, more.Cause, func(c CauseCount, cause Cause) int { return cmp.Compare(c.Cause, cause) })
	if found {
		t.Causes[i].Count += more.Count
	} else {
		t.Causes = slices.Insert(t.Causes, i, more)
	}
}

// LoseCPU starts an app's CPU time from zero again, which Prometheus reads rightly. A fall part of the way it would not.
func (b *Book) LoseCPU(who Who) {
	if one := b.apps.byName[appNameOf(&who)]; one != nil {
		one.lostCPU = true
	}
}

// Counters ends a step. It drops the apps whose time is up, and returns the counters of the rest in the order of their
// names. killsCounted says that the node has the memory controller.
func (b *Book) Counters(running []Running, killsCounted bool) []Counters {
	a := &b.apps
	for i := range running {
		w := &running[i]
		one := a.get(appNameOf(&w.Who))
		one.running, one.countsKills = true, one.countsKills || w.CountsKills
		addTime(&one.livingCPU, w.CPUTime)
	}
	a.expire(a.get(AppName{}))
	if a.ordered == nil {
		a.adoptNamespaces()
		a.ordered = slices.SortedFunc(maps.Values(a.byName), func(x, y *app) int { return x.Name.compare(y.Name) })
	}
	counters := make([]Counters, len(a.ordered))
	for i, one := range a.ordered {
		if one.lostCPU {
			one.CPUTime.Value, one.lostCPU, b.urgent = -one.livingCPU.Value, false, true
			b.touched.note(appKey(one.Name))
		}
		a.release(one)
		counters[i] = one.counters(b.now, killsCounted)
		one.running, one.countsKills, one.livingCPU = false, false, procfs.Maybe[time.Duration]{}
	}
	return counters
}

func (a *apps) expire(nameless *app) {
	now := a.book.now
	var kept []*app
	for _, one := range a.byName {
		switch {
		case one.running || one == nameless:
		case !now.Before(one.lastChange().Add(a.retentionOf(one))) && !one.Active.Equal(now):
			a.drop(one)
		default:
			kept = append(kept, one)
		}
	}
	if len(kept) <= maxKeptApps {
		return
	}
	slices.SortFunc(kept, func(x, y *app) int { return cmp.Or(x.Active.Compare(y.Active), x.Name.compare(y.Name)) })
	for _, i := range surplus(len(kept), maxKeptApps, func(i int) AppName { return kept[i].Name }) {
		if now.Before(kept[i].HeldUntil) && kept[i].Kills > 0 {
			a.countKills(Who{}, kept[i].Kills) // Nobody has seen them yet.
		}
		a.drop(kept[i])
		a.book.refuse()
	}
}

// lastChange is when the app was last active, or the end of the last hold.
func (one *app) lastChange() time.Time {
	last := later(one.Active, one.HeldUntil)
	for _, c := range one.Causes {
		last = later(last, c.HeldUntil)
	}
	return last
}

func (a *apps) drop(one *app) {
	delete(a.byName, one.Name)
	a.ordered = nil
	a.book.touched.note(appKey(one.Name))
}

// adoptNamespaces completes the migration from version 1, whose Kubernetes apps had no namespace. Each goes on under
// that of its running workloads, where there is just one.
func (a *apps) adoptNamespaces() {
	heirs := map[*app][]*app{}
	for name, one := range a.byName {
		if old := a.byName[AppName{App: name.App}]; old != nil && old != one && one.running && name.Orchestrator == Kubernetes && !old.running {
			heirs[old] = append(heirs[old], one)
		}
	}
	for old, found := range heirs {
		if heir := found[0]; len(found) == 1 {
			// Its series are new ones, and a rise from zero would pass for new exits and kills.
			heir.HeldUntil = minTime(heir.HeldUntil, old.HeldUntil)
			heir.add(&old.Totals)
			a.change(Who{App: heir.Name.App, Namespace: heir.Name.Namespace})
			a.drop(old)
		}
	}
}

// add takes over another's counts.
func (t *Totals) add(other *Totals) {
	t.Starts, t.Kills, t.LastKill = t.Starts+other.Starts, t.Kills+other.Kills, later(t.LastKill, other.LastKill)
	addTime(&t.CPUTime, other.CPUTime)
	for _, c := range other.Causes {
		t.addCause(c)
	}
	t.EarlierSuccess = later(t.LastSuccess(), other.LastSuccess())
	if t.LastExit == nil || other.LastExit != nil && compareEnds(other.LastExit, t.LastExit) > 0 {
		t.LastExit = other.LastExit
	}
}

func (one *app) counters(now time.Time, killsCounted bool) Counters {
	held := now.Before(one.HeldUntil)
	served := func(count uint64, known bool) procfs.Maybe[uint64] {
		if !known || held {
			count = 0
		}
		return procfs.Maybe[uint64]{Value: count, OK: known}
	}
	c := Counters{AppName: one.Name, LastOOMKill: one.LastKill}
	c.OOMKills = served(one.Kills, one.Kills > 0 || killsCounted && (one.countsKills || !one.running))
	if one.Name == (AppName{}) {
		return c
	}
	var exits uint64
	c.Causes, c.CPUTime, c.Past = slices.Clone(one.Causes), one.CPUTime, one.Past
	for i := range c.Causes {
		exits += c.Causes[i].Count
		if held || now.Before(c.Causes[i].HeldUntil) {
			c.Causes[i].Count = 0
		}
	}
	hasRuns := one.Name.Orchestrator != Kubernetes || one.Starts+exits > 0 || one.Name.Entrypoint != SandboxEntrypoint && one.Name.Entrypoint != ""
	c.Starts, c.Exits = served(one.Starts, hasRuns), served(exits, hasRuns)
	addTime(&c.CPUTime, one.livingCPU)
	if held {
		c.CPUTime.Value = 0
	}
	return c
}

func addTime(total *procfs.Maybe[time.Duration], more procfs.Maybe[time.Duration]) {
	if more.OK {
		*total = procfs.Some(total.Value + more.Value)
	}
}
