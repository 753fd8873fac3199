package stats

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// A Workload is the earlier readings of one.
type Workload struct {
	previous Counters
	subStep  timedUsage
	// These outlive a restart of the workload, so that a peak which ended it stays in view.
	cpuMarks, memoryMarks extremes
	histogram             *Histogram
	refused               uint64
	lastRefusal           time.Time
}

// timedUsage is the cpu time at a sub-step.
type timedUsage struct {
	at    procfs.Maybe[time.Duration]
	usage procfs.Maybe[uint64]
}

// Interrupt makes sure that no rate spans this moment.
func (w *Workload) Interrupt() {
	w.previous, w.subStep = Counters{}, timedUsage{}
}

// InterruptNetwork does so for the interfaces alone.
func (w *Workload) InterruptNetwork() {
	w.previous.NetworkAt = procfs.Maybe[time.Duration]{}
}

// Rates takes a step's counters, and sets the rates since the last. The error is why there are none at all.
func (w *Workload) Rates(current *Counters, quota procfs.Maybe[procfs.CPUMax], rates *Rates) error {
	err := rates.between(&w.previous, current, quota)
	devices, interfaces := w.previous.Devices[:0], w.previous.Interfaces[:0]
	w.previous = *current
	devices, interfaces = append(devices, current.Devices...), append(interfaces, current.Interfaces...)
	w.previous.Devices, w.previous.Interfaces = devices, interfaces
	return err
}

// LastRefusal takes a step's count of refused forks, and returns the step at which it last rose. What the exporter's
// first step finds may be of any age.
func (w *Workload) LastRefusal(refused procfs.Maybe[uint64], now time.Time, firstStep bool) time.Time {
	if refused.OK {
		// A count that falls is that of a new cgroup.
		if refused.Value != w.refused && refused.Value > 0 && !firstStep {
			w.lastRefusal = now
		}
		w.refused = refused.Value
	}
	return w.lastRefusal
}

// Watermarks takes a step's readings, and returns the extremes of those that are less than hold ago.
func (w *Workload) Watermarks(cores procfs.Maybe[float64], workingSet procfs.Maybe[uint64], now, hold time.Duration) (cpu, memory procfs.Maybe[Watermarks]) {
	if cores.OK {
		w.cpuMarks.observe(cores.Value)
	}
	w.observeWorkingSet(workingSet)
	return w.cpuMarks.endStep(now, hold), w.memoryMarks.endStep(now, hold)
}

func (w *Workload) observeWorkingSet(bytes procfs.Maybe[uint64]) {
	if bytes.OK {
		w.memoryMarks.observe(float64(bytes.Value))
	}
}

// SubStep takes readings for the watermarks, which come at an interval between the steps.
func (w *Workload) SubStep(at procfs.Maybe[time.Duration], usage, workingSet procfs.Maybe[uint64], interval time.Duration) {
	w.observeWorkingSet(workingSet)
	before := w.subStep
	seconds := secondsBetween(before.at, at)
	// The kernel adds up cpu time tick by tick, so a much shorter interval would show bursts that never were.
	if !at.OK || before.at.OK && seconds < interval.Seconds()/2 {
		return
	}
	w.subStep = timedUsage{at: at, usage: usage}
	if before.usage.OK && usage.OK && usage.Value >= before.usage.Value {
		w.cpuMarks.observe(float64(usage.Value-before.usage.Value) / 1e6 / seconds)
	}
}

// Histogram takes a step's cores, and returns a histogram of all so far that no later step changes.
func (w *Workload) Histogram(cores procfs.Maybe[float64], bounds []float64) *Histogram {
	next := newHistogram(bounds)
	if w.histogram != nil {
		next = w.histogram.clone()
	}
	if cores.OK {
		next.observe(cores.Value)
	}
	w.histogram = &next
	return w.histogram
}
