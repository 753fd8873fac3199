package workload

import (
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
)

func TestAWatermarkIsHeldAndThenGivesWay(t *testing.T) {
	r := newRig(t)
	r.add("a", simnode.Cgroup{})
	for at := 0; at <= 140; at += 10 {
		used := map[int]uint64{0: 100, 60: 90}[at]
		r.set("a", simnode.Cgroup{Anon: max(used, 10)})
		want := Watermarks{High: 10, Low: 10}
		switch {
		case at == 0:
			want = Watermarks{High: 100, Low: 100}
		case at < 65:
			want.High = 100
		case at < 125:
			want.High = 90
		}
		equal(t, (time.Duration(at) * time.Second).String(), r.stepTo("a").Memory.Watermarks, procfs.Some(want))
	}
}

func TestSubStepsCatchABurst(t *testing.T) {
	const interval = time.Second
	r := newRig(t, func(c *Config) { c.WatermarkInterval = interval })
	r.add("a", simnode.Cgroup{Anon: 10})
	r.step()
	var usage uint64
	for i := range uint64(300) {
		c := simnode.Cgroup{Anon: 10 + i}
		if i == 294 {
			usage, c.Anon = 2*second, 5000
		}
		c.User = usage
		r.set("a", c)
		r.pass(interval)
		r.sampler.subStep()
		if i%10 == 9 {
			r.sampler.Step()
		}
	}
	w := r.get("a")
	equal(t, "cores over the step", w.CPU.Rates.Cores, f(0.2))
	equal(t, "cpu", w.CPU.Watermarks, procfs.Some(Watermarks{High: 2, Low: 0}))
	equal(t, "memory", w.Memory.Watermarks, procfs.Some(Watermarks{High: 5000, Low: 240}))
}

func TestTheSummaryAndHistograms(t *testing.T) {
	r := newRig(t)
	r.add("a", simnode.Cgroup{Quota: 50_000, Anon: 95, MemoryMax: 100})
	r.add("b", simnode.Cgroup{Anon: 5}).Kind = VM
	first := r.step()
	equal(t, "throttled at the first step", first.Node.Summary.Throttled, noCount)

	r.set("a", simnode.Cgroup{Quota: 50_000, Anon: 95, MemoryMax: 100, User: 5 * second, Periods: 100, ThrottledPeriods: 1})
	r.set("b", simnode.Cgroup{Anon: 5, User: 20 * second})
	s := r.step().Node.Summary
	equal(t, "kinds", []uint64{s.Containers, s.Processes, s.VMs}, []uint64{1, 0, 1})
	equal(t, "throttled and near the limit", []procfs.Maybe[uint64]{s.Throttled, s.NearMemoryLimit}, []procfs.Maybe[uint64]{n(1), n(1)})
	equal(t, "cpu stats", s.CPU.Latest, Stats{N: 2, Min: 0.5, Max: 2, Sum: 2.5, SumOfSquares: 4.25})
	equal(t, "native buckets", s.CPU.Exponential.Counts, map[int]int64{-8: 1, 8: 1})
	equal(t, "the exemplar up to 0.5", s.CPU.Exemplars[5].ID, "a")
	equal(t, "memory observations", s.WorkingSet.Histogram.Counts[0], 4)
	equal(t, "a's histogram", *r.get("a").CPU.Histogram, Histogram{Bounds: []float64{0.5, 1}, Counts: []uint64{1, 0, 0}, Sum: 0.5})
	equal(t, "b's histogram", r.get("b").CPU.Histogram.Counts, []uint64{0, 0, 1})

	equal(t, "the first snapshot's observations", first.Node.Summary.WorkingSet.Histogram.Counts[0], 2)
	equal(t, "the first snapshot's histogram", first.Workloads[0].CPU.Histogram.Counts, []uint64{0, 0, 0})
}
