package runs

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/procfs"
)

func TestVerdicts(t *testing.T) {
	status := func(code int, change func(*Report)) record {
		return record{report: with(dieEvent("a", 100, code), change), life: Life{Cgroup: cgroupOf("a"), Ended: at(100), MemoryLimit: procfs.Some[uint64](64)}}
	}
	plain := func(*Report) {}
	bySignal := func(signal int, result Result) record {
		return status(128+signal, func(r *Report) { r.Signal, r.Result = procfs.Some(signal), result })
	}
	sent := func(code, signal int, when float64) record {
		return status(code, func(r *Report) { r.Sent, r.Signalled = signal, at(when) })
	}
	killed := func(r record, when float64, hits ...Hit) record {
		r.kills = append(r.kills, Kill{Cgroup: cgroupOf("a"), From: at(when), To: at(when), Count: 1, Hits: hits})
		return r
	}
	changed := func(r record, change func(*record)) record {
		change(&r)
		return r
	}
	own, slice := Hit{cgroupOf("a"), procfs.Some[uint64](64)}, Hit{"/system.slice", procfs.Some[uint64](512 << 20)}
	silent := record{life: status(0, plain).life}
	for name, test := range map[string]struct {
		record
		want string
	}{
		"status 0":   {status(0, plain), "completed stopped"},
		"status 3":   {status(3, plain), "error failed"},
		"status 137": {status(137, plain), "unknown stopped"},
		"a stray SIGTERM, which systemd calls success":          {bySignal(15, Succeeded), "signal stopped"},
		"a signal that the unit calls success":                  {bySignal(15, Expected), "completed stopped"},
		"a crash":                                               {bySignal(11, Failed), "signal failed"},
		"a crash after a gap":                                   {changed(bySignal(11, Failed), func(r *record) { r.unheard = true }), "signal failed"},
		"status 3 after a gap":                                  {changed(status(3, plain), func(r *record) { r.unheard = true }), "unknown failed"},
		"status 0 after a gap":                                  {changed(status(0, plain), func(r *record) { r.unheard = true }), "unknown stopped"},
		"a stop to which it answers with 1":                     {status(1, func(r *Report) { r.Stop = StopAsked }), "stopped stopped"},
		"a stop for its health":                                 {status(0, func(r *Report) { r.Stop = StopForHealth }), "unhealthy failed"},
		"a failed start":                                        {status(127, func(r *Report) { r.Result = NotStarted }), "start_failed failed"},
		"a SIGHUP that it survives":                             {sent(3, 1, 99), "error failed"},
		"a SIGTERM that it has long survived":                   {sent(3, 15, 10), "error failed"},
		"SIGKILL through the runtime, after a child was killed": {killed(sent(137, 9, 100), 99, own), "stopped stopped"},
		"a kill through the runtime, with an old OOMKilled":     {changed(sent(137, 0, 100), func(r *record) { r.report.OOMKilled = true }), "stopped stopped"},
		"an OOMKilled that its cgroup denies": {
			changed(status(137, func(r *Report) { r.OOMKilled = true }), func(r *record) { r.life.NoKill = true }), "unknown stopped",
		},
		"a kill at its limit":                 {killed(status(137, plain), 100, own), "oom_own_limit failed"},
		"a kill at its slice's limit":         {killed(status(137, plain), 100, slice), "oom_parent_limit failed"},
		"a kill at its pod's equal limit":     {killed(status(137, plain), 100, Hit{"/system.slice", own.Limit}), "oom_own_limit failed"},
		"a kill at no limit":                  {killed(status(137, plain), 100), "oom_node failed"},
		"a kill at one of two limits":         {killed(status(137, plain), 100, slice, Hit{"/", slice.Limit}), "oom failed"},
		"a child's kill, and then status 0":   {killed(status(0, plain), 100, own), "completed stopped"},
		"a child's kill, and later SIGKILL":   {killed(status(137, plain), 10, own), "unknown stopped"},
		"no runtime, and it empties at once":  {killed(silent, 99, own), "oom_own_limit failed"},
		"no runtime, and it goes on a while":  {killed(silent, 90, own), "unknown stopped"},
		"no runtime, and systemd-oomd's mark": {changed(silent, func(r *record) { r.life.KilledByDaemon = true }), "oom_daemon failed"},
	} {
		if v := judge(&test.record); fmt.Sprint(v.Cause, " ", v.State) != test.want || len(v.Evidence) == 0 {
			t.Errorf("%s gave %+v, want %s", name, v, test.want)
		}
	}

	parent := killed(status(137, func(r *Report) { r.Source, r.Result = "systemd:/run/dbus", OutOfMemory }), 100, slice)
	const want = "Its cgroup counted 1 OOM kill. /system.slice hit its limit of 512 MiB. systemd gave the result oom-kill. systemd gave the exit code 137."
	if got := strings.Join(judge(&parent).Evidence, " "); got != want {
		t.Errorf("the evidence is %q", got)
	}
}

func TestStatus137BesideSomebodysKillIsNoOOM(t *testing.T) {
	r := newRig(t)
	r.step(Facts{
		Reports: []Report{startEvent("a", 1), dieEvent("a", 2, 137)},
		Kills:   []Kill{{Cgroup: "/system.slice", Departed: true, From: at(0), To: at(15), Count: 1}},
	})
	r.wait()
	r.hasCounts("=0/1 a=1/0,unknown*1")
	r.hasIncidents("/system.slice:oom_kill:oom*1")
}

func TestARunKeepsItsOwnEvidenceWhenTheNextIsKilledInTheSameStep(t *testing.T) {
	r := newRig(t)
	first, second := r.life("a", 1, 2), r.life("a", 3, 4)
	kill := killIn(second, 4)
	kill.From, kill.To = at(0), at(15)
	r.step(Facts{
		Lives: []Life{first, second}, Kills: []Kill{kill},
		Reports: []Report{startEvent("a", 1), dieEvent("a", 2, 137), startEvent("a", 3), dieEvent("a", 4, 137)},
	})
	r.hasRuns("a:unknown:137:stopped a:oom_own_limit:137:failed")
}

func TestAnEndThatIsReportedAfterARestartIsTheSameExit(t *testing.T) {
	r := newRig(t)
	life := r.life("a", 1, 0)
	r.step(Facts{Lives: []Life{life}, Reports: []Report{startEvent("a", 1)}})
	r.step(Facts{Lives: []Life{endOf(life, 29)}})
	r.hasCounts("a=1/0")
	r.open()
	r.step(Facts{Reports: []Report{dieEvent("a", 33, 3)}})
	r.wait()
	r.hasCounts("a=1/0,error*1")
}

func TestAnEventThatIsReplayedWithOtherDetailsIsTheSame(t *testing.T) {
	r := newRig(t)
	r.step(Facts{Reports: []Report{startEvent("a", 1)}})
	r.open()
	elsewhere := with(startEvent("a", 1), func(e *Report) { e.Cgroup = "/another.slice/a" })
	r.step(Facts{Reports: []Report{elsewhere, dieEvent("a", 20, 3), inspection("a", 0.9, 19, 25, 3)}})
	r.wait()
	r.hasRuns("a:error:3:failed")
	r.hasCounts("a=1/0,error*1")
}

func TestALateRecordCorrectsAllButTheCount(t *testing.T) {
	r := newRig(t)
	life := r.life("a", 1, 0)
	r.step(Facts{Lives: []Life{life}, Reports: []Report{startEvent("a", 1)}})
	r.step(Facts{Lives: []Life{endOf(life, 20)}, Heard: deaf})
	for range 200 {
		r.step(Facts{Heard: deaf})
	}
	r.hasRuns("a:unknown:-:stopped")
	r.step(Facts{Reports: []Report{inspection("a", 0.9, 20, 3040, 4)}})
	r.hasRuns("a:error:4:failed")
	r.hasIncidents("a:exit:error*1")
	r.hasCounts("a=1/0,unknown*1")
	if last := r.counters[1].LastExit; last.Cause != ErrorCause || last.ExitCode.Value != 4 {
		t.Errorf("the last exit is %+v", last)
	}
}

func TestTheLastExitIsTheLaterOfTwoReplicas(t *testing.T) {
	for _, order := range [][2]string{{"web1", "web2"}, {"web2", "web1"}} {
		r := newRig(t)
		r.step(Facts{Reports: []Report{dieEvent(order[0], 9, 3), dieEvent(order[1], 4, 0)}})
		if last := r.counters[1].LastExit; last.ID != order[0] || last.ExitCode.Value != 3 || last.Cause != ErrorCause {
			t.Errorf("the last exit is %+v", last)
		}
	}
}

func TestAnEndThatNobodyWatchedHasNoTime(t *testing.T) {
	r := newRig(t)
	life := r.life("a", 1, 0)
	life.Source = ""
	r.step(Facts{Lives: []Life{life}})
	life.Before = at(30)
	r.step(Facts{Lives: []Life{life}})
	if last := r.counters[1].LastExit; last == nil || !last.Ended.IsZero() {
		t.Errorf("the last exit is %+v", last)
	}
}

func TestEachVictimHasItsIncidentWithItsLimit(t *testing.T) {
	r := newRig(t)
	first, second := r.life("web1", 1, 2), r.life("web2", 1, 8)
	second.MemoryLimit.Value = 128 << 20
	r.step(Facts{
		Lives: []Life{first, second}, Kills: []Kill{killIn(first, 2), killIn(second, 8)},
		Reports: []Report{dieEvent("web1", 2, 137), dieEvent("web2", 8, 137)},
	})
	r.hasRuns("web1:oom_own_limit:137:failed web2:oom_own_limit:137:failed")
	r.hasIncidents("web2:exit:oom_own_limit*1 web1:exit:oom_own_limit*1")
	if list := r.views.Incidents; list[0].MemoryLimit.Value != 128<<20 || list[1].MemoryLimit.Value != 64<<20 {
		t.Errorf("the incidents are %+v", list)
	}
	if lines := strings.Count(r.log.String(), "msg=Incident kind=exit cause=oom_own_limit"); lines != 2 {
		t.Errorf("the log has %d incidents:\n%s", lines, &r.log)
	}
}

func TestAKillOnRecordFromBeforeTheStartIsAnIncidentButNoCount(t *testing.T) {
	r := newRig(t)
	r.step(Facts{Reports: []Report{with(inspection("a", -500, -80, 1, 137), func(e *Report) { e.OOMKilled = true })}})
	r.hasIncidents("a:exit:oom*1")
	r.hasCounts("")
}

func TestAUnitAndTheContainerThatItRunsHaveOneRun(t *testing.T) {
	r := newRig(t)
	var facts Facts
	for i, code := range []int{137, 1} {
		began, id := float64(1+5*i), fmt.Sprint("container", i)
		life := r.life(id, began+0.5, began+2)
		life.Slot, life.Unnamed = "wiki.service", i == 1
		unit := with(inspection("wiki.service", began, began+3, began+3, code), func(e *Report) { e.Source, e.Result = "systemd", Failed })
		if i == 0 {
			facts.Kills = append(facts.Kills, killIn(life, began+2))
		} else {
			life.Appname, unit.Stop = "0123456789ab", StopAsked
		}
		facts.Lives, facts.Reports = append(facts.Lives, life), append(facts.Reports, unit)
	}
	facts.Heard = []Heard{{Source: runtime, Until: at(15)}, {Source: "systemd", Until: at(15)}}
	r.step(facts)
	r.wait()
	r.hasCounts("container=2/1,oom_own_limit*1,stopped*1")
	r.hasIncidents("container0:exit:oom_own_limit*1")
}

func TestAUnitsStartPassesToAContainerThatComesLate(t *testing.T) {
	for hold, want := range map[time.Duration]string{
		time.Minute: "container=1/0,error*1",
		0:           "container=1/0,error*1 wiki.service=1/0", // What has been served cannot fall.
	} {
		for _, source := range []string{"systemd", ""} {
			r := newRig(t)
			r.hold = hold
			r.open()
			step := func(facts Facts) {
				facts.Heard = []Heard{{Source: runtime, Until: r.now.Add(testStep)}, {Source: "systemd", Until: r.now.Add(testStep)}}
				facts.Reports = slices.DeleteFunc(facts.Reports, func(e Report) bool { return e.Source == "" })
				r.step(facts)
			}
			unit, container := r.life("wiki.service", 1, 0), r.life("container", 20, 25)
			unit.Source, container.Slot = source, unit.ID
			record := with(inspection(unit.ID, 1, 26, 26, 1), func(e *Report) { e.Source = source })
			running := Report{Who: unit.Who, Source: source, Run: record.Run, Started: record.Started, At: record.Started}
			step(Facts{Lives: []Life{unit}, Reports: []Report{running}})
			r.open()
			step(Facts{Lives: []Life{endOf(unit, 26), container}, Reports: []Report{record, dieEvent("container", 25, 1)}})
			r.wait()
			r.wait()
			r.hasCounts(want)
		}
	}
}

func TestACgroupThatSpansRunsLendsThemOnlyItsKills(t *testing.T) {
	r := newRig(t)
	life := r.life("a", 1, 0)
	r.step(Facts{Lives: []Life{life}, Reports: []Report{startEvent("a", 1)}})
	r.step(Facts{Kills: []Kill{killIn(life, 25)}, Reports: []Report{dieEvent("a", 20, 1), startEvent("a", 21), dieEvent("a", 25, 137), startEvent("a", 26)}})
	life = endOf(life, 40)
	life.MemoryPeak = procfs.Some[uint64](9)
	r.step(Facts{Lives: []Life{life}, Reports: []Report{dieEvent("a", 40, 0)}})
	r.wait()
	r.hasCounts("a=3/1,completed*1,error*1,oom_own_limit*1")
	if slices.ContainsFunc(r.ended(), func(run *Run) bool { return run.MemoryPeak.OK }) {
		t.Error("a run has the peak of them all")
	}
}

func TestACgroupThatFitsSeveralRunsIsNoneOnceTheyAreArchived(t *testing.T) {
	r := newRig(t)
	vague := r.life("a", 1, 4)
	vague.First, vague.Last = time.Time{}, time.Time{}
	facts := Facts{Lives: []Life{vague}, Heard: []Heard{{Source: runtime, Since: at(5), Until: at(13)}}}
	for _, began := range []float64{1, 3, 6, 8, 10, 13} {
		facts.Reports = append(facts.Reports, inspection("a", began, began+1, began+1, 7))
		if began > 4 {
			facts.Lives = append(facts.Lives, r.life("a", began, began+1))
		}
	}
	r.step(facts)
	for range maxWait/testStep + 1 {
		r.step(Facts{Heard: []Heard{{Source: runtime, Since: at(5), Until: r.now.Add(testStep)}}})
	}
	if exits := r.counters[1].Exits.Value; exits != 6 {
		t.Errorf("6 runs gave %d exits", exits)
	}
}

func TestASkippedStartIsNoRun(t *testing.T) {
	r := newRig(t)
	r.step(Facts{Lives: []Life{r.life("a", 1, 2)}, Reports: []Report{with(inspection("a", 0.9, 2.1, 2.1, 1), func(e *Report) { e.Result = Skipped })}})
	r.wait()
	r.hasRuns("")
	r.hasCounts("")
}

func TestARuntimeWhoseClockIsWrongDoublesNoExit(t *testing.T) {
	for _, skew := range []float64{3600, 100, -8, -100, -3600} {
		r := newRig(t)
		for range 20 {
			r.step(Facts{})
		}
		r.step(Facts{Lives: []Life{r.life("a", 310, 312)}, Reports: []Report{startEvent("a", 310+skew), dieEvent("a", 312+skew, 3)}})
		r.wait()
		if exits := r.counters[1].Exits.Value; exits != 1 {
			t.Errorf("with a clock that is %g s ahead there are %d exits", skew, exits)
		}
	}
}

func TestAGapIsCounted(t *testing.T) {
	r := newRig(t)
	r.step(Facts{Heard: []Heard{{Source: runtime, Since: at(10), Until: at(15)}}})
	r.step(Facts{Heard: []Heard{{Source: runtime, Since: at(10), Until: at(30)}}})
	if gaps, _ := r.book.Refused(); gaps != 1 {
		t.Errorf("%d gaps", gaps)
	}
}

// crashes returns the reports of so many runs, within the step that comes next.
func (r *rig) crashes(count int, name func(int) string) (facts Facts) {
	now := r.now.Sub(epoch).Seconds()
	for i := range count {
		began := now + 14*float64(i)/float64(count) + 0.001
		facts.Reports = append(facts.Reports, startEvent(name(i), began), dieEvent(name(i), began+7/float64(count), 1))
	}
	return facts
}

func TestACrashLoopPushesOutNoOtherApp(t *testing.T) {
	r := newRig(t)
	r.step(r.crashes(1, func(int) string { return "rare" }))
	r.step(r.crashes(300, func(int) string { return "loop" }))
	r.step(r.crashes(2*maxIncidents, func(i int) string { return fmt.Sprint("replica", i) }))
	for range correctableFor/testStep + 8 {
		r.step(Facts{})
	}
	r.open()
	r.step(Facts{})
	r.hasCounts("loop=300/0,error*300 rare=1/0,error*1 replica=2000/0,error*2000")

	kept, list := map[string]int{}, r.views.Incidents
	for _, run := range r.views.Runs {
		kept[run.Appname]++
	}
	if kept["rare"] != 1 || kept["loop"] < runsPerApp || len(r.views.Runs) > 3*runsPerApp {
		t.Errorf("the runs that are kept are %v", kept)
	}
	if len(list) != maxIncidents || list[len(list)-1].ID != "rare" || list[len(list)-2].Count != 300 {
		t.Errorf("%d incidents, which end with %+v", len(list), list[len(list)-2:])
	}
}

func TestAnOldRecordIsNoNewRunOnceItsFactsAreGone(t *testing.T) {
	r := newRig(t)
	r.step(Facts{Reports: []Report{inspection("a", 1, 2, 3, 1)}})
	for _, pause := range []time.Duration{time.Hour, maxAge} {
		r.now = r.now.Add(pause)
		r.wait()
		r.open()
		r.step(Facts{Reports: []Report{inspection("a", 1, 2, r.now.Sub(epoch).Seconds(), 1)}})
		if pause == time.Hour {
			r.hasCounts("a=1/0,error*1")
			r.hasIncidents("a:exit:error*1")
		}
	}
	r.hasCounts("")
	r.hasIncidents("")
}

func TestABookThatIsNeverSavedRemembersNoChanges(t *testing.T) {
	book := NewBook(Config{Logger: log.NewNopLogger()})
	book.Take(&Step{Time: at(15), Uptime: time.Hour, Facts: Facts{Reports: []Report{dieEvent("a", 1, 3)}}})
	book.Counters(nil, true)
	if len(book.touched) > 0 {
		t.Errorf("it has %d", len(book.touched))
	}
}
