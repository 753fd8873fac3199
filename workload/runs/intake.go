package runs

import (
	"cmp"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

func (b *Book) addHeard(one Heard) {
	b.believe([]*time.Time{&one.Since}, cmp.Or(b.meta.Heard.until(one.Source), b.wall))
	b.believe([]*time.Time{&one.Until}, b.wall)
	b.believe([]*time.Time{&one.Listed}, time.Time{})
	if one.Until.IsZero() || one.Until.Before(one.Since) {
		return
	}
	gap, news := b.meta.Heard.add(one)
	if gap {
		b.gaps++
	}
	if news {
		for _, t := range b.allTimelines() {
			b.waiting[t] = true
		}
	}
	if one.ShuttingDown && !b.meta.ShuttingDown {
		b.meta.ShuttingDown, b.urgent = true, true
	}
}

func (b *Book) addReport(r Report) {
	r.Over = r.isOver()
	b.believe(r.times(), time.Time{})
	if r.At.IsZero() && r.Started.IsZero() && r.Ended.IsZero() {
		r.At = b.wall
	}
	t := b.timeline(&r.Who, false)
	if t == nil {
		return
	}
	if when := cmp.Or(r.Ended, r.At); !when.After(t.Floor) && !when.IsZero() || r.Over && r.Ended.IsZero() && !r.Started.IsZero() && !r.Started.After(t.Floor) {
		return // It is about a run that has been archived.
	}
	b.waiting[t] = true
	if e := t.repeated(r); e != nil {
		e.Fact.At = later(e.Fact.At, r.At)
		return
	}
	e := &entry[Report]{Fact: r, noticed: b.now}
	t.Reports = append(t.Reports, e)
	if t.known != nil {
		t.known[repeatOf(r)] = e
	}
	b.changed(t)
}

// repeated returns the entry that a report repeats, or nil. Only a workload in a tight loop is worth an index.
func (t *timeline) repeated(r Report) *entry[Report] {
	if t.known == nil && len(t.Reports) > maxFactsOfAKind {
		t.known = map[Report]*entry[Report]{}
		for _, e := range t.Reports {
			t.known[repeatOf(e.Fact)] = e
		}
	}
	r = repeatOf(r)
	if t.known != nil {
		return t.known[r]
	}
	if i := slices.IndexFunc(t.Reports, func(e *entry[Report]) bool { return repeatOf(e.Fact) == r }); i >= 0 {
		return t.Reports[i]
	}
	return nil
}

// repeatOf is the same for a record whenever it was asked for.
func repeatOf(r Report) Report {
	if r.Run != "" {
		r.At = time.Time{}
	}
	return r
}

// addLife replaces what was stated of the same life before, unless that had its end.
func (b *Book) addLife(l Life) {
	b.believe([]*time.Time{&l.Last, &l.Began, &l.Ended}, time.Time{})
	b.believe(l.times(), b.wall)
	t := b.timeline(&l.Who, l.Before.IsZero())
	if t == nil {
		return
	}
	same := func(e *entry[Life]) bool {
		return e.Fact.Inode == l.Inode && e.Fact.Found == l.Found && e.Fact.Cgroup == l.Cgroup
	}
	if was := b.living[l.Inode]; was != nil && was != t { // It has a new id.
		if i := slices.IndexFunc(was.Lives, same); i >= 0 {
			t.Lives = append(t.Lives, was.Lives[i])
			was.Lives = slices.Delete(was.Lives, i, i+1)
			b.changed(was)
		}
	}
	i := slices.IndexFunc(t.Lives, same)
	if i < 0 {
		i, t.Lives = len(t.Lives), append(t.Lives, &entry[Life]{noticed: b.now})
	}
	e := t.Lives[i]
	// What was stated first of its beginning has followed the date, should that have been set back.
	l.After, l.First, l.Began = cmp.Or(e.Fact.After, l.After), cmp.Or(e.Fact.First, l.First), cmp.Or(e.Fact.Began, l.Began)
	switch {
	case e.Fact == l || !e.Fact.Before.IsZero() && l.Before.IsZero():
		return
	case l.Before.IsZero():
		b.living[l.Inode] = t
	case e.Fact.Before.IsZero():
		e.noticed = b.now
		delete(b.living, l.Inode)
	}
	e.Fact = l
	b.changed(t)
}

func (b *Book) addKill(k Kill) {
	b.believe(k.times(), b.wall)
	var t *timeline
	if k.ID != "" {
		t = b.timeline(&k.Who, false)
	}
	if t == nil {
		k.ID, b.urgent = "", true
		b.meta.Strays = append(b.meta.Strays, &stray{Kill: k, noticed: b.now})
		return
	}
	t.Kills = append(t.Kills, &entry[Kill]{Fact: k, noticed: b.now})
	b.changed(t)
}

func (b *Book) addSpent(s Spent) {
	if !s.Unnamed {
		b.apps.spend(s.Who, procfs.Some(s.CPUTime))
	} else if t := b.timeline(&s.Who, false); t != nil {
		addTime(&t.CPUTime, procfs.Some(s.CPUTime))
		b.changed(t)
	}
}

// timeline returns a workload's, or nil if there are too many. There is always room for one that lives.
func (b *Book) timeline(who *Who, lives bool) *timeline {
	slot := who.slot()
	t := b.timelines[slot]
	if t == nil {
		if ended := len(b.timelines) - len(b.living) - len(b.listed); !lives && (ended >= maxEnded || appNameOf(who).isUsers() && ended >= maxEnded/2) {
			b.refuse()
			return nil
		}
		t = &timeline{Slot: slot, changedAt: b.now}
		if last := b.archive.latest[slot]; last != nil && !last.Floor.After(b.wall) {
			t.Floor = last.Floor
		}
		b.timelines[slot] = t
	}
	// Facts that came before the container's slot was known move there.
	if own := b.timelines[who.ID]; own != nil && own != t && own.Slot == who.ID {
		t.Reports, t.Lives, t.Kills = append(t.Reports, own.Reports...), append(t.Lives, own.Lives...), append(t.Kills, own.Kills...)
		for _, e := range own.Lives {
			if e.Fact.Before.IsZero() {
				b.living[e.Fact.Inode] = t
			}
		}
		addTime(&t.CPUTime, own.CPUTime)
		t.known = nil
		b.drop(own)
		b.changed(t)
		t.each(func(w *Who) {
			if w.ID == who.ID {
				w.Slot = t.Slot
			}
		})
	}
	b.timelines[who.ID] = t
	if who.ID != t.Slot {
		who.Slot = t.Slot
	}
	return t
}

func (t *timeline) each(visit func(*Who)) {
	for _, e := range t.Reports {
		visit(&e.Fact.Who)
	}
	for _, e := range t.Lives {
		visit(&e.Fact.Who)
	}
	for _, e := range t.Kills {
		visit(&e.Fact.Who)
	}
}
