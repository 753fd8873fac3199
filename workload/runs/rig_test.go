package runs

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/saved"
)

const (
	testStep = 15 * time.Second
	runtime  = "Docker"
)

// epoch is the time of a rig's first step.
var epoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func at(seconds float64) time.Time {
	return epoch.Add(time.Duration(seconds * float64(time.Second)))
}

// failer is what testing.T, testing.B and rapid.T can all do.
type failer interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// A rig is a Book with a clock and a store, whose runtime is heard at every step unless the test says otherwise.
type rig struct {
	t      failer
	book   *Book
	now    time.Time
	hold   time.Duration
	stored saved.Records
	log    bytes.Buffer

	views    Views
	counters []Counters
	inodes   uint64
}

// newRig has taken its first step.
func newRig(t failer) *rig {
	r := &rig{t: t, now: epoch.Add(-testStep), stored: saved.Records{}}
	r.open()
	r.step(Facts{})
	return r
}

func (r *rig) open() {
	r.book = NewBook(Config{Hold: r.hold, Retention: 24 * time.Hour, Logger: log.NewLogfmtLogger(&r.log)})
	if _, err := r.book.Restore(r.stored); err != nil {
		r.t.Fatalf("%v", err)
	}
	r.book.Resume(saved.Downtime{SameBoot: true, Continued: true})
}

func (r *rig) step(facts Facts) {
	r.now = r.now.Add(testStep)
	if facts.Heard == nil {
		facts.Heard = []Heard{{Source: runtime, Until: r.now}}
	}
	r.take(&Step{Time: r.now, Uptime: r.now.Sub(epoch) + time.Hour, Facts: facts})
}

func (r *rig) take(step *Step) {
	r.views = r.book.Take(step)
	r.counters = r.book.Counters(nil, true)
	if r.book.MustSave() {
		r.book.Save(r.stored)
		maps.DeleteFunc(r.stored, func(_ string, record []byte) bool { return record == nil })
	}
}

// wait takes steps until every wait is over.
func (r *rig) wait() {
	for range maxWait/testStep + 1 {
		r.step(Facts{})
	}
}

// deaf is for a step at which no runtime is heard.
var deaf = []Heard{}

func who(name string) Who {
	return Who{ID: name, App: App{Appname: strings.TrimRight(name, "0123456789")}}
}

func cgroupOf(name string) string {
	return "/system.slice/" + name
}

// life was watched from one second to another. An end of zero is none.
func (r *rig) life(name string, began, ended float64) Life {
	r.inodes++
	l := Life{
		Who: who(name), Cgroup: cgroupOf(name), Inode: r.inodes, Source: runtime, MemoryLimit: procfs.Some[uint64](64 << 20),
		After: at(began - 1), First: at(began), Began: at(began),
	}
	if ended > 0 {
		l = endOf(l, ended)
	}
	return l
}

func endOf(l Life, ended float64) Life {
	l.Last, l.Ended, l.Before = later(l.First, at(ended-0.05)), at(ended), at(ended)
	return l
}

func killIn(l Life, when float64) Kill {
	return Kill{Who: l.Who, Cgroup: l.Cgroup, Inode: l.Inode, From: at(when), To: at(when), Count: 1, Hits: []Hit{{l.Cgroup, l.MemoryLimit}}}
}

func event(name string, when float64) Report {
	return Report{Who: who(name), Source: runtime, At: at(when), Cgroup: cgroupOf(name)}
}

func startEvent(name string, when float64) Report {
	e := event(name, when)
	e.Started = e.At
	return e
}

func dieEvent(name string, when float64, code int) Report {
	e := event(name, when)
	e.Ended, e.ExitCode = e.At, procfs.Some(code)
	return e
}

// inspection is the record of a run that has ended.
func inspection(name string, started, ended, asked float64, code int) Report {
	e := event(name, asked)
	e.Run, e.Started, e.Ended, e.ExitCode = fmt.Sprint(started), at(started), at(ended), procfs.Some(code)
	return e
}

func with(r Report, change func(*Report)) Report {
	change(&r)
	return r
}

// ended returns the runs that are over, in the order of their ids and ends.
func (r *rig) ended() []*Run {
	ended := slices.DeleteFunc(slices.Clone(r.views.Runs), func(run *Run) bool { return run.EndedBy.IsZero() })
	slices.SortFunc(ended, func(a, b *Run) int {
		if a.ID != b.ID {
			return strings.Compare(a.ID, b.ID)
		}
		return compareEnds(a, b)
	})
	return ended
}

// hasRuns checks those that are over, each as id:cause:code:state.
func (r *rig) hasRuns(want string) {
	r.t.Helper()
	r.same("runs", want, saved.Convert(r.ended(), func(run *Run) string {
		code := "-"
		if run.ExitCode.OK {
			code = fmt.Sprint(run.ExitCode.Value)
		}
		return fmt.Sprintf("%s:%s:%s:%s", run.ID, run.Cause, code, run.State)
	}))
}

// hasCounts checks the apps that have counted anything, each as name=starts/kills and its causes.
func (r *rig) hasCounts(want string) {
	r.t.Helper()
	var got []string
	for _, c := range r.counters {
		if c.Starts.Value+c.Exits.Value+c.OOMKills.Value > 0 {
			causes := saved.Convert(c.Causes, func(c CauseCount) string { return fmt.Sprintf(",%s*%d", c.Cause, c.Count) })
			got = append(got, fmt.Sprintf("%s=%d/%d%s", c.Appname, c.Starts.Value, c.OOMKills.Value, strings.Join(causes, "")))
		}
	}
	r.same("counts", want, got)
}

// hasIncidents checks them newest first, each as id:kind:cause*count.
func (r *rig) hasIncidents(want string) {
	r.t.Helper()
	r.same("incidents", want, saved.Convert(r.views.Incidents, func(i Incident) string {
		return fmt.Sprintf("%s%s:%s:%s*%d", i.ID, i.Cgroup, i.Kind, i.Cause, i.Count)
	}))
}

func (r *rig) same(what, want string, got []string) {
	r.t.Helper()
	if joined := strings.Join(got, " "); joined != want {
		r.t.Errorf("the %s are\n     %s\nwant %s", what, joined, want)
	}
}
