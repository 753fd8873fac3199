package runs

import "time"

// jobRetention is how long a job's app outlives its last sign. A weekly job is then never forgotten.
const jobRetention = 8 * 24 * time.Hour

// Past is how an app's runs have gone.
type Past struct {
	// LastExit is the run that ended last, or nil.
	LastExit *Run `json:"last_exit,omitzero"`
	// EarlierSuccess leaves out LastExit, whose verdict may yet be corrected.
	EarlierSuccess time.Time `json:"earlier_success,omitzero"`
	// LastSkip is when a condition last called off a start.
	LastSkip time.Time `json:"last_skip,omitzero"`
}

// LastSuccess is when the latest completed run ended, or zero.
func (p *Past) LastSuccess() time.Time {
	return later(p.EarlierSuccess, successOf(p.LastExit))
}

func successOf(run *Run) time.Time {
	if run == nil || run.Cause != CompletedCause {
		return time.Time{}
	}
	return run.Ended
}

// take reports whether a run's verdict may have changed anything.
func (p *Past) take(run *Run) bool {
	other := run
	switch {
	case p.LastExit == nil || p.LastExit.Serial == run.Serial:
		p.LastExit = run
		return true
	case compareEnds(run, p.LastExit) > 0:
		p.LastExit, other = run, p.LastExit
	}
	before := p.EarlierSuccess
	p.EarlierSuccess = later(before, successOf(other))
	return other != run || p.EarlierSuccess.After(before)
}

// Past returns that of an app, which is zero for one that is not kept.
func (b *Book) Past(name AppName) Past {
	if one := b.apps.byName[name]; one != nil {
		return one.Past
	}
	return Past{}
}

// keepTimed must come before a step's runs, since that of an app which is not kept may be too old to bring it back.
func (a *apps) keepTimed(names []AppName) {
	timed := make(map[*app]bool, len(names))
	for _, name := range names {
		timed[a.get(name)] = true
	}
	for _, one := range a.byName {
		if one.HasTimer != timed[one] {
			one.HasTimer = timed[one]
			a.book.touched.note(appKey(one.Name))
		}
	}
}

func (a *apps) takeSkip(run *Run) {
	if one := a.byName[appNameOf(&run.Who)]; one != nil && run.EndedBy.After(one.LastSkip) {
		one.LastSkip = run.EndedBy
		a.book.touched.note(appKey(one.Name))
	}
}

func (a *apps) retentionOf(one *app) time.Duration {
	if one.HasTimer || one.LastExit != nil && one.LastExit.OwnerKind == "CronJob" {
		return max(a.retention, jobRetention)
	}
	return a.retention
}
