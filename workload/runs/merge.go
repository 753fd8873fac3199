package runs

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// merge makes one record of a run's facts.
func (t *timeline) merge(r *joined, h hearing) *record {
	merged := &record{}
	// A container's runtime knows more than its unit, a record more than an event, and a later word more than an earlier.
	for _, a := range slices.Backward(r.accounts) {
		reports := slices.Clone(a.reports)
		slices.SortStableFunc(reports, func(x, y *entry[Report]) int {
			return cmp.Or(cmp.Compare(y.Fact.Run, x.Fact.Run), y.Fact.At.Compare(x.Fact.At))
		})
		for _, e := range reports {
			one := e.Fact
			// A unit fails when its container does, for whatever cause.
			if merged.report.isOver() && one.Slot != merged.report.Slot && (one.Result == Failed || one.Result == Succeeded) {
				one.Result = ""
			}
			merged.report.fill(&one)
		}
	}
	for _, e := range r.lives {
		l := e.Fact
		l.After, l.Began = cmp.Or(merged.life.After, l.After), cmp.Or(merged.life.Began, l.Began)
		merged.life = l
	}
	for _, e := range r.kills {
		merged.kills = append(merged.kills, e.Fact)
	}

	report, life := &merged.report, &merged.life
	switch {
	case life.Reboot == "":
	case !report.Ended.IsZero() && report.Ended.Before(life.Before):
		life.Reboot = "" // A record of an earlier end wins.
	default:
		*report = Report{Who: report.Who, Source: report.Source, Started: report.Started} // Any other is made up after the boot.
	}
	merged.unheard = slices.ContainsFunc(r.accounts, func(a *account) bool {
		return report.Ended.IsZero() || !h.covers(a.source, span{later(report.Started, report.Ended.Add(-stopsWithin)), a.lastEnd(report.Ended)})
	})
	return merged
}

// fill takes from another report what this one lacks.
func (r *Report) fill(from *Report) {
	r.Who.fill(&from.Who)
	r.Source, r.Cgroup = cmp.Or(r.Source, from.Source), cmp.Or(r.Cgroup, from.Cgroup)
	r.Started, r.Ended, r.Over = cmp.Or(r.Started, from.Started), cmp.Or(r.Ended, from.Ended), r.Over || from.Over
	r.Result, r.Reason = cmp.Or(r.Result, from.Result), cmp.Or(r.Reason, from.Reason)
	if !r.ExitCode.OK {
		r.ExitCode, r.Signal = from.ExitCode, cmp.Or(r.Signal, from.Signal)
	}
	// Once SIGKILL has been sent, no other signal matters.
	if r.Signalled.IsZero() || from.Sent == int(unix.SIGKILL) {
		r.Signalled, r.Sent = from.Signalled, from.Sent
	}
	r.Stop, r.OOMAt, r.OOMKilled = max(r.Stop, from.Stop), later(r.OOMAt, from.OOMAt), r.OOMKilled || from.OOMKilled
	r.CPUTime, r.MemoryPeak, r.MemoryLimit = cmp.Or(r.CPUTime, from.CPUTime), cmp.Or(r.MemoryPeak, from.MemoryPeak), cmp.Or(r.MemoryLimit, from.MemoryLimit)
}

// fill takes the better names: a container's before its unit's, and real ones before a stand-in.
func (w *Who) fill(from *Who) {
	switch {
	case w.ID == "" || w.Slot == "" && from.Slot != "" || w.Unnamed && !from.Unnamed && from.Slot == w.Slot:
		*w = *from
	case w.App == from.App:
		w.Name, w.Image, w.Namespace = cmp.Or(w.Name, from.Name), cmp.Or(w.Image, from.Image), cmp.Or(w.Namespace, from.Namespace)
	}
}

// names returns those of the latest fact that has real ones. All of a timeline's facts are about one workload.
func (t *timeline) names() (best Who) {
	for _, e := range slices.Backward(t.Reports) {
		best.fill(&e.Fact.Who)
	}
	for _, e := range slices.Backward(t.Lives) {
		best.fill(&e.Fact.Who)
	}
	for _, e := range slices.Backward(t.Kills) {
		best.fill(&e.Fact.Who)
	}
	return best
}

// named gives a workload's names to one of its runs that has none, or only its unit's.
func named(who, workload Who) Who {
	if who.Unnamed || who.Slot == "" && workload.Slot != "" {
		workload.ID = who.ID
		return workload
	}
	return who
}

// endedBy returns a time at which the run was over, or zero while it lasts.
func (r *joined) endedBy(merged *record, h hearing) time.Time {
	if ended := merged.ended(); !ended.IsZero() {
		return ended
	}
	if len(r.lives) > 0 && !merged.life.Before.IsZero() {
		return merged.life.Before
	}
	for _, a := range r.accounts {
		listed := h[a.source].Listed
		switch {
		case a.over || a.superseded && len(r.lives) == 0:
			return a.lifetime.To
		case len(r.lives) == 0 && a.tenure.To.Before(listed) && !h.lags(a.source, listed):
			return listed
		}
	}
	return time.Time{}
}

// view returns the run without its verdict.
func (r *record) view(workload Who) *Run {
	who := r.report.Who
	if r.life.ID != "" {
		who.fill(&r.life.Who)
	}
	return &Run{
		Who: named(who, workload), Started: cmp.Or(r.report.Started, r.life.Began), Ended: r.ended(),
		CPUTime: cmp.Or(r.report.CPUTime, r.life.CPUTime), MemoryPeak: cmp.Or(r.report.MemoryPeak, r.life.MemoryPeak),
	}
}

// lastEnd is the latest time that the account gives for the end. An event can be later than the record.
func (a *account) lastEnd(ended time.Time) time.Time {
	for _, e := range a.reports {
		ended = later(ended, e.Fact.Ended)
	}
	return ended
}
