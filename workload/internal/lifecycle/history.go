package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/incident"
	"github.com/workloadexporter/workload_exporter/workload/internal/oom"
)

// maxRecent bounds the endings and the kills that are kept of one workload in a tight loop.
const maxRecent = 512

// A history is what has lately happened to one workload id.
type history struct {
	// Pending is set while its names only stand in for those that are being asked for.
	Identity
	begunAt, activeAt uint64

	starts       accounts
	endings      []ending
	kills        []kill
	toldOfKillAt uint64

	unbooked
}

// unbooked is what the app has not been given yet.
type unbooked struct {
	exits, killed uint64
	exitCode      procfs.Maybe[int]
	cpuTime       procfs.Maybe[time.Duration]
	// outcomes are exits of any cause, and the other incidents.
	outcomes []incident.Incident
}

// accounts counts the same things by two roads. Each may miss some, so the higher is nearer the truth.
type accounts struct {
	seen, told, booked uint64
}

func (a *accounts) take() uint64 {
	fresh := max(a.seen, a.told) - a.booked
	a.booked += fresh
	return fresh
}

// A moment is a step, with how many steps late any news may come, and news that is awaited, and how long it is remembered.
type moment struct {
	step, grace, patience, quiet uint64
	now                          time.Time
}

// identify takes whatever names are better than those that the history has.
func (h *history) identify(who Identity) {
	h.Cgroup = cmp.Or(who.Cgroup, h.Cgroup)
	if !h.Pending && (who.Pending || namedByID(who.Who) && !namedByID(h.Who)) {
		return
	}
	if who.App == h.App {
		who.Name, who.Image, who.Namespace = cmp.Or(who.Name, h.Name), cmp.Or(who.Image, h.Image), cmp.Or(who.Namespace, h.Namespace)
	}
	h.Who, h.Pending = who.Who, who.Pending
}

// ending returns the ending nearest in time that lacks one half, or else counts a new one.
func (h *history) ending(at time.Time, lacks func(*ending) bool, m *moment) *ending {
	var found *ending
	for i := range h.endings {
		e := &h.endings[i]
		if lacks(e) && (found == nil || found.settled && !e.settled || found.settled == e.settled && distance(e.time(), at) < distance(found.time(), at)) {
			found = e
		}
	}
	if found != nil {
		return found
	}
	if len(h.endings) == maxRecent {
		h.settle(&h.endings[0], m, true)
		h.endings = h.endings[1:]
	}
	h.exits++
	h.endings = append(h.endings, ending{step: m.step, noticed: m.now})
	return &h.endings[len(h.endings)-1]
}

func (h *history) sawEnd(r remains, awaited bool, m *moment) {
	e := h.ending(r.ended, func(e *ending) bool { return !e.seen.OK }, m)
	e.seen, e.awaited = procfs.Some(r), awaited
}

func (h *history) toldEnd(exit Exit, m *moment) {
	e := h.ending(exit.Time, func(e *ending) bool { return !e.told.OK }, m)
	e.told, e.toldAt = procfs.Some(exit), m.step
	h.exitCode = cmp.Or(exit.Code, h.exitCode)
}

func (h *history) addKill(k oom.Kill, m *moment) {
	if len(h.kills) == maxRecent {
		h.kills = h.kills[1:]
	}
	h.killed, h.kills = h.killed+k.Count, append(h.kills, kill{Kill: k, step: m.step, noticed: m.now})
}

func (h *history) addOutcome(outcome incident.Incident) {
	same := func(o incident.Incident) bool { return o.Kind == outcome.Kind && o.Cause == outcome.Cause }
	if len(h.outcomes) >= maxRecent {
		if i := slices.IndexFunc(h.outcomes, same); i >= 0 {
			outcome.Count += h.outcomes[i].Count
			h.outcomes[i] = outcome
			return
		}
	}
	h.outcomes = append(h.outcomes, outcome)
}

// settle gives an ending its cause, unless more news may come and it need not hurry.
func (h *history) settle(e *ending, m *moment, hurry bool) {
	if e.settled {
		return
	}
	t := trial{ending: e, kills: h.kills, late: m.grace + 1, toldOfKill: h.toldOfKillAt != 0 && e.step <= h.toldOfKillAt+m.grace+1}
	cause, by, sure := t.verdict()
	var due uint64
	switch {
	case !e.told.OK && e.awaited:
		due = m.patience
	case !e.told.OK:
		due = m.grace
	case !sure:
		due = t.late // A kill that only a top-level cgroup has counted takes this long to get its name.
	}
	if m.step < e.step+due && !hurry {
		return
	}
	if e.settled = true; by != nil {
		by.used = true
		// The processes of one workload may be killed one after another.
		for i := range h.kills {
			k := &h.kills[i]
			k.reported = k.reported || k == by || k.precedes(e, quickestDeath, 0)
		}
	}
	h.addOutcome(e.outcome(cause, by))
}

// review settles what is due, and forgets what is old. With hurry, all is due.
func (h *history) review(m *moment, hurry bool) {
	waiting := false
	for i := range h.endings {
		h.settle(&h.endings[i], m, hurry)
		waiting = waiting || !h.endings[i].settled && h.endings[i].step < m.step
	}
	for i := range h.kills {
		k := &h.kills[i]
		if !k.reported && (hurry || m.step >= k.step+m.grace && !waiting || m.step > k.step+m.grace+m.patience+1) {
			if k.reported = true; k.Count > 0 {
				h.addOutcome(k.outcome())
			}
		}
	}
	h.endings = slices.DeleteFunc(h.endings, func(e ending) bool { return e.settled && (e.told.OK && e.seen.OK || m.step > e.step+m.quiet) })
	h.kills = slices.DeleteFunc(h.kills, func(k kill) bool { return k.reported && (k.used || m.step > k.step+m.quiet) })
}

// untold returns the latest ending that is still open and of which no runtime has told, or nil.
func (h *history) untold() *ending {
	for i := range slices.Backward(h.endings) {
		if e := &h.endings[i]; !e.settled && !e.told.OK {
			return e
		}
	}
	return nil
}

// book moves what is new to the app's counters and the incidents.
func (h *history) book(to *apps, incidents *incident.Log) {
	starts := h.starts.take()
	if starts+h.exits+h.killed == 0 && !h.exitCode.OK && !h.cpuTime.OK && len(h.outcomes) == 0 {
		return
	}
	a := to.of(h.Who)
	a.starts, a.exits, a.exitCode = a.starts+starts, a.exits+h.exits, cmp.Or(h.exitCode, a.exitCode)
	addTime(&a.cpuTime, h.cpuTime)
	to.addKills(a, h.killed)
	for _, outcome := range h.outcomes {
		if outcome.Who = h.Who; outcome.Kind == incident.Exit {
			to.addExit(a, &outcome)
		}
		if Cause(outcome.Cause).isIncident() && h.ID != "" {
			incidents.Add(outcome, to.wall)
		}
	}
	h.unbooked = unbooked{}
}

func addTime(total *procfs.Maybe[time.Duration], more procfs.Maybe[time.Duration]) {
	if more.OK {
		*total = procfs.Some(total.Value + more.Value)
	}
}
