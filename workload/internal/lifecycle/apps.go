package lifecycle

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/clock"
)

// App is what a workload is an instance of.
type App struct {
	Appname, Entrypoint, Orchestrator string
}

// Counters are those of one App, as they are served. The zero App has the kills without a name.
type Counters struct {
	App
	Starts, Exits, OOMKills procfs.Maybe[uint64]
	LastExitCode            procfs.Maybe[int]
	LastOOMKill             time.Time
}

// maxKeptApps bounds the apps that are kept without a workload.
const maxKeptApps = 5000

// apps holds the counters that outlive workloads.
type apps struct {
	hold, retention time.Duration
	byName          map[App]*app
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
	// running says that it has a workload in this step, and blind that none of its workloads has a count of kills.
	running, blind bool
	dropped        bool
}

func (a *apps) begin(now clock.Instant, killsCounted bool) {
	a.now, a.wall, a.killsCounted = now.Uptime, now.Wall, killsCounted
}

func (a *apps) addKills(one *app, kills uint64) {
	if kills > 0 {
		one.kills, one.lastKill = one.kills+kills, a.wall
	}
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
func (a *apps) keepAlive(cached *app, name App, countsKills bool) *app {
	if cached == nil || cached.dropped {
		cached = a.get(name)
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
		case a.now >= max(one.active, one.heldUntil)+a.retention && one.active != a.now:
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
	return Counters{
		App:          one.name,
		Starts:       served(one.starts, named),
		Exits:        served(one.exits, named),
		OOMKills:     served(one.kills, one.kills > 0 || a.killsCounted && !one.blind),
		LastExitCode: procfs.Maybe[int]{Value: one.exitCode.Value, OK: one.exitCode.OK && named},
		LastOOMKill:  one.lastKill,
	}
}

func (a *apps) drop(one *app) {
	delete(a.byName, one.name)
	one.dropped, a.ordered = true, nil
}

func compareApps(x, y *app) int {
	a, b := x.name, y.name
	return cmp.Or(cmp.Compare(a.Appname, b.Appname), cmp.Compare(a.Entrypoint, b.Entrypoint), cmp.Compare(a.Orchestrator, b.Orchestrator))
}
