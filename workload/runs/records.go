package runs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/workload/internal/saved"
)

// A Book is stored as many small records, so that what is written grows with what has changed. The first letter of a key
// says what its record is.
const (
	metaKey        = "m"
	appPrefix      = "a"
	incidentPrefix = "i"
	runPrefix      = "r"
	timelinePrefix = "t"
)

// A key names a record, and knows how to find its present value.
type key struct {
	prefix, slot string
	app          AppName
	serial       uint64
	incident     repeatKey
	firstTime    time.Time
}

func timelineKey(slot string) key           { return key{prefix: timelinePrefix, slot: slot} }
func appKey(name AppName) key               { return key{prefix: appPrefix, app: name} }
func runKey(serial uint64, app AppName) key { return key{prefix: runPrefix, serial: serial, app: app} }

func incidentKey(one *Incident) key {
	return key{prefix: incidentPrefix, incident: one.repeatKey(), firstTime: one.FirstTime}
}

// String is short whatever the names, and keeps runs and incidents in the order in which they are added and dropped.
func (k key) String() string {
	digest := func(parts ...string) [sha256.Size]byte { return sha256.Sum256(fmt.Appendf(nil, "%q", parts)) }
	switch r := k.incident; k.prefix {
	case runPrefix:
		return fmt.Sprintf("%s%012x", k.prefix, k.serial)
	case incidentPrefix:
		return fmt.Sprintf("%s%016x%.8x", k.prefix, k.firstTime.UnixNano(),
			digest(r.slot, r.cgroup, r.app.Appname, r.app.Entrypoint, r.app.Orchestrator, r.app.Namespace, string(r.kind), string(r.cause)))
	default:
		return fmt.Sprintf("%s%.12x", k.prefix, digest(k.slot, k.app.Appname, k.app.Entrypoint, k.app.Orchestrator, k.app.Namespace))
	}
}

// keys is nil in a Book that is never saved.
type keys map[key]bool

func (s keys) note(k key) {
	if s != nil {
		s[k] = true
	}
}

func (s keys) noteIncidents(before, after []Incident) {
	if s == nil {
		return
	}
	counts := make(map[key]uint64, len(before))
	for i := range before {
		counts[incidentKey(&before[i])] = before[i].Count
	}
	for i := range after {
		k := incidentKey(&after[i])
		if counts[k] != after[i].Count {
			s.note(k)
		}
		delete(counts, k)
	}
	for k := range counts {
		s.note(k)
	}
}

// MustSave reports whether a crash would now lose a fact, or make a counter fall. Other changes wait for
// such a one, unless they are many.
func (b *Book) MustSave() bool {
	const worthAWrite = 100
	return b.urgent || len(b.touched) >= worthAWrite
}

// Save adds the records that have changed since the last call.
func (b *Book) Save(to saved.Records) {
	to.Put(metaKey, &b.meta)
	for k := range b.touched {
		to.Delete(k.String())
		switch t, one := b.timelines[k.slot], b.apps.byName[k.app]; {
		case k.prefix == timelinePrefix && t != nil && t.Slot == k.slot:
			to.Put(k.String(), t)
		case k.prefix == appPrefix && one != nil:
			to.Put(k.String(), &one.Totals)
		case k.prefix == runPrefix:
			if i := slices.IndexFunc(b.archive.byApp[k.app], func(r *archived) bool { return r.Serial == k.serial }); i >= 0 {
				to.Put(k.String(), b.archive.byApp[k.app][i])
			}
		}
	}
	for i := range b.incidents.kept {
		if one := &b.incidents.kept[i]; b.touched[incidentKey(one)] {
			to.Put(incidentKey(one).String(), one)
		}
	}
	b.touched, b.urgent = keys{}, false
}

// Restore fills an empty Book from all the records that have been saved, of which there may be none. It returns the lives
// that lasted then. Only a Book that was restored or imported can be saved.
func (b *Book) Restore(from saved.Records) (living []Life, err error) {
	b.touched = keys{}
	for _, name := range slices.Sorted(maps.Keys(from)) {
		switch {
		case name == metaKey:
			err = from.Get(name, &b.meta)
		case strings.HasPrefix(name, appPrefix):
			one := &app{}
			err = from.Get(name, &one.Totals)
			b.apps.byName[one.Name] = one
		case strings.HasPrefix(name, incidentPrefix):
			b.incidents.kept = append(b.incidents.kept, Incident{})
			err = from.Get(name, &b.incidents.kept[len(b.incidents.kept)-1])
		case strings.HasPrefix(name, runPrefix):
			one := &archived{}
			err = from.Get(name, one)
			b.archive.insert(one)
		case strings.HasPrefix(name, timelinePrefix):
			t := &timeline{}
			if err = from.Get(name, t); err == nil {
				living, err = b.restoreTimeline(t, living)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if b.meta.Heard == nil || slices.Contains(b.meta.Strays, nil) {
		return nil, errIncomplete
	}
	slices.SortFunc(b.incidents.kept, compareIncidents)
	b.viewsChanged = true
	return living, nil
}

var errIncomplete = errors.New("a record is incomplete")

func (b *Book) restoreTimeline(t *timeline, living []Life) ([]Life, error) {
	if slices.Contains(t.Reports, nil) || slices.Contains(t.Lives, nil) || slices.Contains(t.Kills, nil) {
		return nil, errIncomplete
	}
	b.timelines[t.Slot], b.waiting[t] = t, true
	t.each(func(w *Who) { b.timelines[w.ID] = t })
	for _, e := range t.Lives {
		if e.Fact.Before.IsZero() {
			b.living[e.Fact.Inode], living = t, append(living, e.Fact)
		}
	}
	return living, nil
}

// Resume says how the present stands to what was restored, and reports whether a shutdown had been seen. Unless
// continued, nobody can tell what has happened meanwhile, and counting starts anew.
func (b *Book) Resume(since saved.Downtime) (sawShutdown bool) {
	sawShutdown, b.meta.ShuttingDown = b.meta.ShuttingDown, false
	if !since.SameBoot {
		b.meta.Uptime = 0
	}
	if !since.Continued {
		b.meta.Since = time.Time{}
	}
	return sawShutdown
}

// Import fills an empty Book with what a release before runs had saved at some time.
func (b *Book) Import(at time.Time, totals []Totals, incidents []Incident, incidentsSince time.Time, living []Life) {
	b.now, b.wall, b.touched = at, at, keys{}
	b.meta.Since, b.meta.Horizon, b.meta.IncidentsSince = at, at, incidentsSince
	for i := range totals {
		from := &totals[i]
		if b.apps.byName[from.Name] == nil {
			b.apps.byName[from.Name] = &app{Totals: Totals{Name: from.Name, HeldUntil: from.HeldUntil, Active: from.Active}}
		}
		b.apps.byName[from.Name].add(from)
		b.touched.note(appKey(totals[i].Name))
	}
	b.incidents.keep(incidents...)
	b.incidents.view(nil)
	for _, l := range living {
		b.addLife(l)
	}
}
