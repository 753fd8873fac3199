package runs

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// marks say what has been done about the run that a fact belongs to. They are on the facts, since runs are put together
// anew whenever one comes.
type marks struct {
	Serial uint64 `json:"serial,omitzero"`
	// Start and Exit say that these have been counted, and Logged that the incident has been.
	Start  bool `json:"start,omitzero"`
	Exit   bool `json:"exit,omitzero"`
	Logged bool `json:"logged,omitzero"`
}

// An entry is a fact in a timeline.
type entry[F any] struct {
	Fact F `json:"fact"`
	marks
	// Loose is for a life that has been found to belong to no single run.
	Loose bool `json:"loose,omitzero"`
	// noticed is when this process learnt it. It bounds waits, and has no part in any verdict.
	noticed time.Time
	// spent says that it is about to be dropped.
	spent bool
}

// An account is one source's reports of one run.
type account struct {
	source, key string
	reports     []*entry[Report]
	// tenure is when it is known to have been the workload's latest run.
	tenure span
	// lifetime ends when the next run begins, or never, if no end was reported. notBefore is the end of the run before.
	lifetime         span
	notBefore        time.Time
	over, superseded bool
	// announced says that it has a start event, as opposed to a record.
	announced bool
}

func (a *account) add(e *entry[Report]) {
	r := &e.Fact
	a.reports, a.key = append(a.reports, e), cmp.Or(a.key, r.Run)
	a.tenure = span{earlier(a.tenure.From, cmp.Or(r.Started, r.At, r.Ended)), later(later(a.tenure.To, r.At), later(r.Started, r.Ended))}
	a.over, a.announced = a.over || r.isOver(), a.announced || r.Run == "" && !r.Started.IsZero()
}

func (a *account) has(test func(*Report) bool) bool {
	return slices.ContainsFunc(a.reports, func(e *entry[Report]) bool { return test(&e.Fact) })
}

// A joined is the facts of one run.
type joined struct {
	accounts []*account
	lives    []*entry[Life]
	kills    []*entry[Kill]
	// lifetime is that of the first account, or else of the life.
	lifetime span
}

// assemble joins a workload's facts into runs, oldest first. It also returns the lives and kills that fit no single run.
// since is when counting began.
func (t *timeline) assemble(h hearing, since time.Time) (runs []*joined, looseLives []*entry[Life], looseKills []*entry[Kill]) {
	for _, reports := range t.bySource() {
		known := runs
		for _, a := range t.accounts(reports, h) {
			switch fits := t.fitAccount(known, a); len(fits) {
			case 0:
				runs = append(runs, &joined{accounts: []*account{a}, lifetime: a.lifetime})
			case 1:
				fits[0].accounts = append(fits[0].accounts, a)
			}
		}
	}
	runs, looseLives = t.joinLives(runs, h, since)
	slices.SortStableFunc(runs, func(a, b *joined) int { return a.lifetime.From.Compare(b.lifetime.From) })
	for _, k := range t.Kills {
		if fits := fitKill(runs, &k.Fact); len(fits) == 1 {
			fits[0].kills = append(fits[0].kills, k)
		} else {
			looseKills = append(looseKills, k)
		}
	}
	return runs, looseLives, looseKills
}

// bySource groups the reports. A unit's come first, since its run spans that of its container.
func (t *timeline) bySource() [][]*entry[Report] {
	groups := map[string][]*entry[Report]{}
	for _, e := range t.Reports {
		groups[e.Fact.Source] = append(groups[e.Fact.Source], e)
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b []*entry[Report]) int {
		return cmp.Or(cmp.Compare(a[0].Fact.Slot, b[0].Fact.Slot), cmp.Compare(a[0].Fact.Source, b[0].Fact.Source))
	})
}

// accounts splits one source's reports into runs, oldest first.
func (t *timeline) accounts(reports []*entry[Report], h hearing) (accounts []*account) {
	var parts []*account
	byKey := map[string]*account{}
	for _, e := range reports {
		a := byKey[e.Fact.Run]
		if a == nil || e.Fact.Run == "" {
			a = &account{source: e.Fact.Source}
			parts, byKey[e.Fact.Run] = append(parts, a), a
		}
		a.add(e)
	}
	slices.SortStableFunc(parts, func(a, b *account) int {
		return cmp.Or(a.tenure.From.Compare(b.tenure.From), cmp.Compare(b.key, a.key))
	})
	for _, a := range parts {
		if len(accounts) == 0 || !t.continues(accounts[len(accounts)-1], a, h) {
			accounts = append(accounts, a)
			continue
		}
		for _, e := range a.reports {
			accounts[len(accounts)-1].add(e)
		}
	}
	// A signal or a kill alone is no run. After a gap, it may trail the end of the one before.
	accounts = slices.DeleteFunc(accounts, func(a *account) bool { return !a.has((*Report).showsRun) })
	for i, a := range accounts {
		var ended, overBy time.Time
		for _, e := range a.reports {
			if e.Fact.isOver() {
				ended, overBy = later(ended, e.Fact.Ended), earlier(overBy, e.Fact.At)
			}
		}
		a.lifetime, a.superseded = span{earlier(a.tenure.From, ended), cmp.Or(ended, overBy, forever)}, i+1 < len(accounts)
		if a.superseded && !a.over {
			a.lifetime.To = accounts[i+1].tenure.From
		}
		if i > 0 {
			a.notBefore = minTime(accounts[i-1].lifetime.To, accounts[i-1].tenure.To)
		}
	}
	return accounts
}

// continues reports whether next is about the same run as last, since a workload has one run at a time.
func (t *timeline) continues(last, next *account, h hearing) bool {
	between := span{last.tenure.To, next.tenure.From}
	starts := next.has(func(r *Report) bool { return !r.Started.IsZero() || r.Result == NotStarted })
	switch {
	case last.key != "" && next.key != "":
		return false
	case !between.To.After(between.From):
		return true
	case last.announced && next.announced:
		return false
	case h.covers(next.source, between):
		return !starts || !last.over // Or its end or its start would have been heard.
	default:
		return !starts && !last.over && !t.restartedWithin(span{last.tenure.From, next.tenure.From})
	}
}

// restartedWithin reports whether two lives were seen in a span.
func (t *timeline) restartedWithin(s span) bool {
	seen := 0
	for _, e := range t.Lives {
		if !e.Fact.First.IsZero() && e.Fact.seen().overlaps(s) {
			seen++
		}
	}
	return seen > 1
}

func (t *timeline) fitAccount(runs []*joined, a *account) []*joined {
	if fits := those(runs, func(r *joined) bool { return r.hasKey(a.key) }); len(fits) > 0 {
		return fits
	}
	return those(runs, func(r *joined) bool {
		return r.lifetime.overlaps(a.lifetime) && !t.isAnother(r, &a.reports[0].Fact.Who) &&
			!slices.ContainsFunc(r.accounts, func(other *account) bool { return other.source == a.source })
	})
}

// joinLives gives each life to the run that it overlaps, or makes a run of it.
func (t *timeline) joinLives(reported []*joined, h hearing, since time.Time) (runs []*joined, loose []*entry[Life]) {
	var rest []*entry[Life]
	place := func(e *entry[Life], fits []*joined) bool {
		if len(fits) == 1 {
			fits[0].lives = append(fits[0].lives, e)
		} else if len(fits) > 1 {
			loose = append(loose, e)
		}
		return len(fits) > 0
	}
	supervised := t.supervises()
	for _, e := range t.Lives {
		l := &e.Fact
		if e.Loose || supervised && l.Slot == "" {
			loose = append(loose, e)
			continue
		}
		fits := those(reported, func(r *joined) bool { return r.hasKey(l.Run) })
		if len(fits) == 0 && !l.First.IsZero() {
			fits = those(reported, func(r *joined) bool { return r.lifetime.overlaps(l.seen()) && t.mayHold(r, l) })
		}
		if !place(e, fits) {
			rest = append(rest, e)
		}
	}
	// A cgroup has a process before its runtime says that the run has started, and a short one is over by then.
	runs = slices.Clip(reported)
	for _, e := range slices.Backward(rest) {
		l := &e.Fact
		fits := those(reported, func(r *joined) bool { return len(r.lives) == 0 && !t.isAnother(r, &l.Who) && r.mayHaveHad(l, h) })
		switch {
		case place(e, fits):
		case slices.ContainsFunc(reported, func(r *joined) bool { return !t.isAnother(r, &l.Who) && r.accountsFor(l, h) }),
			h.covers(l.Source, span{l.seen().From, l.seen().From}) && slices.ContainsFunc(reported, func(r *joined) bool { return r.isMisdated(e, since) }):
			loose = append(loose, e)
		default:
			runs = append(runs, &joined{lives: []*entry[Life]{e}, lifetime: l.seen()})
		}
	}
	return runs, loose
}

// seen is when the life surely lasted, or else when it may have.
func (l *Life) seen() span {
	switch {
	case l.First.IsZero():
		return span{l.After, cmp.Or(l.Before, forever)}
	case l.Before.IsZero():
		return span{l.First, forever}
	default:
		return span{l.First, later(l.First, l.Last)}
	}
}

// mayHold is false for a run that has had another cgroup at the same path.
func (t *timeline) mayHold(r *joined, l *Life) bool {
	return !t.isAnother(r, &l.Who) &&
		!slices.ContainsFunc(r.lives, func(e *entry[Life]) bool {
			return e.Fact.Cgroup == l.Cgroup && e.Fact.Inode != l.Inode || e.Fact.Reboot != ""
		})
}

// isAnother reports whether a run is that of another container of the slot.
func (t *timeline) isAnother(r *joined, who *Who) bool {
	return who.ID != t.Slot && slices.ContainsFunc(r.accounts, func(a *account) bool {
		id := a.reports[0].Fact.ID
		return id != t.Slot && id != who.ID
	})
}

func (r *joined) mayHaveHad(l *Life, h hearing) bool {
	a, seen := r.accounts[0], l.seen()
	if l.Before.IsZero() && a.over && l.First.After(a.lifetime.To) {
		return false
	}
	startKnown := a.has(func(r *Report) bool { return !r.Started.IsZero() })
	return seen.overlaps(a.lifetime) ||
		seen.overlaps(span{a.notBefore, a.lifetime.To}) && (!startKnown || h.covers(a.source, span{seen.From, a.lifetime.From}))
}

// accountsFor reports whether a life's runtime was heard from its beginning to the end of this run. The runtime has then
// told of every run that the life can have been, so it is no further one, however badly it was timed.
func (r *joined) accountsFor(l *Life, h hearing) bool {
	from := l.seen().From
	return slices.ContainsFunc(r.accounts, func(a *account) bool {
		return a.source == l.Source && a.over && a.lifetime.To.After(from) && h.covers(a.source, span{from, later(a.lifetime.To, l.Before)})
	})
}

// isMisdated is for a runtime whose clock is wrong. A run without a cgroup and a cgroup without a run that come to
// light together are not joined, since that would be a guess. But they are not two runs either.
func (r *joined) isMisdated(life *entry[Life], since time.Time) bool {
	a := r.accounts[0]
	return len(r.lives) == 0 && a.lifetime.To.After(since) && a.over != life.Fact.Before.IsZero() &&
		slices.ContainsFunc(a.reports, func(e *entry[Report]) bool { return e.noticed.Sub(life.noticed).Abs() <= maxWait })
}

func (r *joined) hasKey(key string) bool {
	return key != "" && slices.ContainsFunc(r.accounts, func(a *account) bool { return a.key == key })
}

// fitKill goes by the cgroup that counted the kill, and by time where that has had several runs.
func fitKill(runs []*joined, k *Kill) []*joined {
	when := span{k.From, k.To}
	fits := those(runs, func(r *joined) bool {
		return slices.ContainsFunc(r.lives, func(e *entry[Life]) bool {
			return e.Fact.Inode == k.Inode && when.overlaps(span{e.Fact.After, cmp.Or(e.Fact.Before, forever)})
		})
	})
	if len(fits) == 0 {
		fits = those(runs, func(r *joined) bool { return r.lifetime.overlaps(when) && (k.Inode == 0 || len(r.lives) == 0) })
	}
	if len(fits) > 1 {
		fits = those(fits, (*joined).reportsKill)
	}
	return fits
}

// reportsKill says that a runtime has seen an OOM kill in the run.
func (r *joined) reportsKill() bool {
	return slices.ContainsFunc(r.accounts, func(a *account) bool {
		return a.has(func(r *Report) bool { return r.Result == OutOfMemory || r.OOMKilled || !r.OOMAt.IsZero() })
	})
}

func those(runs []*joined, test func(*joined) bool) (found []*joined) {
	for _, r := range runs {
		if test(r) {
			found = append(found, r)
		}
	}
	return found
}
