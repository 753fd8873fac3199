package runs

import (
	"cmp"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

const (
	// maxWait is the one bound on every wait: for a runtime's word on an end, for a name, and for a kill's victim.
	maxWait = time.Minute
	// correctableRuns is how many of a workload's latest runs keep their facts, so that a late one can correct them.
	correctableRuns = 3
	// maxFactsOfAKind bounds the signals and kills that one run keeps.
	maxFactsOfAKind = 32
)

// A timeline is the facts of one workload's latest runs.
type timeline struct {
	Slot    string           `json:"slot"`
	Reports []*entry[Report] `json:"reports,omitzero"`
	Lives   []*entry[Life]   `json:"lives,omitzero"`
	Kills   []*entry[Kill]   `json:"kills,omitzero"`
	// Floor is the time up to which its runs have been archived.
	Floor time.Time `json:"floor,omitzero"`
	// CPUTime waits for the name of its app.
	CPUTime procfs.Maybe[time.Duration] `json:"cpu_time,omitzero"`
	// Supervising is what supervises said at the last review.
	Supervising bool `json:"supervising,omitzero"`

	// runs and incidents are the views of the facts, oldest first.
	runs      []*Run
	incidents []Incident
	changedAt time.Time
	// known is nil, or has the reports by repeatOf until the next review.
	known map[Report]*entry[Report]
}

// supervises reports whether the workload is a unit that exists to run a container.
func (t *timeline) supervises() bool {
	return slices.ContainsFunc(t.Lives, func(e *entry[Life]) bool { return e.Fact.Slot != "" }) ||
		slices.ContainsFunc(t.Reports, func(e *entry[Report]) bool { return e.Fact.Slot != "" })
}

// eachMark visits the marks of the facts that make up a run, with the time at which each was noticed.
func (r *joined) eachMark(visit func(m *marks, noticed time.Time, ends bool)) {
	for _, a := range r.accounts {
		for _, e := range a.reports {
			visit(&e.marks, e.noticed, e.Fact.isOver())
		}
	}
	for _, e := range r.lives {
		visit(&e.marks, e.noticed, !e.Fact.Before.IsZero())
	}
}

// review brings a timeline's views up to date and counts what is due. With closing, all its runs go to the archive. It
// reports whether anything is still waiting.
func (b *Book) review(t *timeline, closing bool) (waiting bool) {
	supervising := t.supervises()
	if supervising && !t.Supervising {
		b.withdrawUnitsStart(t)
	}
	t.Supervising = supervising
	runs, looseLives, looseKills := t.assemble(b.meta.Heard, b.meta.Since)
	workload, before := t.names(), t.runs
	t.runs, t.incidents = nil, nil
	serials := map[uint64]bool{0: true}
	for i, r := range runs {
		merged := t.merge(r, b.meta.Heard)
		if b.claimStray(t, r, merged) {
			merged = t.merge(r, b.meta.Heard)
		}
		run, incidents, runWaits := b.settle(t, r, merged, workload, serials)
		waiting = waiting || runWaits
		if !waiting && !run.EndedBy.IsZero() && (closing || i < len(runs)-correctableRuns) {
			b.retire(t, r, runs[i+1:], run, incidents)
			continue
		}
		t.incidents = append(t.incidents, incidents...)
		if merged.report.Result != Skipped && !run.isPodsOwn() {
			t.runs = append(t.runs, run)
		}
		b.trim(t, r)
	}
	for _, e := range looseKills {
		incidents, killWaits := b.settleKill(t, e, named(e.Fact.Who, workload), nil)
		waiting = waiting || killWaits
		if !killWaits {
			b.incidents.keep(incidents...)
			e.spent = true
		}
	}
	if t.CPUTime.OK && !b.awaitsName(&workload, "", t.changedAt) {
		b.apps.spend(workload, t.CPUTime)
		t.CPUTime = procfs.Maybe[time.Duration]{}
	}
	for _, e := range looseLives {
		// Once one of the runs that it fits is archived, it would seem to fit fewer.
		e.Loose = e.Loose || !waiting || t.Floor.After(e.Fact.seen().From)
	}
	t.Lives = slices.DeleteFunc(t.Lives, func(e *entry[Life]) bool { return e.Loose && !e.Fact.Before.IsZero() })
	t.Kills = slices.DeleteFunc(t.Kills, func(e *entry[Kill]) bool { return e.spent })
	t.Reports = slices.DeleteFunc(t.Reports, func(e *entry[Report]) bool { return e.spent || !e.Fact.showsRun() && !e.Fact.At.After(t.Floor) })
	t.known = nil
	b.viewsChanged = b.viewsChanged || len(before)+len(t.runs)+len(t.incidents) > 0
	return waiting || t.CPUTime.OK
}

// withdrawUnitsStart is for a unit that was counted as started before its container came. The start is the container's.
func (b *Book) withdrawUnitsStart(t *timeline) {
	var unit Who
	withdraw := func(m *marks, who Who) {
		if who.Slot == "" && m.Start && !m.Exit {
			m.Start, unit = false, who
		}
	}
	for _, e := range t.Reports {
		withdraw(&e.marks, e.Fact.Who)
	}
	for _, e := range t.Lives {
		withdraw(&e.marks, e.Fact.Who)
	}
	b.apps.withdrawStart(unit)
}

// settle counts a run's start, kills and exit, each once and as soon as enough is known. serials are those
// that earlier runs have, since what was taken for one run can turn out to be two.
func (b *Book) settle(t *timeline, r *joined, merged *record, workload Who, serials map[uint64]bool) (run *Run, incidents []Incident, waiting bool) {
	var done marks
	var noticed, endNoticed time.Time
	r.eachMark(func(m *marks, at time.Time, ends bool) {
		done = marks{Serial: cmp.Or(done.Serial, m.Serial), Start: done.Start || m.Start, Exit: done.Exit || m.Exit, Logged: done.Logged || m.Logged}
		noticed = earlier(noticed, at)
		if ends {
			endNoticed = earlier(endNoticed, at)
		}
	})
	before := done
	if serials[done.Serial] {
		done.Serial = b.nextSerial()
	}
	serials[done.Serial] = true
	run = merged.view(workload)
	run.Serial, run.EndedBy = done.Serial, r.endedBy(merged, b.meta.Heard)
	isRun := merged.report.Result != Skipped

	wasThereFirst := len(r.accounts) == 0 && merged.life.After.IsZero()
	if !done.Start && !run.isPodsOwn() && (wasThereFirst || !b.awaits(r, merged, &run.Who, noticed, false)) {
		done.Start = true
		if isRun && r.beganAfter(merged, b.meta.Since) {
			b.apps.countStart(run.Who)
		}
	}
	switch {
	case run.EndedBy.IsZero():
		run.State = RunningState
	case run.isPodsOwn():
		run.State = StoppedState
	case done.Exit || !b.awaits(r, merged, &run.Who, cmp.Or(endNoticed, t.changedAt), true):
		run.Verdict = judge(merged)
		isNew := len(r.lives) > 0 || r.lastSign(run).After(b.meta.Since)
		if isRun {
			b.apps.takeExit(run, !done.Exit, isNew)
		} else {
			b.apps.takeSkip(run)
		}
		done.Exit = true
		if isRun && run.Cause.isFault() && (done.Logged || run.EndedBy.After(b.meta.Horizon)) {
			incidents = append(incidents, exitIncident(run))
			if !done.Logged && isNew {
				b.incidents.log(&incidents[0], b.now)
			}
			done.Logged = true
		}
	}
	// A fact that has overtaken the runtime may yet turn out to be another run's, which must not pass for counted.
	counted, lagging := done.Start != before.Start || done.Exit != before.Exit, r.isAhead(b.meta.Heard)
	r.eachMark(func(m *marks, _ time.Time, _ bool) {
		if *m != done && (counted || !lagging || m.Start == done.Start && m.Exit == done.Exit) {
			*m = done
			b.changed(t)
		}
	})
	waiting = !done.Start && !run.isPodsOwn() || run.State == "" || lagging && b.now.Sub(t.changedAt) < maxWait
	for _, e := range r.kills {
		more, killWaits := b.settleKill(t, e, run.Who, &judged{merged, run})
		incidents, waiting = append(incidents, more...), waiting || killWaits
	}
	return run, incidents, waiting
}

func (r *joined) beganAfter(merged *record, t time.Time) bool {
	return !merged.life.After.IsZero() || merged.report.Started.After(t) || slices.ContainsFunc(r.accounts, func(a *account) bool {
		return a.has(func(one *Report) bool { return one.JustStarted && one.At.After(t) })
	})
}

// isPodsOwn is for a sandbox, and for a cgroup in a pod that no container is known to have had. Neither has a start or an
// exit: the kubelet's count of restarts stands for the second.
func (w *Who) isPodsOwn() bool {
	return w.Sandbox || w.Orchestrator == Kubernetes && w.Entrypoint == ""
}

// lastSign is the end of a run, or else the last time at which it is known to have run or been tried.
func (r *joined) lastSign(run *Run) (last time.Time) {
	for _, a := range r.accounts {
		for _, e := range a.reports {
			if !e.Fact.isOver() {
				last = later(last, e.Fact.At)
			}
		}
	}
	return cmp.Or(run.Ended, later(last, run.Started), run.EndedBy)
}

// isAhead reports whether some of a run's facts are later than what its runtimes have been heard up to.
func (r *joined) isAhead(h hearing) bool {
	return slices.ContainsFunc(r.accounts, func(a *account) bool {
		return h.lags(a.source, a.tenure.To) || a.superseded && h.lags(a.source, a.lifetime.To) ||
			slices.ContainsFunc(r.lives, func(e *entry[Life]) bool { return h.lags(a.source, e.Fact.First) })
	})
}

// awaits reports whether a runtime may yet say more about a run's start, or about its end.
func (b *Book) awaits(r *joined, merged *record, who *Who, noticed time.Time, end bool) bool {
	source, h := cmp.Or(merged.life.Source, merged.report.Source), b.meta.Heard
	switch fatal := merged.fatalKill(); {
	case b.now.Sub(noticed) >= maxWait:
		return false
	case b.awaitsName(who, source, noticed) || r.isAhead(h):
		return true
	case end && fatal != nil && fatal.Whole:
		return false
	}
	heardOf := false
	for _, a := range r.accounts {
		if end && !a.over && !a.superseded && !a.tenure.To.Before(h[a.source].Listed) {
			return true // To the runtime it still runs.
		}
		heardOf = heardOf || a.source == source
	}
	// A busy runtime tells of a short run well after its cgroup is gone.
	return !heardOf && h.lags(source, b.wallAt(noticed).Add(diesWithin))
}

// awaitsName gives a name that no daemon is expected to tell until the next step.
func (b *Book) awaitsName(who *Who, source string, noticed time.Time) bool {
	return who.Unnamed && b.now.Sub(noticed) < maxWait && (noticed.Equal(b.now) || !b.meta.Heard.until(source).IsZero())
}

type judged struct {
	*record
	run *Run
}

// settleKill counts a kill, and returns its incident if it has not ended its run. in is nil if its run is not known.
func (b *Book) settleKill(t *timeline, e *entry[Kill], who Who, in *judged) (incidents []Incident, waiting bool) {
	k := &e.Fact
	var source string
	var ownLimit procfs.Maybe[uint64]
	if in != nil {
		source, ownLimit = in.life.Source, in.ownLimit()
	}
	if !e.Exit {
		if b.awaitsName(&who, source, e.noticed) {
			return nil, true
		}
		e.Exit = true
		b.apps.countKills(who, k.Count)
		b.changed(t)
	}
	switch {
	case in == nil && b.now.Sub(e.noticed) < maxWait && len(t.Reports) > 0:
		return nil, true
	case in == nil:
	case in.run.State == "" || in.run.State == RunningState && b.wall.Sub(k.To) <= emptiedWithin:
		return nil, true
	case in.run.Cause.IsOOM() && (in.run.EndedBy.Sub(k.To) <= diesWithin || k.To.Equal(in.kills[len(in.kills)-1].To)):
		return nil, false // The exit's incident stands for it.
	}
	incident := killIncident(k, who, ownLimit)
	if !e.Logged {
		e.Logged = true
		b.incidents.log(&incident, b.now)
		b.changed(t)
	}
	return []Incident{incident}, false
}

// retire moves a run to the archive, and drops its facts.
func (b *Book) retire(t *timeline, r *joined, next []*joined, run *Run, incidents []Incident) {
	// Whatever is reported later of the time before the next run is about this one, once the runtime has been heard that far.
	floor := run.EndedBy
	if len(next) > 0 {
		floor = next[0].lifetime.From.Add(-time.Nanosecond)
	}
	for _, a := range r.accounts {
		floor = later(earlier(floor, b.meta.Heard.until(a.source)), a.tenure.To)
	}
	t.Floor = later(t.Floor, floor)
	skipped := false
	for _, a := range r.accounts {
		for _, e := range a.reports {
			e.spent, skipped = true, skipped || e.Fact.Result == Skipped
		}
	}
	for _, e := range r.kills {
		e.spent = true
	}
	for _, e := range r.lives {
		e.Loose = true // It may last through the next runs.
	}
	if !skipped && !run.isPodsOwn() {
		b.archive.add(&archived{Run: *run, Floor: t.Floor})
	}
	b.incidents.keep(incidents...)
	b.touched.note(timelineKey(t.Slot))
}

// trim drops the oldest signals and survived kills of a run that has lasted through many.
func (b *Book) trim(t *timeline, r *joined) {
	for _, a := range r.accounts {
		for _, e := range a.reports[:max(0, len(a.reports)-maxFactsOfAKind)] {
			e.spent = !e.Fact.showsRun() && e.Fact.Stop == StopUnstated
		}
	}
	for _, e := range r.kills[:max(0, len(r.kills)-maxFactsOfAKind)] {
		if i := slices.IndexFunc(t.incidents, func(one Incident) bool { return one.Kind == OOMKillIncident && one.Time.Equal(e.Fact.To) }); i >= 0 {
			b.incidents.keep(t.incidents[i])
			t.incidents = slices.Delete(t.incidents, i, i+1)
			e.spent = true
		}
	}
}
