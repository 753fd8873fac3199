package lifecycle

import (
	"maps"
	"slices"

	"github.com/workloadexporter/workload_exporter/workload/internal/saved"
)

// Save writes its part of a saved workload.
func (w *Workload) Save(to *saved.Workload) {
	to.ID, to.Name, to.Cgroup = saved.Text(w.ID), w.save(), saved.Text(w.Cgroup)
	w.kills.Save(to)
}

// Restore takes over its part of a saved workload.
func (w *Workload) Restore(from *saved.Workload, since saved.Downtime) {
	w.Identity = Identity{ID: string(from.ID), App: restoreApp(from.Name), Cgroup: string(from.Cgroup)}
	w.kills.Restore(from, since)
}

// Save writes the counters, and what is on its way to them.
func (t *Tracker) Save(to *saved.State) {
	to.Counting = t.continued
	to.Apps = saved.Convert(slices.SortedFunc(maps.Values(t.apps.byName), compareApps), func(a *app) saved.App {
		return saved.App{
			Counts:    saved.Counts{Name: a.name.save(), Starts: a.starts, Exits: a.exits, Kills: a.kills},
			HeldUntil: a.heldUntil, Active: a.active, ExitCode: saved.Pointer(a.exitCode), LastKill: a.lastKill,
		}
	})
	for _, id := range slices.Sorted(maps.Keys(t.histories)) {
		h := *t.histories[id]
		counts := saved.Counts{Name: h.app.save(), Starts: h.starts.take(), Exits: h.exits.take(), Kills: h.kills}
		if counts.Starts+counts.Exits+counts.Kills > 0 {
			to.Unbooked = append(to.Unbooked, saved.Unbooked{Counts: counts, ID: saved.Text(id)})
		}
	}
	t.Kills.Save(to)
}

// Restore takes over what Save wrote.
func (t *Tracker) Restore(from *saved.State, since saved.Downtime) {
	t.continued = since.Continued
	for _, a := range from.Apps {
		name := restoreApp(a.Name)
		t.apps.byName[name] = &app{
			name: name, heldUntil: a.HeldUntil + since.Shift, active: a.Active + since.Shift,
			starts: a.Starts, exits: a.Exits, kills: a.Kills, exitCode: saved.Maybe(a.ExitCode), lastKill: a.LastKill,
		}
	}
	for _, u := range from.Unbooked {
		h := t.history(Identity{ID: string(u.ID), App: restoreApp(u.Name), Pending: true})
		h.starts.seen, h.exits.seen, h.kills = h.starts.seen+u.Starts, h.exits.seen+u.Exits, h.kills+u.Kills
	}
	t.Kills.Restore(from, since)
}

func (a App) save() saved.AppName {
	return saved.AppName{Appname: saved.Text(a.Appname), Entrypoint: saved.Text(a.Entrypoint), Orchestrator: saved.Text(a.Orchestrator)}
}

func restoreApp(name saved.AppName) App {
	return App{Appname: string(name.Appname), Entrypoint: string(name.Entrypoint), Orchestrator: string(name.Orchestrator)}
}
