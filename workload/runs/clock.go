package runs

import (
	"cmp"
	"time"
)

// clockSlack is how far the time of a fact may lie ahead of the step, and the clock fall back unnoticed.
const clockSlack = 2 * time.Second

func (b *Book) setClock(step *Step) {
	first := b.now.IsZero()
	b.wall = step.Time.Round(0).UTC()
	var elapsed time.Duration
	if b.meta.Uptime > 0 {
		elapsed = step.Uptime - b.meta.Uptime
	}
	if first {
		b.now = b.wall
	} else {
		b.now = b.now.Add(elapsed)
	}
	// After the date is set back, new facts would lie before old ones.
	if back := b.wall.Sub(b.meta.Time.Add(elapsed)); back < -clockSlack {
		b.shift(back)
	}
	b.meta.Time, b.meta.Uptime = b.wall, step.Uptime
	if first {
		b.meta.Since, b.meta.IncidentsSince = earlier(b.meta.Since, b.wall), cmp.Or(b.meta.IncidentsSince, b.wall)
		b.eachEntry(func(_ []*time.Time, noticed *time.Time) { *noticed = b.now })
		b.apps.begin()
		b.urgent = true
	}
}

func (b *Book) shift(by time.Duration) {
	move := func(times []*time.Time, _ *time.Time) {
		for _, at := range times {
			if !at.IsZero() {
				*at = at.Add(by)
			}
		}
	}
	b.eachEntry(move)
	move([]*time.Time{&b.meta.Since, &b.meta.Horizon}, nil)
	clear(b.meta.Heard)
	for _, t := range b.allTimelines() {
		b.changed(t)
	}
}

func (b *Book) eachEntry(visit func(times []*time.Time, noticed *time.Time)) {
	for _, t := range b.allTimelines() {
		visit([]*time.Time{&t.Floor}, &t.changedAt)
		for _, e := range t.Reports {
			visit(e.Fact.times(), &e.noticed)
		}
		for _, e := range t.Lives {
			visit(e.Fact.times(), &e.noticed)
		}
		for _, e := range t.Kills {
			visit(e.Fact.times(), &e.noticed)
		}
	}
	for _, s := range b.meta.Strays {
		visit(s.Kill.times(), &s.noticed)
	}
}

// wallAt is the date of an earlier step.
func (b *Book) wallAt(then time.Time) time.Time {
	return b.wall.Add(then.Sub(b.now))
}

// believe makes times comparable with stored ones, and replaces those that lie in the future.
func (b *Book) believe(times []*time.Time, future time.Time) {
	for _, at := range times {
		*at = at.Round(0).UTC()
		if at.Sub(b.wall) > clockSlack {
			*at = future
		}
	}
}
