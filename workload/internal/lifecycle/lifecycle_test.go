package lifecycle

import (
	"testing"
	"time"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/incident"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/phasetest"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
	"github.com/workloadexporter/workload_exporter/workload/internal/watch"
)

// A fixture is a Tracker that has taken its first step, and a source that knows nothing.
type fixture struct {
	*Tracker
	t      *testing.T
	node   *simnode.Node
	reader *read.Reader
}

func (*fixture) Identify(string) (Identity, bool) { return Identity{}, false }
func (*fixture) LastExit(string) (Exit, bool)     { return Exit{}, false }

func newFixture(t *testing.T) *fixture {
	f := &fixture{Tracker: NewTracker(phasetest.Interval, 0, time.Hour, incident.NewLog(log.NewNopLogger())), t: t}
	f.node, f.reader = phasetest.Node(t, need.Lifecycle)
	f.node.WriteCgroup("/s", simnode.Cgroup{})
	f.steps(1, func() {})
	return f
}

// steps calls first in the first of them.
func (f *fixture) steps(count int, first func()) (counters []Counters) {
	for i := range count {
		phasetest.Step(f.reader)
		phasetest.Equal(f.t, "error", f.Begin(f.reader.Step, f.reader.FS), nil)
		if i == 0 {
			first()
		}
		counters = f.Finish(nil, f, true)
	}
	return counters
}

var a = Identity{Who: incident.Who{ID: "a", App: App{Appname: "a"}}, Cgroup: "/s/a"}

func TestTwoAccountsOfOneLifeCountOnceAndAreForgotten(t *testing.T) {
	f, w := newFixture(t), &Workload{Identity: a}
	f.steps(1, func() {
		f.SawStart(w)
		f.Started(a)
		f.Exited(a, Exit{Code: procfs.Some(3)})
	})
	c := f.steps(1, func() { f.SawEnd(w, &watch.Life{}) })[1]
	phasetest.Equal(t, "starts, exits and code", []int{int(c.Starts.Value), int(c.Exits.Value), c.LastExitCode.Value}, []int{1, 1, 3})
	f.steps(7, func() {})
	phasetest.Equal(t, "histories left", len(f.histories), 0)
}

func TestTheWatchersTimesTellAFatalKillFromOneThatWasSurvived(t *testing.T) {
	born := time.Unix(simnode.BootTime, 0)
	for name, test := range map[string]struct {
		killedBefore time.Duration // Zero: no kill.
		whole, oomd  bool
		told         *Exit
		want         Cause
		incidents    int
	}{
		"it ends with the kill":               {killedBefore: time.Second, want: oomOwnLimit, incidents: 1},
		"it ends some time after the kill":    {killedBefore: 5 * time.Second, want: unknown, incidents: 1},
		"all are killed, and take a while":    {killedBefore: 5 * time.Second, whole: true, want: oomOwnLimit, incidents: 1},
		"it loses a child and completes":      {killedBefore: time.Second, told: &Exit{Code: procfs.Some(0)}, want: completed, incidents: 1},
		"it loses a child and fails":          {killedBefore: time.Second, told: &Exit{Code: procfs.Some(1)}, want: failed, incidents: 2},
		"SIGKILL long after a kill":           {killedBefore: time.Minute, told: &Exit{Code: procfs.Some(137)}, want: unknown, incidents: 1},
		"systemd knows only of the signal":    {killedBefore: time.Second, told: &Exit{Code: procfs.Some(137), Cause: signalled}, want: oomOwnLimit, incidents: 1},
		"systemd stops it after a kill":       {killedBefore: time.Minute, told: &Exit{Code: procfs.Some(0), Cause: outOfMemory}, want: oomOwnLimit, incidents: 1},
		"systemd-oomd, as systemd tells it":   {oomd: true, told: &Exit{Cause: outOfMemory}, want: oomDaemon, incidents: 1},
		"systemd-oomd, in a container":        {oomd: true, told: &Exit{Code: procfs.Some(137)}, want: oomDaemon, incidents: 1},
		"a stop outranks systemd-oomd's mark": {oomd: true, told: &Exit{Cause: stopped}, want: stopped},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			life := watch.Life{Cgroup: a.Cgroup, Born: born, Began: born, Ended: born.Add(2 * time.Minute), KilledByDaemon: test.oomd}
			life.Empty, life.MemoryMax, life.MemoryPeak = true, procfs.Some[uint64](64), procfs.Some[uint64](63)
			if test.killedBefore > 0 {
				life.KilledAt, life.Events = life.Ended.Add(-test.killedBefore), procfs.MemoryEvents{OOM: procfs.Some[uint64](1), OOMKill: procfs.Some[uint64](3)}
			}
			if test.whole {
				life.Events.OOMGroupKill = procfs.Some[uint64](1)
			}
			c := f.steps(5, func() {
				if f.Lived(a, &life, procfs.Some(time.Second), false); test.told != nil {
					f.Exited(a, *test.told)
				}
			})[1]
			phasetest.Equal(t, "exits", c.Exits.Value, 1)
			phasetest.Equal(t, "causes", len(c.Causes), 1)
			phasetest.Equal(t, "last exit", c.LastExit, LastExit{Time: life.Ended, Cause: test.want, MemoryPeak: life.MemoryPeak})
			incidents, _ := f.incidents.EndStep(born)
			phasetest.Equal(t, "incidents", len(incidents), test.incidents)
		})
	}
}

func TestAnExitWhoseOwnFileShowsNoKillTakesNobodysKill(t *testing.T) {
	f := newFixture(t)
	f.node.WriteCgroup("/s", simnode.Cgroup{OOMKills: 1})
	counters := f.steps(4, func() {
		f.Lived(a, &watch.Life{Reading: watch.Reading{Empty: true, Events: procfs.MemoryEvents{OOMKill: procfs.Some[uint64](0)}}}, procfs.Some(time.Second), false)
		f.Exited(a, Exit{Code: procfs.Some(137)})
	})
	phasetest.Equal(t, "nameless kills and its own", []uint64{counters[0].OOMKills.Value, counters[1].OOMKills.Value}, []uint64{1, 0})
	phasetest.Equal(t, "cause", counters[1].LastExit.Cause, unknown)
}

func TestATightLoopLosesNoCause(t *testing.T) {
	f := newFixture(t)
	const exits = 3 * maxRecent
	c := f.steps(3, func() {
		for i := range exits {
			f.Exited(a, Exit{Code: procfs.Some(i % 2)})
		}
	})[1]
	phasetest.Equal(t, "exits and causes", []uint64{c.Exits.Value, c.Causes[0].Count, c.Causes[1].Count}, []uint64{exits, exits / 2, exits / 2})
}

func TestACauseWaitsForABusyRuntime(t *testing.T) {
	for name, test := range map[string]struct {
		followed  bool
		stepsLate int
		want      Cause
	}{
		"its word comes late":       {followed: true, stepsLate: 3, want: failed},
		"its word comes too late":   {followed: true, stepsLate: 4, want: unknown},
		"no word is to be expected": {stepsLate: 2, want: unknown},
	} {
		t.Run(name, func(t *testing.T) {
			f, w := newFixture(t), &Workload{Identity: a}
			w.Followed = test.followed
			f.steps(test.stepsLate, func() { f.SawEnd(w, &watch.Life{}) })
			c := f.steps(1, func() { f.Exited(a, Exit{Code: procfs.Some(3)}) })[1]
			phasetest.Equal(t, "exits and causes", []int{int(c.Exits.Value), len(c.Causes), int(c.Causes[0].Count)}, []int{1, 1, 1})
			phasetest.Equal(t, "cause", c.LastExit.Cause, test.want)
		})
	}
}

func TestAKillWaitsForABusyRuntime(t *testing.T) {
	f, w := newFixture(t), &Workload{Identity: a}
	w.Followed = true
	f.steps(3, func() {})
	f.node.WriteCgroupFile("/s", "memory.events", "oom 0\noom_kill 1\n")
	f.steps(3, func() { f.SawEnd(w, &watch.Life{}) })
	counters := f.steps(1, func() { f.Exited(a, Exit{Code: procfs.Some(137)}) })
	phasetest.Equal(t, "nameless kills and its own", []uint64{counters[0].OOMKills.Value, counters[1].OOMKills.Value}, []uint64{0, 1})
	phasetest.Equal(t, "cause", counters[1].LastExit.Cause, oomNode)
}
