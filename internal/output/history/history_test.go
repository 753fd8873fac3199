package history

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

const step = 15 * time.Second

// A rig feeds a Store at a steady step.
type rig struct {
	*Store
	now       time.Time
	incidents []runs.Incident
}

func newRig(window time.Duration) *rig {
	return &rig{Store: New(window), now: time.Unix(1_700_000_000, 0)}
}

func (r *rig) step(workloads ...workload.Workload) {
	r.now = r.now.Add(step)
	r.Record(&workload.Snapshot{Time: r.now, Step: step, Workloads: workloads, Views: runs.Views{Incidents: r.incidents}})
}

func (r *rig) idle(steps int) {
	for range steps {
		r.step()
	}
}

func (r *rig) keeps(id string) bool {
	_, kept := r.Of(id)
	return kept
}

// expect compares one series of the workload a with a text in which a dash is unknown.
func (r *rig) expect(t *testing.T, series Series, want string) {
	t.Helper()
	past, _ := r.Of("a")
	var got []string
	for _, v := range past.Values[series] {
		got = append(got, map[bool]string{true: fmt.Sprint(v.Value), false: "-"}[v.OK])
	}
	if strings.Join(got, " ") != want {
		t.Errorf("series %d is %v, want [%s]", series, got, want)
	}
}

// using returns a workload of which several series are n, or n hundredths.
func using(id string, n uint64) workload.Workload {
	w := workload.Workload{Target: &workload.Target{ID: id}}
	w.CPU.Rates.Cores, w.CPU.Rates.Throttled = procfs.Some(float64(n)), procfs.Some(float64(n)/100)
	w.Memory.WorkingSet, w.Memory.Headroom = procfs.Some(n<<20), procfs.Some(n)
	return w
}

func TestStepsThatShareAPointKeepTheWorst(t *testing.T) {
	r := newRig(3 * MaxPoints * step)
	for _, n := range []uint64{2, 9, 4, 5, 0, 3, 7} {
		w := using("a", n)
		if n == 4 {
			w.Memory.Headroom = procfs.Maybe[uint64]{}
		}
		r.step(w)
	}
	r.expect(t, CPU, "9 5 7")
	r.expect(t, Throttled, "0.09 0.05 0.07")
	r.expect(t, Headroom, "2 0 7")
	r.expect(t, IOStall, "- - -")
	past, _ := r.Of("a")
	if want := []time.Time{r.now.Add(-4 * step), r.now.Add(-step), r.now}; !slices.EqualFunc(past.Times, want, time.Time.Equal) {
		t.Errorf("the times are %v, want %v", past.Times, want)
	}
}

func TestAGapOrARestartPartsThePoints(t *testing.T) {
	for name, interrupt := range map[string]func(*rig, *workload.Workload){
		"it is away for a step":  func(r *rig, _ *workload.Workload) { r.step() },
		"the steps stop":         func(r *rig, _ *workload.Workload) { r.now = r.now.Add(2 * step) },
		"it has a new cgroup":    func(_ *rig, w *workload.Workload) { w.Inode++ },
		"its cpu time goes back": func(_ *rig, w *workload.Workload) { w.CPU.Usage.Value-- },
	} {
		for _, stepsPerPoint := range []int{1, 10} {
			t.Run(fmt.Sprintf("%s/%d", name, stepsPerPoint), func(t *testing.T) {
				r := newRig(time.Duration(stepsPerPoint) * MaxPoints * step)
				before, after := using("a", 8), using("a", 1)
				before.CPU.Usage, after.CPU.Usage = procfs.Some[uint64](50), procfs.Some[uint64](50)
				r.step(before)
				interrupt(r, &after)
				r.step(after)
				r.expect(t, CPU, "8 - 1")
			})
		}
	}
}

func TestEachPointHasTheLimitOfItsLastStep(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, w := newRig(time.Duration(rapid.SampledFrom([]int{1, 3}).Draw(t, "steps a point"))*MaxPoints*step), using("a", 1)
		truth := map[int64]procfs.Maybe[uint64]{}
		for _, gibibytes := range rapid.SliceOfN(rapid.Uint64Range(0, 3), 1, 500).Draw(t, "limits") {
			if gibibytes == 0 {
				w.Inode++
			} else {
				w.Memory.Limit = procfs.Some(gibibytes << 30)
			}
			r.step(w)
			truth[r.now.UnixNano()] = w.Memory.Limit
		}
		past, _ := r.Of("a")
		for i, at := range past.Times {
			if got, want := past.LimitsAt[i].Memory, truth[at.UnixNano()]; got != want {
				t.Fatalf("point %d has the limit %v, want %v", i, got, want)
			}
		}
		if kept := len(r.trails["a"].changes); kept > MaxPoints {
			t.Fatalf("%d changes are kept", kept)
		}
	})
}

func TestAnEndedWorkloadKeepsAllItsPointsForTheWindow(t *testing.T) {
	r := newRig(MaxPoints * step)
	for range 2 * MaxPoints {
		r.step(using("a", 1))
	}
	ended := r.now
	r.idle(MaxPoints)
	if past, _ := r.Of("a"); past.Running || len(past.Times) != MaxPoints || !past.Times[MaxPoints-1].Equal(ended) {
		t.Errorf("running: %v, at the times %v; want %d up to %v", past.Running, past.Times, MaxPoints, ended)
	}
	r.step()
	if r.keeps("a") {
		t.Error("it is kept past the window")
	}
}

func TestTheEndedThatStayAreThoseWithAnIncidentAndThenTheLatest(t *testing.T) {
	const jobs = MaxEnded + 50
	r := newRig(24 * time.Hour)
	r.step(using("victim", 1))
	for i := range jobs {
		// It is told a step late, and then folded into another's.
		r.incidents = nil
		if i == 1 {
			r.incidents = []runs.Incident{{Who: runs.Who{ID: "victim"}, Time: r.now}}
		}
		r.step(using(fmt.Sprint("job-", i), 1))
	}
	r.idle(graceSteps + 1)
	for id, want := range map[string]bool{"victim": true, "job-50": false, "job-51": true, fmt.Sprint("job-", jobs-1): true} {
		if r.keeps(id) != want {
			t.Errorf("%s: kept is %v", id, !want)
		}
	}
}

func TestAWindowOfZeroKeepsNothing(t *testing.T) {
	r := newRig(0)
	r.step(using("a", 1))
	if r.keeps("a") {
		t.Error("it keeps a workload")
	}
}

func TestPointsAreFewAndInOrderWhateverHappens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		window := rapid.SampledFrom([]time.Duration{time.Second, time.Minute, 30 * time.Minute, 47 * time.Minute}).Draw(t, "window")
		r, w := newRig(window), using("a", 1)
		for _, event := range rapid.SliceOfN(rapid.IntRange(0, 12), 1, 400).Draw(t, "events") {
			switch event {
			case 0:
				r.step()
			case 1:
				w.Inode++
			case 2:
				r.now = r.now.Add(10 * step)
			case 3:
				r.now = r.now.Add(-time.Hour)
			}
			r.step(w)
		}
		past, _ := r.Of("a")
		n := len(past.Times)
		if n > MaxPoints || !slices.IsSortedFunc(past.Times, time.Time.Compare) || !past.Times[n-1].Equal(r.now) || r.now.Sub(past.Times[0]) > window {
			t.Fatalf("at %v the times are %v", r.now, past.Times)
		}
		_, lines := r.Sparklines()
		if got := slices.Collect(lines)[0].CPU[SparklineColumns-1]; got != SparklineHeight {
			t.Fatalf("the sparkline ends at a height of %d", got)
		}
	})
}

func TestSparklinesKeepPeaksAndBreaks(t *testing.T) {
	r := newRig(2 * SparklineColumns * step)
	for i := range 2*SparklineColumns + 1 {
		switch {
		case i == 5:
			r.step(using("a", 24))
		case i < 20:
			r.step(using("a", 6))
		case i < 24:
			r.step()
		default:
			r.step(using("a", 12))
		}
	}
	span, lines := r.Sparklines()
	line := slices.Collect(lines)[0]
	want := "15m0s [4 4 16 4 4 4 4 4 4 4 -1 -1 8 8 8 8 8 8 8 8 8 8 8 8 8 8 8 8 8 8] [12]"
	if got := fmt.Sprint(span, line.CPU, line.Breaks); got != want || line.WorkingSet != line.CPU {
		t.Errorf("got %s and %v,\nwant %s", got, line.WorkingSet, want)
	}
}

func TestAYoungSparklineHasNoHoles(t *testing.T) {
	r := newRig(MaxPoints * step)
	for range 3 {
		r.step(using("a", 1))
	}
	if _, lines := r.Sparklines(); slices.Min(slices.Collect(lines)[0].CPU[:]) != SparklineHeight {
		t.Errorf("got %v", slices.Collect(lines))
	}
}

func TestAWorkloadCostsAtMost5KiB(t *testing.T) {
	live := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	workloads := make([]workload.Workload, 1000)
	for i := range workloads {
		w := &workloads[i]
		*w = using(fmt.Sprintf("%064d", i), 1)
		w.NICs, w.Devices = make([]workload.NIC, 1), make([]workload.Device, 1)
		w.NICs[0].PerSecond.OK, w.Devices[0].PerSecond.OK = true, true
		w.Pressure.Rates.CPU.OK, w.Pressure.Rates.Memory.OK, w.Pressure.Rates.IO.OK = true, true, true
	}
	before, r := live(), newRig(MaxPoints*step)
	for range MaxPoints + 10 {
		r.step(workloads...)
	}
	each := (live() - before) / uint64(len(workloads))
	t.Logf("%d bytes a workload", each)
	if each > 5<<10 || !r.keeps(workloads[0].ID) {
		t.Error("that is over 5 KiB, or nothing was kept")
	}
}
