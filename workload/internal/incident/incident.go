// Package incident keeps the list of what has lately gone wrong with workloads, and logs it.
package incident

import (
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
	maxAge       = 7 * 24 * time.Hour
	// After a burst, one line is logged every logEvery.
	logBurst, logEvery = 30, 2 * time.Second
)

// Kind is what sort of trouble an Incident is.
type Kind string

// The kinds.
const (
	Exit      Kind = "exit"
	OOMKill   Kind = "oom_kill"
	Unhealthy Kind = "unhealthy"
)

// App is what a workload is an instance of. Namespace is that of a Kubernetes pod, and else empty.
type App struct {
	Appname, Entrypoint, Orchestrator, Namespace string
}

// Who is a workload, with the names that its runtime has for it.
type Who struct {
	App                        App
	ID, Name, Image, Namespace string
}

// An Incident is one thing that has happened to a workload, or several of a sort. An empty string is unknown.
type Incident struct {
	Who
	Time, FirstTime time.Time
	Count           uint64
	Kind            Kind
	Cause           string

	ExitCode, Signal        procfs.Maybe[int]
	Ran, CPUTime            procfs.Maybe[time.Duration]
	MemoryPeak, MemoryLimit procfs.Maybe[uint64]
	MemoryLimitCgroup       string
}

// A Log holds the latest incidents.
type Log struct {
	logger log.Logger
	lines  *rate.Limiter
	// unlogged counts the incidents that the next line must own up to.
	unlogged uint64

	// list is oldest first, and has all since since.
	list    []Incident
	since   time.Time
	changed bool
}

// NewLog returns an empty Log.
func NewLog(logger log.Logger) *Log {
	return &Log{logger: logger, lines: rate.NewLimiter(rate.Every(logEvery), logBurst)}
}

// Add takes an incident, and folds it into a recent one of the same app, kind and cause.
func (l *Log) Add(one Incident, now time.Time) {
	l.write(&one, now)
	one.FirstTime, l.changed = one.Time, true
	for i := len(l.list) - 1; i >= 0 && one.Time.Sub(l.list[i].Time) <= foldWithin; i-- {
		if earlier := l.list[i]; earlier.App == one.App && earlier.Kind == one.Kind && earlier.Cause == one.Cause && earlier.FirstTime.Sub(one.Time) <= foldWithin {
			one = fold(earlier, one)
			l.list = slices.Delete(l.list, i, i+1)
			break
		}
	}
	at := len(l.list)
	for at > 0 && l.list[at-1].Time.After(one.Time) {
		at--
	}
	if l.list = slices.Insert(l.list, at, one); len(l.list) > maxIncidents {
		l.dropOldest()
	}
}

func fold(a, b Incident) Incident {
	if a.Time.After(b.Time) {
		a, b = b, a
	}
	if b.Count += a.Count; a.FirstTime.Before(b.FirstTime) {
		b.FirstTime = a.FirstTime
	}
	return b
}

func (l *Log) dropOldest() {
	if dropped := l.list[0].Time; dropped.After(l.since) {
		l.since = dropped
	}
	l.list, l.changed = l.list[1:], true
}

// Rename gives its real names to a workload that was known by its id.
func (l *Log) Rename(from App, to Who) {
	for i := range l.list {
		if one := &l.list[i]; one.ID == to.ID && one.App == from {
			one.Who, l.changed = to, true
		}
	}
}

// EndStep drops what is too old. It returns the rest, oldest first, and whether that differs from the last time. The
// list is valid until the next call of any method.
func (l *Log) EndStep(now time.Time) (list []Incident, changed bool) {
	if l.since.IsZero() {
		l.since = now
	}
	for len(l.list) > 0 && now.Sub(l.list[0].Time) > maxAge {
		l.dropOldest()
	}
	if now.Sub(l.since) > maxAge {
		l.since = now.Add(-maxAge)
	}
	changed, l.changed = l.changed, false
	return l.list, changed
}

// Since is the time from which the list is whole.
func (l *Log) Since() time.Time {
	return l.since
}

func (l *Log) write(one *Incident, now time.Time) {
	if !l.lines.AllowN(now, 1) {
		l.unlogged++
		return
	}
	logger := level.Info(l.logger)
	logger = log.With(logger, "msg", "Incident", "kind", string(one.Kind))
	for _, field := range [][2]string{
		{"cause", one.Cause}, {"id", one.ID}, {"appname", one.App.Appname}, {"entrypoint", one.App.Entrypoint},
		{"orchestrator", one.App.Orchestrator}, {"namespace", one.Namespace}, {"name", one.Name}, {"memory_limit_cgroup", one.MemoryLimitCgroup},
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
