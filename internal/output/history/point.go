package history

import (
	"math"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A Series is one of the values that are kept.
type Series int

// The series. Amounts come first, and then shares of a whole.
const (
	CPU Series = iota
	WorkingSet
	Headroom
	NetworkReceived
	NetworkSent
	DiskRead
	DiskWritten
	Throttled
	GroupThrottled
	CPUStall
	MemoryStall
	IOStall

	seriesCount
	firstShare = Throttled
)

const (
	// unknown is below every real value, so that a peak passes over it.
	unknown = -1
	// wholeShare is what a share of 1 is kept as.
	wholeShare = 10_000
)

// A point has the extremes of some steps of one workload. Its narrow types keep a trail near 5 KiB.
type point struct {
	// at is the time of the last of those steps.
	at      tick
	amounts [firstShare]float32
	shares  [seriesCount - firstShare]int16
}

// gap has no values. It parts the points before it from those after.
var gap = pointOf(&workload.Workload{Target: &workload.Target{}}, nil, 0)

func pointOf(w *workload.Workload, groups []workload.Group, at tick) point {
	received, sent := w.NetworkRates()
	read, written := w.DiskRates()
	stalls := &w.Pressure.Rates
	return point{
		at: at,
		amounts: [...]float32{
			CPU: amount(w.CPU.Rates.Cores), WorkingSet: amount(w.Memory.WorkingSet), Headroom: amount(w.Memory.Headroom),
			NetworkReceived: amount(received), NetworkSent: amount(sent), DiskRead: amount(read), DiskWritten: amount(written),
		},
		shares: [...]int16{
			Throttled - firstShare: share(w.CPU.Rates.Throttled), GroupThrottled - firstShare: share(w.GroupThrottled(groups)),
			CPUStall - firstShare: share(stalls.CPU), MemoryStall - firstShare: share(stalls.Memory), IOStall - firstShare: share(stalls.IO),
		},
	}
}

func amount[T uint64 | float64](value procfs.Maybe[T]) float32 {
	if !value.OK {
		return unknown
	}
	return float32(value.Value)
}

func share(value procfs.Maybe[float64]) int16 {
	if !value.OK {
		return unknown
	}
	return int16(math.Round(min(value.Value, 1) * wholeShare))
}

// merge takes in a later step, and keeps the worse of each value.
func (p *point) merge(later *point) {
	p.at = later.at
	for series, value := range later.amounts {
		if kept := &p.amounts[series]; Series(series) == Headroom && value != unknown && *kept != unknown {
			*kept = min(*kept, value)
		} else {
			*kept = max(*kept, value)
		}
	}
	for i, value := range later.shares {
		p.shares[i] = max(p.shares[i], value)
	}
}

func (p *point) isGap() bool {
	return p.amounts == gap.amounts && p.shares == gap.shares
}

func (p *point) value(series Series) procfs.Maybe[float32] {
	var value float32
	if series < firstShare {
		value = p.amounts[series]
	} else {
		value = float32(p.shares[series-firstShare]) / wholeShare
	}
	if value < 0 {
		return procfs.Maybe[float32]{}
	}
	return procfs.Some(value)
}
