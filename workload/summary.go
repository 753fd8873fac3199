package workload

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/stats"
)

// NearMemoryLimitShare is the working set's share of the effective memory limit, above which a Summary counts a workload.
const NearMemoryLimitShare = 0.9

// Summary describes all workloads in figures whose number does not grow with them.
type Summary struct {
	Containers, Processes, VMs uint64
	// Throttled counts the workloads that met their own quota in this step. It is unknown at the first.
	Throttled procfs.Maybe[uint64]
	// NearMemoryLimit counts the workloads whose working set is above 90% of their limit.
	NearMemoryLimit procfs.Maybe[uint64]
	// CPU is in cores, WorkingSet in bytes.
	CPU, WorkingSet Distribution
}

// A Distribution takes one observation per workload and step.
type Distribution struct {
	// Histogram, Exponential and Exemplars cover every step so far.
	Histogram   Histogram
	Exponential Exponential
	// Exemplars has the latest observation in each bucket of Histogram.
	Exemplars []Exemplar
	// Latest covers this step alone.
	Latest Stats
}

// Histogram counts observations. Counts is not cumulative, and its last entry is for those above every bound.
type Histogram struct {
	Bounds []float64
	Counts []uint64
	Sum    float64
}

// Exponential counts observations in the buckets of a Prometheus native histogram.
type Exponential struct {
	Schema        int32
	ZeroThreshold float64
	Zeros         uint64
	Counts        map[int]int64
}

// Exemplar names the workload behind an observation. An empty ID means that there is none.
type Exemplar struct {
	ID, Appname string
	Value       float64
	Time        time.Time
}

// Stats sums up observations. Min and Max mean nothing when N is zero.
type Stats struct {
	N                           uint64
	Min, Max, Sum, SumOfSquares float64
}

// summary keeps the node's distributions between steps.
type summary struct {
	cpu, workingSet stats.Distribution
}

func newSummary() summary {
	const mebibyte = 1 << 20
	return summary{
		cpu: stats.NewDistribution(1.0/(1<<16), 0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32),
		workingSet: stats.NewDistribution(0, mebibyte, 4*mebibyte, 16*mebibyte, 64*mebibyte, 256*mebibyte,
			1024*mebibyte, 4096*mebibyte, 16384*mebibyte, 65536*mebibyte),
	}
}

// add takes in one step's workloads.
func (s *summary) add(workloads []Workload, now time.Time) *Summary {
	var sum Summary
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
			s.cpu.Observe(stats.Exemplar{ID: w.ID, Appname: w.Appname, Value: rates.Cores.Value, Time: now})
			tally(&sum.Throttled, rates.Throttled.Value > 0)
		}
		if used, limit := w.Memory.WorkingSet, w.Memory.Limit; used.OK {
			s.workingSet.Observe(stats.Exemplar{ID: w.ID, Appname: w.Appname, Value: float64(used.Value), Time: now})
			tally(&sum.NearMemoryLimit, limit.OK && float64(used.Value) > NearMemoryLimitShare*float64(limit.Value))
		}
	}
	sum.CPU, sum.WorkingSet = distributionOf(s.cpu.EndStep()), distributionOf(s.workingSet.EndStep())
	return &sum
}

func tally(count *procfs.Maybe[uint64], counts bool) {
	count.OK = true
	if counts {
		count.Value++
	}
}

func distributionOf(d stats.Distribution) Distribution {
	exemplars := make([]Exemplar, len(d.Exemplars))
	for i, one := range d.Exemplars {
		exemplars[i] = Exemplar(one)
	}
	return Distribution{Histogram: Histogram(d.Histogram), Exponential: Exponential(d.Exponential), Exemplars: exemplars, Latest: Stats(d.Latest)}
}
