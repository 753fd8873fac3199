package history

import (
	"iter"
	"maps"
	"math"
	"slices"
	"time"
)

// A sparkline is as fine as a row of the page can show.
const (
	SparklineColumns = 30
	SparklineHeight  = 16
)

// The top of a sparkline is at least this high, so that noise stays flat.
const (
	leastTopCores = 0.05
	leastTopBytes = 1 << 20
)

// A Sparkline is the shape of one workload's past, in columns that cover equal times.
type Sparkline struct {
	ID              string
	CPU, WorkingSet Heights
	// Breaks are the columns that a gap or a restart parts from the one before.
	Breaks []int
}

// Heights are the columns' peaks, from 0 to SparklineHeight. A negative one is unknown.
type Heights [SparklineColumns]int8

// Sparklines returns the time that the sparklines cover, which is less than the window while the Store is young, and one
// for each workload in the order of their ids. A slow reader holds up no step.
func (s *Store) Sparklines() (time.Duration, iter.Seq[Sparkline]) {
	s.mu.Lock()
	ids, span := slices.Collect(maps.Keys(s.trails)), min(s.window, s.age)
	from, to := ticksOf(s.age-span), ticksOf(s.age)
	s.mu.Unlock()
	slices.Sort(ids)
	return span, func(yield func(Sparkline) bool) {
		for _, id := range ids {
			if line, kept := s.sparkline(id, from, to); kept && !yield(line) {
				return
			}
		}
	}
}

func (s *Store) sparkline(id string, from, to tick) (Sparkline, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.trails[id]
	if t == nil {
		return Sparkline{}, false
	}
	line := Sparkline{ID: id}
	var columns [SparklineColumns]point
	for i := range columns {
		columns[i] = gap
	}
	previous, parted := -1, false
	for p := range t.ring.since(from) {
		if p.isGap() {
			parted = true
			continue
		}
		column := SparklineColumns - 1
		if p.at < to {
			column = int(uint64(p.at-from) * SparklineColumns / uint64(to-from))
		}
		// A point stands for the time since the one before, which may be several columns.
		first := column
		if previous >= 0 && !parted {
			first = min(previous+1, column)
		} else if previous >= 0 {
			line.Breaks = append(line.Breaks, column)
			if column == previous && column+1 < SparklineColumns {
				line.Breaks = append(line.Breaks, column+1) // The column has both runs, so it stands alone.
			}
		}
		for i := first; i <= column; i++ {
			columns[i].merge(&p)
		}
		previous, parted = column, false
	}
	slices.Sort(line.Breaks)
	line.Breaks = slices.Compact(line.Breaks)
	line.CPU, line.WorkingSet = heightsOf(&columns, CPU, leastTopCores), heightsOf(&columns, WorkingSet, leastTopBytes)
	return line, true
}

func heightsOf(columns *[SparklineColumns]point, series Series, top float32) Heights {
	for i := range columns {
		top = max(top, columns[i].value(series).Value)
	}
	var heights Heights
	for i := range columns {
		heights[i] = unknown
		if value := columns[i].value(series); value.OK {
			heights[i] = int8(math.Round(float64(value.Value / top * SparklineHeight)))
		}
	}
	return heights
}
