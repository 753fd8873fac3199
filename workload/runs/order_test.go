package runs

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// A trueRun is what really happened. Times are in seconds.
type trueRun struct {
	began, ended float64
	cause        Cause
	code         int
	life         Life
	// watched says that the kernel's side saw it.
	watched bool
}

// A world is one workload's runs, and all that its sources would state of them.
type world struct {
	runs    []trueRun
	reports []Report
	end     float64
}

func drawWorld(t *rapid.T, r *rig) *world {
	w, keyed := &world{end: 1}, rapid.Bool().Draw(t, "as systemd")
	for i := range rapid.IntRange(1, 8).Draw(t, "runs") {
		run := trueRun{began: w.end + rapid.SampledFrom([]float64{0.5, 3, 40}).Draw(t, "pause"), watched: rapid.IntRange(0, 4).Draw(t, "watched") > 0}
		run.ended = run.began + rapid.SampledFrom([]float64{0.1, 1, 8, 50}).Draw(t, "length")
		run.cause = rapid.SampledFrom([]Cause{CompletedCause, ErrorCause, StoppedCause, OOMOwnLimitCause, UnknownCause}).Draw(t, "cause")
		run.code = map[Cause]int{ErrorCause: 3 + i, StoppedCause: i % 2, OOMOwnLimitCause: 137, UnknownCause: 137}[run.cause]
		run.life, w.end = r.life("web", run.began, run.ended), run.ended+0.4
		run.life.NoKill = run.cause != OOMOwnLimitCause && rapid.Bool().Draw(t, "read after its end")

		// Docker's events come after what they tell of, and a short run can be over before its start is told.
		reports := []Report{startEvent("web", run.began+0.2), dieEvent("web", run.ended+0.3, run.code)}
		if run.cause == StoppedCause {
			reports = append(reports, with(event("web", max(run.began+0.25, run.ended-0.05)), func(e *Report) { e.Stop = StopAsked }))
		}
		if run.cause == OOMOwnLimitCause {
			reports = append(reports, with(event("web", run.ended+0.25), func(e *Report) { e.OOMAt = e.At }))
		}
		switch {
		case keyed:
			reports[0].Started = at(run.began - 0.05)
			for j := range reports {
				reports[j].Run = fmt.Sprint("invocation", i)
			}
		case rapid.Bool().Draw(t, "inspected"):
			reports = append(reports, inspection("web", run.began+0.05, run.ended, run.ended+0.35, run.code))
		}
		w.runs, w.reports = append(w.runs, run), append(w.reports, reports...)
	}
	return w
}

// kernelFacts are those of the step that ends at a second.
func (w *world) kernelFacts(now float64) (facts Facts) {
	inStep := func(when float64) bool { return when > now-testStep.Seconds() && when <= now }
	for _, run := range w.runs {
		living := run.life
		living.Last, living.Ended, living.Before, living.NoKill = time.Time{}, time.Time{}, time.Time{}, false
		switch killed := run.cause == OOMOwnLimitCause && inStep(run.ended); {
		case run.watched && killed:
			facts.Lives, facts.Kills = append(facts.Lives, run.life), append(facts.Kills, killIn(run.life, run.ended))
		case killed:
			facts.Kills = append(facts.Kills, Kill{Cgroup: "/system.slice", Departed: true, From: at(now - testStep.Seconds()), To: at(now), Count: 1, Unplaced: 1})
		case run.watched && inStep(run.ended):
			facts.Lives = append(facts.Lives, run.life)
		case run.watched && inStep(run.began):
			facts.Lives = append(facts.Lives, living)
		}
	}
	return facts
}

// play hands the facts to the Book late, repeated and shuffled, and restarts the exporter now and then. The runtime's
// reports in the gap are lost.
func (w *world) play(t *rapid.T, r *rig, gap span) {
	type delivery struct {
		Report
		step int
	}
	var queue []delivery
	for _, report := range w.reports {
		if gap.overlaps(span{report.At, report.At}) {
			continue
		}
		step := int(report.At.Sub(epoch)/testStep) + 1 + rapid.IntRange(0, 2).Draw(t, "delay")
		queue = append(queue, delivery{report, step})
	}
	var delivered []Report
	for step := 1; r.now.Before(at(w.end).Add(3 * maxWait)); step++ {
		facts, until := w.kernelFacts(float64(step)*testStep.Seconds()), r.now.Add(testStep)
		for _, d := range queue {
			if d.step == step {
				facts.Reports, delivered = append(facts.Reports, d.Report), append(delivered, d.Report)
			} else if d.step > step {
				until = minTime(until, d.At.Add(-1))
			}
		}
		if len(delivered) > 0 {
			facts.Reports = append(facts.Reports, rapid.SliceOfN(rapid.SampledFrom(delivered), 0, 2).Draw(t, "repeats")...)
			facts.Reports = rapid.Permutation(facts.Reports).Draw(t, "order")
		}
		facts.Heard = []Heard{{Source: runtime, Until: minTime(until, gap.From.Add(-1))}}
		if until.After(gap.To) {
			facts.Heard = append(facts.Heard, Heard{Source: runtime, Since: gap.To.Add(1), Until: until})
		}
		r.step(facts)
		if rapid.IntRange(0, 4).Draw(t, "restart") == 0 {
			r.open()
		}
	}
	r.wait()
}

// fixCases makes rapid run the same cases each time, unless its flags say otherwise.
func fixCases(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if option := flag.Lookup(name); option.Value.String() == option.DefValue {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func (r *rig) web() Counters {
	if i := slices.IndexFunc(r.counters, func(c Counters) bool { return c.Appname == "web" }); i >= 0 {
		return r.counters[i]
	}
	return Counters{}
}

func (w *world) count(cause Cause) (count uint64) {
	for _, run := range w.runs {
		if run.cause == cause {
			count++
		}
	}
	return count
}

func TestOrderDelayRepeatsAndRestartsChangeNoVerdict(t *testing.T) {
	fixCases(t)
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t)
		w := drawWorld(t, r)
		w.play(t, r, span{forever, forever})

		ended, web := r.ended(), r.web()
		if len(ended) != len(w.runs) || web.Starts.Value != uint64(len(w.runs)) || web.Exits != web.Starts || web.OOMKills.Value != w.count(OOMOwnLimitCause) {
			t.Fatalf("%d runs gave %d records and the counters %+v", len(w.runs), len(ended), web)
		}
		for i, run := range ended {
			if want := w.runs[i]; run.Cause != want.cause || run.ExitCode != procfs.Some(want.code) {
				t.Errorf("run %d is %+v, want %s and %d", i, run.Verdict, want.cause, want.code)
			}
		}
		for _, c := range web.Causes {
			if c.Count != w.count(c.Cause) {
				t.Errorf("%s is counted %d times, want %d", c.Cause, c.Count, w.count(c.Cause))
			}
		}
		if last := ended[len(ended)-1]; web.LastExit.Serial != last.Serial || web.LastExit.Cause != last.Cause {
			t.Errorf("the last exit is %+v, want %+v", web.LastExit, last)
		}
	})
}

func TestFactsLostInAGapOnlyMakeVerdictsVaguer(t *testing.T) {
	fixCases(t)
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t)
		w := drawWorld(t, r)
		from := rapid.Float64Range(1, w.end).Draw(t, "gap")
		w.play(t, r, span{at(from), at(from + rapid.SampledFrom([]float64{0.1, 2, 20, 100}).Draw(t, "its length"))})

		for _, run := range r.ended() {
			if run.Cause != UnknownCause && !slices.ContainsFunc(w.runs, func(want trueRun) bool {
				same := run.Ended.Sub(at(want.ended)).Abs().Seconds() < 0.35 || run.Started.Sub(at(want.began)).Abs().Seconds() < 0.25
				return same && (run.Cause == want.cause || run.Cause == OOMCause && want.cause.IsOOM())
			}) {
				t.Errorf("no run ended as %+v", run)
			}
		}
		web := r.web()
		if all := uint64(len(w.runs)); web.Starts.Value > all || web.Exits.Value > all || web.OOMKills.Value+r.counters[0].OOMKills.Value != w.count(OOMOwnLimitCause) {
			t.Errorf("%d runs gave the counters %+v", all, r.counters)
		}
		for _, c := range web.Causes {
			if c.Cause != UnknownCause && c.Cause != OOMCause && c.Count > w.count(c.Cause) {
				t.Errorf("%s is counted %d times, but happened %d times", c.Cause, c.Count, w.count(c.Cause))
			}
		}
	})
}

func TestCgroupsThatAreBadlyTimedInATightLoopAddNoRun(t *testing.T) {
	fixCases(t)
	rapid.Check(t, func(t *rapid.T) {
		r, count := newRig(t), rapid.IntRange(2, 40).Draw(t, "runs")
		period, step := rapid.SampledFrom([]float64{0.6, 2}).Draw(t, "period"), testStep.Seconds()
		steps := make([]Facts, 8)
		stepOf := func(when float64) *Facts { return &steps[int(when/step)] }
		for i := range count {
			began := 1 + float64(i)*period
			ended := began + 0.4
			report := inspection("web", began-0.05, ended+0.05, ended+0.05, 7)
			stepOf(ended + 0.05).Reports = append(stepOf(ended+0.05).Reports, report)

			life := r.life("web", began, ended)
			switch rapid.SampledFrom([]string{"watched", "missed", "found empty", "timed late"}).Draw(t, "its cgroup") {
			case "missed":
				continue
			case "found empty":
				previous := math.Floor(began/step) * step
				ended = (math.Floor(ended/step)+1)*step - 0.01
				life.After, life.Before, life.First, life.Last, life.Began, life.Ended = at(previous), at(ended), time.Time{}, time.Time{}, time.Time{}, time.Time{}
			case "timed late":
				ended += period - 0.2
				life = endOf(life, ended)
			}
			stepOf(ended).Lives = append(stepOf(ended).Lives, life)
		}
		for _, facts := range steps {
			facts.Heard = []Heard{{Source: runtime, Until: r.now.Add(testStep - time.Second)}}
			r.step(facts)
		}
		r.wait()
		r.hasCounts(fmt.Sprintf("web=%d/0,error*%[1]d", count))
	})
}
