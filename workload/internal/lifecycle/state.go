package lifecycle

import (
	"maps"
	"slices"

	"github.com/workloadexporter/workload_exporter/workload/internal/incident"
	"github.com/workloadexporter/workload_exporter/workload/internal/saved"
)

// Save writes its part of a saved workload.
func (w *Workload) Save(to *saved.Workload) {
	to.Who, to.Cgroup, to.Health = w.Who.Save(), saved.Text(w.Cgroup), saved.Text(w.health)
	w.kills.Save(to)
}

// Restore takes over its part of a saved workload.
func (w *Workload) Restore(from *saved.Workload, since saved.Downtime) {
	w.Identity, w.health = Identity{Who: incident.RestoreWho(from.Who), Cgroup: string(from.Cgroup)}, string(from.Health)
	w.kills.Restore(from, since)
}

// Save writes the counters, and what is on its way to them.
func (t *Tracker) Save(to *saved.State) {
	to.Counting = t.continued
	to.Apps = saved.Convert(slices.SortedFunc(maps.Values(t.apps.byName), compareApps), (*app).save)
	for _, id := range slices.Sorted(maps.Keys(t.histories)) {
		// No event will reach the next process, so causes are settled with what is known now, in a copy.
		h := *t.histories[id]
		h.endings, h.kills, h.outcomes = slices.Clone(h.endings), slices.Clone(h.kills), slices.Clone(h.outcomes)
		h.review(&t.moment, true)
		counts := saved.Counts{Starts: h.starts.take(), Exits: h.exits, Kills: h.killed, CPUTime: saved.Pointer(h.cpuTime)}
		if counts != (saved.Counts{}) || len(h.outcomes) > 0 {
			outcomes := saved.Convert(h.outcomes, incident.Incident.Save)
			to.Unbooked = append(to.Unbooked, saved.Unbooked{Who: h.Save(), Counts: counts, Named: !h.Pending, Outcomes: outcomes})
		}
	}
	t.kills.Save(to)
}

func (one *app) save() saved.App {
	return saved.App{
		Name:      one.name.Save(),
		Counts:    saved.Counts{Starts: one.starts, Exits: one.exits, Kills: one.kills, CPUTime: saved.Pointer(one.cpuTime)},
		HeldUntil: one.heldUntil, Active: one.active, ExitCode: saved.Pointer(one.exitCode), LastKill: one.lastKill,
		Causes: saved.Convert(one.causes, func(c CauseCount) saved.Cause {
			return saved.Cause{Cause: string(c.Cause), Count: c.Count, HeldUntil: c.heldUntil}
		}),
		LastExit: one.lastExit.Time, LastCause: string(one.lastExit.Cause), LastMemoryPeak: saved.Pointer(one.lastExit.MemoryPeak),
	}
}

// Restore takes over what Save wrote.
func (t *Tracker) Restore(from *saved.State, since saved.Downtime) {
	t.continued = since.Continued
	for i := range from.Apps {
		one := restoreApp(&from.Apps[i], since)
		if t.apps.byName[one.name] = one; one.name.Orchestrator == kubernetes && one.name.Namespace == "" {
			t.withoutNamespace = append(t.withoutNamespace, one)
		}
	}
	for _, u := range from.Unbooked {
		h := t.history(Identity{Who: incident.RestoreWho(u.Who), Pending: !u.Named})
		h.starts.seen, h.exits, h.killed = h.starts.seen+u.Starts, h.exits+u.Exits, h.killed+u.Kills
		addTime(&h.cpuTime, saved.Maybe(u.CPUTime))
		h.outcomes = append(h.outcomes, saved.Convert(u.Outcomes, incident.Restore)...)
	}
	t.kills.Restore(from, since)
}

func restoreApp(a *saved.App, since saved.Downtime) *app {
	one := &app{
		name: incident.RestoreApp(a.Name), heldUntil: a.HeldUntil + since.Shift, active: a.Active + since.Shift,
		starts: a.Starts, exits: a.Exits, kills: a.Kills, cpuTime: saved.Maybe(a.CPUTime), exitCode: saved.Maybe(a.ExitCode), lastKill: a.LastKill,
		lastExit: LastExit{Time: a.LastExit, Cause: Cause(a.LastCause), MemoryPeak: saved.Maybe(a.LastMemoryPeak)},
	}
	for _, c := range a.Causes {
		one.addCause(CauseCount{Cause: Cause(c.Cause), Count: c.Count, heldUntil: c.HeldUntil + since.Shift})
	}
	return one
}
