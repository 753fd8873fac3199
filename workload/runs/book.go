package runs

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
)

const (
	// correctableFor is how long an ended workload that no runtime lists keeps its facts.
	correctableFor = 15 * time.Minute
	// With more than maxCorrectable of those, they keep them only until their verdicts are counted.
	maxCorrectable = 1000
	// maxEnded bounds the workloads that have facts, though they neither run nor are listed. Users' workloads can take half.
	maxEnded   = 6000
	sweepEvery = time.Minute
)

// Config is what a Book needs.
type Config struct {
	// Hold is how long a new counter is served as zero, and Retention how long an app outlives its last workload.
	Hold, Retention time.Duration
	Logger          log.Logger
}

// A Book takes the facts of each step, and keeps the runs and all that is derived from them.
type Book struct {
	// wall is the time of the step. now is the same at first, but follows no change of the date.
	wall, now time.Time
	sweptAt   time.Time

	meta meta
	// timelines are by slot, and also by the id of each container in a slot.
	timelines map[string]*timeline
	// living has the timeline of each life that lasts, by inode.
	living map[uint64]*timeline
	// waiting are reviewed at the next step. listed are the slots of what the runtimes list as not running.
	waiting map[*timeline]bool
	listed  map[string]bool

	apps      apps
	incidents incidents
	archive   archive

	// touched are the records that differ from the store, and urgent says that a crash must not lose them.
	touched      keys
	urgent       bool
	views        Views
	viewsChanged bool
	gaps, excess uint64
}

// meta is the part of a Book that is about no one workload or app.
type meta struct {
	Serial uint64 `json:"serial"`
	// Time and Uptime are those of the last step. Uptime is zero if that was in another boot.
	Time   time.Time     `json:"time,omitzero"`
	Uptime time.Duration `json:"uptime,omitzero"`
	// Since is when counting began. A run that ended before Horizon has had its incident.
	Since   time.Time `json:"since,omitzero"`
	Horizon time.Time `json:"horizon,omitzero"`
	// IncidentsSince is the time from which the list of incidents is whole.
	IncidentsSince time.Time `json:"incidents_since,omitzero"`
	Heard          hearing   `json:"heard"`
	ShuttingDown   bool      `json:"shutting_down,omitzero"`
	Strays         []*stray  `json:"strays,omitzero"`
}

// Views are what the outputs show. They are shared from step to step, and never change.
type Views struct {
	// Runs are in no order. Incidents are newest first, and all that are known since IncidentsSince.
	Runs           []*Run
	Incidents      []Incident
	IncidentsSince time.Time
	// Revision rises whenever a run or an incident has changed.
	Revision uint64
}

// NewBook returns an empty Book.
func NewBook(config Config) *Book {
	b := &Book{
		meta: meta{Heard: hearing{}}, timelines: map[string]*timeline{}, living: map[uint64]*timeline{}, waiting: map[*timeline]bool{},
	}
	b.apps = apps{book: b, hold: config.Hold, retention: config.Retention, byName: map[AppName]*app{}}
	b.incidents = newIncidents(b, config.Logger)
	b.archive = archive{book: b, byApp: map[AppName][]*archived{}, latest: map[string]*archived{}}
	return b
}

// Note adds the facts of a step, and leaves them for the next Take to act on.
func (b *Book) Note(step *Step) {
	b.setClock(step)
	if step.Timed != nil {
		b.apps.keepTimed(step.Timed)
	}
	for _, one := range step.Heard {
		b.addHeard(one)
	}
	for _, one := range step.Reports {
		b.addReport(one)
	}
	for _, one := range step.Lives {
		b.addLife(one)
	}
	for _, one := range step.Kills {
		b.addKill(one)
	}
	for _, one := range step.Spent {
		b.addSpent(one)
	}
}

// Take adds the facts of a step, and counts what is due.
func (b *Book) Take(step *Step) Views {
	// First, since it takes a step to learn whether a workload that has ended is listed.
	if crowded := len(b.timelines) > len(b.living)+len(b.listed)+maxCorrectable; b.views.Revision > 0 && (crowded || b.now.Sub(b.sweptAt) >= sweepEvery) {
		b.sweep(crowded)
	}
	b.Note(step)
	for _, t := range slices.SortedFunc(maps.Keys(b.waiting), func(x, y *timeline) int { return cmp.Compare(x.Slot, y.Slot) }) {
		if !b.review(t, false) {
			delete(b.waiting, t)
		}
	}
	b.settleStrays()
	if b.viewsChanged || b.views.Revision == 0 {
		b.makeViews()
	}
	b.views.IncidentsSince = later(later(b.meta.IncidentsSince, b.incidents.droppedUpTo), b.wall.Add(-maxAge))
	return b.views
}

func (b *Book) allTimelines() (all []*timeline) {
	for slot, t := range b.timelines {
		if slot == t.Slot {
			all = append(all, t)
		}
	}
	return all
}

func (b *Book) changed(t *timeline) {
	t.changedAt, b.waiting[t], b.urgent = b.now, true, true
	b.touched.note(timelineKey(t.Slot))
}

func (b *Book) drop(t *timeline) {
	delete(b.timelines, t.Slot)
	delete(b.waiting, t)
	b.touched.note(timelineKey(t.Slot))
	b.viewsChanged = b.viewsChanged || len(t.runs) > 0
}

func (b *Book) nextSerial() uint64 {
	b.meta.Serial++
	return b.meta.Serial
}

// sweep archives the workloads that are gone, and drops what is too old.
func (b *Book) sweep(crowded bool) {
	b.sweptAt = b.now
	ids := map[string]bool{}
	for _, t := range b.allTimelines() {
		if b.isGone(t, crowded) && !b.review(t, true) {
			b.drop(t)
			continue
		}
		if t.supervises() {
			t.each(func(w *Who) { ids[w.ID] = true })
		}
	}
	maps.DeleteFunc(b.timelines, func(id string, t *timeline) bool { return id != t.Slot && !ids[id] })
	b.archive.expire()
	b.incidents.expire()
}

func (b *Book) isGone(t *timeline, crowded bool) bool {
	idle := b.now.Sub(t.changedAt)
	if idle < correctableFor && !crowded || b.listed[t.Slot] || b.waiting[t] || slices.ContainsFunc(t.Lives, func(e *entry[Life]) bool { return e.Fact.Before.IsZero() }) ||
		slices.ContainsFunc(t.runs, func(r *Run) bool { return r.Cause == "" }) {
		return false
	}
	// A runtime that is down may have a record to correct it by.
	return crowded || idle > maxAge || !slices.ContainsFunc(t.Reports, func(e *entry[Report]) bool { return b.meta.Heard.lags(e.Fact.Source, b.wall.Add(-maxWait)) })
}

func (b *Book) makeViews() {
	var open []Incident
	runs := make([]*Run, 0, b.archive.count+len(b.timelines))
	for _, t := range b.allTimelines() {
		runs, open = append(runs, t.runs...), append(open, t.incidents...)
	}
	for _, s := range b.meta.Strays {
		if s.Counted {
			open = append(open, s.incident())
		}
	}
	b.views = Views{Runs: b.archive.appendTo(runs), Incidents: b.incidents.view(open), Revision: b.views.Revision + 1}
	b.viewsChanged = false
}

// SetListed says which workloads the runtimes list as not running. Their facts are kept for as long as they are.
func (b *Book) SetListed(ids []string) {
	b.listed = make(map[string]bool, len(ids))
	for _, id := range ids {
		if t := b.timelines[id]; t != nil {
			id = t.Slot
		}
		b.listed[id] = true
	}
}

// Latest returns a workload's latest run, or nil.
func (b *Book) Latest(id string) *Run {
	if t := b.timelines[id]; t != nil && len(t.runs) > 0 {
		return t.runs[len(t.runs)-1]
	}
	if last := b.archive.latest[id]; last != nil {
		return &last.Run
	}
	return nil
}

// Forget drops the run of a life whose end will not be seen, as when it is no longer reported. That is no exit.
func (b *Book) Forget(l *Life) {
	if t := b.living[l.Inode]; t != nil {
		delete(b.living, l.Inode)
		t.Lives = slices.DeleteFunc(t.Lives, func(e *entry[Life]) bool { return e.Fact.Inode == l.Inode && e.Fact.Before.IsZero() })
		t.Reports, t.known = slices.DeleteFunc(t.Reports, func(e *entry[Report]) bool { return !e.Exit }), nil
		b.changed(t)
	}
}

func (b *Book) refuse() {
	if b.excess == 0 {
		level.Warn(b.incidents.logger).Log("msg", "Too many workloads have ended, so some exits or apps are dropped", "limit", "kept_apps")
	}
	b.excess++
}

// Refused counts the gaps in what the runtimes were heard to say, and the apps and workloads that were too many.
func (b *Book) Refused() (gaps, excess uint64) {
	return b.gaps, b.excess
}
