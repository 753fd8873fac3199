package history

import (
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// seriesNames are those of the state file. Add to them, and change none.
var seriesNames = [seriesCount]string{
	CPU: "cpu", WorkingSet: "working_set", Headroom: "headroom", NetworkReceived: "received", NetworkSent: "sent", DiskRead: "read", DiskWritten: "written",
	Throttled: "throttled", GroupThrottled: "group_throttled", CPUStall: "cpu_stall", MemoryStall: "memory_stall", IOStall: "io_stall",
}

// An Excerpt is a stretch of one workload's past that can be stored. The json names are those of the state file.
type Excerpt struct {
	Kind              workload.Kind `json:"kind"`
	Cgroup            string        `json:"cgroup"`
	CPULimitShared    bool          `json:"cpu_limit_shared,omitzero"`
	MemoryLimitShared bool          `json:"memory_limit_shared,omitzero"`
	// Times are in milliseconds since 1970.
	Times []int64 `json:"times"`
	// Values has the series of which some value is known. One that is not is negative.
	Values map[string][]float32 `json:"values"`
	Limits []limitsFrom         `json:"limits"`
}

// limitsFrom holds from one index of an Excerpt's times to that of the next.
type limitsFrom struct {
	Index  int                   `json:"index"`
	CPU    procfs.Maybe[float64] `json:"cpu,omitzero"`
	Memory procfs.Maybe[uint64]  `json:"memory,omitzero"`
}

// Excerpt returns the points of a workload in the stretch of some length before end, or nil if there are none. The id is
// as the outputs spell it.
func (s *Store) Excerpt(id string, end time.Time, length time.Duration) *Excerpt {
	past, _ := s.Of(id)
	first, _ := slices.BinarySearchFunc(past.Times, end.Add(-length), time.Time.Compare)
	last, _ := slices.BinarySearchFunc(past.Times, end.Add(tickLength), time.Time.Compare)
	// A point has the time of its last step, so the first after end may have the steps just before it.
	if last < len(past.Times) && !past.isGap(last) && (past.unbrokenSince.Before(end) || last > first && !past.isGap(last-1)) {
		last++
	}
	e := &Excerpt{CPULimitShared: past.CPULimitShared, MemoryLimitShared: past.MemoryLimitShared, Values: map[string][]float32{}}
	for i := first; i < last; i++ {
		e.Times = append(e.Times, past.Times[i].UnixMilli())
		if limits := past.LimitsAt[i]; i == first || limits != past.LimitsAt[i-1] {
			e.Limits = append(e.Limits, limitsFrom{i - first, limits.CPU, limits.Memory})
		}
	}
	for series, name := range seriesNames {
		if values := past.Values[series][first:last]; slices.ContainsFunc(values, isKnown) {
			e.Values[name] = packed(values)
		}
	}
	if len(e.Values) == 0 {
		return nil
	}
	e.Kind, e.Cgroup = past.Kind, past.Cgroup
	return e
}

func isKnown(v procfs.Maybe[float32]) bool {
	return v.OK
}

func (p *Past) isGap(i int) bool {
	return !slices.ContainsFunc(p.Values[:], func(values []procfs.Maybe[float32]) bool { return values[i].OK })
}

func packed(values []procfs.Maybe[float32]) []float32 {
	numbers := make([]float32, len(values))
	for i, v := range values {
		numbers[i] = v.Value
		if !v.OK {
			numbers[i] = unknown
		}
	}
	return numbers
}

// Past returns the excerpt as the past of a workload with these names.
func (e *Excerpt) Past(names workload.Target) Past {
	names.Kind, names.Cgroup = e.Kind, e.Cgroup
	past := Past{Last: Last{Target: &names, CPULimitShared: e.CPULimitShared, MemoryLimitShared: e.MemoryLimitShared}}
	var limits Limits
	for i, at := range e.Times {
		if j := slices.IndexFunc(e.Limits, func(l limitsFrom) bool { return l.Index == i }); j >= 0 {
			limits = Limits{CPU: e.Limits[j].CPU, Memory: e.Limits[j].Memory}
		}
		past.Times, past.LimitsAt = append(past.Times, time.UnixMilli(at)), append(past.LimitsAt, limits)
		for series, name := range seriesNames {
			var value procfs.Maybe[float32]
			if values := e.Values[name]; i < len(values) && values[i] >= 0 {
				value = procfs.Some(values[i])
			}
			past.Values[series] = append(past.Values[series], value)
		}
		if !past.isGap(i) {
			past.Limits = limits
		}
	}
	return past
}
