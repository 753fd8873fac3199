package workload

import (
	"maps"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

const (
	// nativeSchema makes each exponential bucket 9% wider than the last.
	nativeSchema = 3
	// nearLimit is the share of its memory limit from which a workload counts as near it.
	nearLimit = 0.9
)

// summary keeps the node's distributions between steps.
type summary struct {
	cpu, workingSet Distribution
}

func newSummary() summary {
	const mebibyte = 1 << 20
	return summary{
		cpu: newDistribution(1.0/(1<<16), 0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32),
		workingSet: newDistribution(0, mebibyte, 4*mebibyte, 16*mebibyte, 64*mebibyte, 256*mebibyte,
			1024*mebibyte, 4096*mebibyte, 16384*mebibyte, 65536*mebibyte),
	}
}

func newDistribution(zeroThreshold float64, bounds ...float64) Distribution {
	return Distribution{
		Histogram:   newHistogram(bounds),
		Exponential: Exponential{Schema: nativeSchema, ZeroThreshold: zeroThreshold, Counts: map[int]int64{}},
		Exemplars:   make([]Exemplar, len(bounds)+1),
	}
}

// add takes in one step's workloads.
func (s *summary) add(workloads []Workload, now time.Time) *Summary {
	var sum Summary
	s.cpu.Latest, s.workingSet.Latest = Stats{}, Stats{}
	// A count is known as soon as it could be told for one workload, or when there are none.
	sum.Throttled.OK, sum.NearMemoryLimit.OK = len(workloads) == 0, len(workloads) == 0
	for i := range workloads {
		w := &workloads[i]
		switch w.Kind {
		case Container:
			sum.Containers++
		case Process:
			sum.Processes++
		case VM:
			sum.VMs++
		}
		if rates := &w.CPU.Rates; rates.Cores.OK {
			s.cpu.observe(rates.Cores.Value, w, now)
			tally(&sum.Throttled, rates.Throttled.Value > 0)
		}
		if used, limit := w.Memory.WorkingSet, w.Memory.Limit; used.OK {
			s.workingSet.observe(float64(used.Value), w, now)
			tally(&sum.NearMemoryLimit, limit.OK && float64(used.Value) > nearLimit*float64(limit.Value))
		}
	}
	sum.CPU, sum.WorkingSet = s.cpu.clone(), s.workingSet.clone()
	return &sum
}

func tally(count *procfs.Maybe[uint64], counts bool) {
	count.OK = true
	if counts {
		count.Value++
	}
}

func (d *Distribution) observe(value float64, w *Workload, now time.Time) {
	d.Exemplars[d.Histogram.observe(value)] = Exemplar{ID: w.ID, Appname: w.Appname, Value: value, Time: now}
	d.Exponential.observe(value)
	d.Latest.observe(value)
}

func (d *Distribution) clone() Distribution {
	c := *d
	c.Histogram, c.Exponential.Counts, c.Exemplars = d.Histogram.clone(), maps.Clone(d.Exponential.Counts), slices.Clone(d.Exemplars)
	return c
}
