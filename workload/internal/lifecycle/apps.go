package lifecycle

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/incident"
)

// App is what a workload is an instance of.
type App = incident.App

// Counters are those of one App, as they are served. The zero App has the kills without a name.
type Counters struct {
	App
	Starts, Exits, OOMKills procfs.Maybe[uint64]
	CPUTime                 procfs.Maybe[time.Duration]
	LastExitCode            procfs.Maybe[int]
	LastOOMKill             time.Time
	LastExit                LastExit
	// Causes are in the order of their names.
	Causes []CauseCount
}

// LastExit is the latest exit of an app whose cause is settled. It is zero for none.
type LastExit struct {
	Time       time.Time
	Cause      Cause
	MemoryPeak procfs.Maybe[uint64]
}

// CauseCount is how many exits have had one cause.
type CauseCount struct {
	Cause     Cause
	Count     uint64
	heldUntil time.Duration
}

// maxKeptApps bounds the apps that are kept without a workload.
const maxKeptApps = 5000

// apps holds the counters that outlive workloads.
type apps struct {
	hold, retention time.Duration
	byName          map[App]*app
	// standIns are the apps that are named by the id of their one workload, by that id.
	standIns map[string]*app
	// ordered is nil when it must be sorted again.
	ordered []*app
	evicted uint64

	now  time.Duration
	wall time.Time
	// killsCounted says that the node has the memory controller.
	killsCounted bool
}

type app struct {
	name                 App
	heldUntil, active    time.Duration
	starts, exits, kills uint64
	lastKill             time.Time
	exitCode             procfs.Maybe[int]
	cpuTime              procfs.Maybe[time.Duration]
	causes               []CauseCount
	lastExit             LastExit
	// standsFor is its key in standIns.
	standsFor string
	// running says that it has a workload in this step, and blind that none of its workloads has a count of kills.
	running, blind bool
	dropped        bool
}

func (a *apps) addKills(one *app, kills uint64) {
	if kills > 0 {
		one.kills, one.lastKill = one.kills+kills, a.wall
	}
}

func (a *apps) addExit(one *app, exit *incident.Incident) {
	one.addCause(CauseCount{Cause: Cause(exit.Cause), Count: exit.Count, heldUntil: a.now + a.hold})
	if !exit.Time.Before(one.lastExit.Time) {
		one.lastExit = LastExit{Time: exit.Time, Cause: Cause(exit.Cause), MemoryPeak: exit.MemoryPeak}
	}
}

func (one *app) addCause(more CauseCount) {
	i, found := slices.BinarySearchFunc(one.causes, more.Cause, func(c CauseCount, cause Cause) int { return cmp.Compare(c.Cause, cause) })
	if found {
		one.causes[i].Count += more.Count
	} else {
		one.causes = slices.Insert(one.causes, i, more)
	}
}

// of returns the app of a workload, marked as active.
func (a *apps) of(who incident.Who) *app {
	found := a.get(who.App)
	if found.standsFor == "" && namedByID(who) {
		found.standsFor, a.standIns[who.ID] = who.ID, found
	}
	return found
}

// get returns an app, marked as active.
func (a *apps) get(name App) *app {
	found := a.byName[name]
	if found == nil {
		found = &app{name: name, heldUntil: a.now + a.hold}
		a.byName[name], a.ordered = found, nil
	}
	found.active = a.now
	return found
}

// keepAlive marks the app of a running workload. cached is what it returned the last time, or nil.
func (a *apps) keepAlive(cached *app, who incident.Who, countsKills bool) *app {
	if cached == nil || cached.dropped {
		cached = a.of(who)
	}
	cached.blind = !countsKills && (cached.blind || !cached.running)
	cached.active, cached.running = a.now, true
	return cached
}

// finish drops the apps whose time is up, and returns the counters of the rest.
func (a *apps) finish() []Counters {
	nameless := a.get(App{})
	var kept []*app
	for _, one := range a.byName {
		switch {
		case one.running || one == nameless:
		case a.now >= one.lastChange()+a.retention && one.active != a.now:
			a.drop(one)
		default:
			kept = append(kept, one)
		}
	}
	if excess := len(kept) - maxKeptApps; excess > 0 {
		slices.SortFunc(kept, func(x, y *app) int { return cmp.Or(cmp.Compare(x.active, y.active), compareApps(x, y)) })
		for _, one := range kept[:excess] {
			if a.held(one) {
				nameless.kills += one.kills // Nobody has seen them yet.
			}
			a.drop(one)
			a.evicted++
		}
	}
	if a.ordered == nil {
		a.ordered = slices.SortedFunc(maps.Values(a.byName), compareApps)
	}
	counters := make([]Counters, len(a.ordered))
	for i, one := range a.ordered {
		counters[i] = a.counters(one)
		one.running = false
	}
	return counters
}

// lastChange is when the app was last active, or the end of the last hold.
func (one *app) lastChange() time.Duration {
	last := max(one.active, one.heldUntil)
	for _, c := range one.causes {
		last = max(last, c.heldUntil)
	}
	return last
}

// held says that an app is so new that its counters are served as zero. A counter that first appears at 1 has
// not increased, as far as Prometheus can tell.
func (a *apps) held(one *app) bool {
	return a.now < one.heldUntil
}

func (a *apps) counters(one *app) Counters {
	served := func(count uint64, known bool) procfs.Maybe[uint64] {
		if !known || a.held(one) {
			count = 0
		}
		return procfs.Maybe[uint64]{Value: count, OK: known}
	}
	named := one.name != App{}
	counters := Counters{
		App:          one.name,
		Starts:       served(one.starts, named),
		Exits:        served(one.exits, named),
		OOMKills:     served(one.kills, one.kills > 0 || a.killsCounted && !one.blind),
		LastExitCode: procfs.Maybe[int]{Value: one.exitCode.Value, OK: one.exitCode.OK && named},
		LastOOMKill:  one.lastKill,
	}
	if !named {
		return counters
	}
	counters.CPUTime, counters.LastExit, counters.Causes = one.cpuTime, one.lastExit, slices.Clone(one.causes)
	if a.held(one) {
		counters.CPUTime.Value = 0
	}
	for i := range counters.Causes {
		if c := &counters.Causes[i]; a.held(one) || a.now < c.heldUntil {
			c.Count = 0
		}
	}
	return counters
}

func (a *apps) drop(one *app) {
	delete(a.byName, one.name)
	if a.standIns[one.standsFor] == one {
		delete(a.standIns, one.standsFor)
	}
	one.dropped, a.ordered = true, nil
}

func compareApps(x, y *app) int {
	a, b := x.name, y.name
	return cmp.Or(cmp.Compare(a.Appname, b.Appname), cmp.Compare(a.Entrypoint, b.Entrypoint), cmp.Compare(a.Orchestrator, b.Orchestrator),
		cmp.Compare(a.Namespace, b.Namespace))
}
