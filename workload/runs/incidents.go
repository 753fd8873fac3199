package runs

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"golang.org/x/time/rate"

	"github.com/workloadexporter/workload_exporter/procfs"
)

const (
	foldWithin   = 10 * time.Minute
	maxIncidents = 1000
	// After a burst, one line is logged every logEvery.
	logBurst, logEvery = 30, 2 * time.Second
)

var unlimited = procfs.Some(procfs.Unlimited)

// IncidentKind is what sort of trouble an Incident is.
type IncidentKind string

// The kinds of incident.
const (
	// ExitIncident is an exit whose cause is a fault.
	ExitIncident IncidentKind = "exit"
	// OOMKillIncident is an OOM kill that has not ended a workload, as far as is known.
	OOMKillIncident IncidentKind = "oom_kill"
	// UnhealthyIncident is a health check that turned unhealthy.
	UnhealthyIncident IncidentKind = "unhealthy"
	// NodeDownIncident is a boot that ended without a shutdown.
	NodeDownIncident IncidentKind = "node_down"
)

// An Incident is something that went wrong. Repeats of one workload, kind and cause within ten minutes are one Incident,
// whose other fields are the latest's. An empty string is unknown.
type Incident struct {
	// Who has no ID for the node, and for a kill in no known workload. Cgroup is then the one that counted the kill.
	Who
	Cgroup string `json:"cgroup,omitzero"`
	// Time is one by which it had happened, where the moment is not known.
	Time      time.Time    `json:"time"`
	FirstTime time.Time    `json:"first_time"`
	Count     uint64       `json:"count"`
	Kind      IncidentKind `json:"kind"`
	Cause     Cause        `json:"cause,omitzero"`

	ExitCode   procfs.Maybe[int]           `json:"exit_code,omitzero"`
	Signal     procfs.Maybe[int]           `json:"signal,omitzero"`
	Ran        procfs.Maybe[time.Duration] `json:"ran,omitzero"`
	CPUTime    procfs.Maybe[time.Duration] `json:"cpu_time,omitzero"`
	MemoryPeak procfs.Maybe[uint64]        `json:"memory_peak,omitzero"`
	// MemoryLimit is the limit that an OOM kill was at, and MemoryLimitCgroup the cgroup that has it.
	MemoryLimit       procfs.Maybe[uint64] `json:"memory_limit,omitzero"`
	MemoryLimitCgroup string               `json:"memory_limit_cgroup,omitzero"`
}

func exitIncident(r *Run) Incident {
	one := Incident{
		Who: r.Who, Time: r.EndedBy, FirstTime: r.EndedBy, Count: 1, Kind: ExitIncident, Cause: r.Cause,
		ExitCode: r.ExitCode, Signal: r.Signal, Ran: r.Duration(), CPUTime: r.CPUTime, MemoryPeak: r.MemoryPeak,
	}
	if r.Cause.IsOOM() {
		one.MemoryLimit, one.MemoryLimitCgroup = r.MemoryLimit, r.MemoryLimitCgroup
	}
	return one
}

func killIncident(k *Kill, who Who, ownLimit procfs.Maybe[uint64]) Incident {
	victim := k.Cgroup
	if k.Departed {
		victim = ""
	}
	cause, hit := shortage(k, victim, ownLimit)
	return Incident{Who: who, Time: k.To, FirstTime: k.To, Count: 1, Kind: OOMKillIncident, Cause: cause, MemoryLimit: hit.Limit, MemoryLimitCgroup: hit.Cgroup}
}

// incidents has those of archived runs, and those that belong to no run. The others are their timelines'.
type incidents struct {
	book *Book
	// kept is oldest first. added have yet to be folded into it.
	kept, added []Incident
	// droppedUpTo is the time of the latest that the view has had no room for.
	droppedUpTo time.Time

	logger log.Logger
	lines  *rate.Limiter
	// unlogged counts the incidents that the next line must own up to.
	unlogged uint64
}

func newIncidents(b *Book, logger log.Logger) incidents {
	return incidents{book: b, logger: logger, lines: rate.NewLimiter(rate.Every(logEvery), logBurst)}
}

// AddIncident takes one that belongs to no run's end.
func (b *Book) AddIncident(kind IncidentKind, who Who, at time.Time) {
	one := Incident{Who: who, Time: at.Round(0).UTC(), FirstTime: at.Round(0).UTC(), Count: 1, Kind: kind}
	b.incidents.keep(one)
	b.incidents.log(&one, cmp.Or(b.now, at))
	b.urgent = true
}

func (l *incidents) keep(more ...Incident) {
	l.added = append(l.added, more...)
	l.book.viewsChanged = l.book.viewsChanged || len(more) > 0
}

func (l *incidents) expire() {
	l.book.viewsChanged = l.book.viewsChanged || slices.ContainsFunc(l.book.views.Incidents, l.isOld)
}

func (l *incidents) isOld(one Incident) bool {
	return l.book.wall.Sub(one.Time) > maxAge
}

// view returns all incidents, newest first.
func (l *incidents) view(open []Incident) []Incident {
	if len(l.added) > 0 || len(l.kept) > 0 && l.isOld(l.kept[0]) {
		before, meta := l.kept, &l.book.meta
		var dropped time.Time
		l.kept, dropped = l.condense(slices.Concat(l.kept, l.added))
		l.added, meta.IncidentsSince = nil, later(meta.IncidentsSince, dropped)
		l.book.touched.noteIncidents(before, l.kept)
	}
	var all []Incident
	all, l.droppedUpTo = l.condense(slices.Concat(l.kept, open))
	slices.Reverse(all)
	return all
}

// repeatKey is the same for the repeats of one workload.
type repeatKey struct {
	slot, cgroup string
	app          AppName
	kind         IncidentKind
	cause        Cause
}

func (one *Incident) repeatKey() repeatKey {
	return repeatKey{one.slot(), one.Cgroup, appNameOf(&one.Who), one.Kind, one.Cause}
}

func compareIncidents(a, b Incident) int {
	return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Cgroup, b.Cgroup))
}

// condense folds repeats, and drops what is too old or too much. It returns the rest, oldest first, and the time of the
// latest that was too much.
func (l *incidents) condense(all []Incident) (_ []Incident, dropped time.Time) {
	slices.SortFunc(all, compareIncidents)
	latest := make(map[repeatKey]*Incident, len(all))
	for i := range all {
		one := &all[i]
		if last := latest[one.repeatKey()]; last != nil && one.FirstTime.Sub(last.Time) <= foldWithin {
			one.Count, one.FirstTime, last.Count = one.Count+last.Count, earlier(one.FirstTime, last.FirstTime), 0
		}
		latest[one.repeatKey()] = one
	}
	all = slices.DeleteFunc(all, func(one Incident) bool { return one.Count == 0 || l.isOld(one) })
	for _, i := range surplus(len(all), maxIncidents, func(i int) AppName { return appNameOf(&all[i].Who) }) {
		all[i].Count, dropped = 0, later(dropped, all[i].Time)
	}
	return slices.Clone(slices.DeleteFunc(all, func(one Incident) bool { return one.Count == 0 })), dropped
}

func (l *incidents) log(one *Incident, now time.Time) {
	if !l.lines.AllowN(now, 1) {
		l.unlogged++
		return
	}
	logger := log.With(level.Info(l.logger), "msg", "Incident", "kind", string(one.Kind))
	for _, field := range [][2]string{
		{"cause", string(one.Cause)}, {"id", one.ID}, {"appname", one.Appname}, {"entrypoint", one.Entrypoint}, {"orchestrator", one.Orchestrator},
		{"namespace", one.Namespace}, {"name", one.Name}, {"cgroup", one.Cgroup}, {"memory_limit_cgroup", one.MemoryLimitCgroup},
	} {
		if field[1] != "" {
			logger = log.With(logger, field[0], field[1])
		}
	}
	logger = withKnown(withKnown(logger, "memory_limit_bytes", one.MemoryLimit), "exit_code", one.ExitCode)
	withKnown(logger, "earlier_not_logged", procfs.Maybe[uint64]{Value: l.unlogged, OK: l.unlogged > 0}).Log()
	l.unlogged = 0
}

func withKnown[T int | uint64](logger log.Logger, key string, value procfs.Maybe[T]) log.Logger {
	if !value.OK {
		return logger
	}
	return log.With(logger, key, value.Value)
}
