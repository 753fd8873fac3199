package otlp

import (
	"cmp"
	"time"

	"github.com/lightstep/go-expohisto/structure"
)

// totals add the intervals up, for a receiver that takes no deltas.
type totals struct {
	// start is the opening of the first interval.
	start       time.Time
	cpu, memory *structure.Float64
	skipped     uint64
}

func newTotals() *totals {
	return &totals{cpu: newHistogram(), memory: newHistogram()}
}

// add returns the interval from the start to the end of in. It is valid until the next call.
func (t *totals) add(in interval) interval {
	if in.snapshot == nil {
		return in
	}
	t.start = cmp.Or(t.start, in.opening)
	t.cpu.MergeFrom(in.cpu)
	t.memory.MergeFrom(in.memory)
	t.skipped += in.skipped
	return interval{snapshot: in.snapshot, opening: t.start, cpu: t.cpu, memory: t.memory, skipped: t.skipped}
}

// window stretches an export's own window back to the start. It ends at the snapshot, as all the other points do.
func (t *totals) window(in interval, w window) window {
	t.start = cmp.Or(t.start, w.start)
	if in.snapshot == nil {
		return window{t.start, w.end}
	}
	return window{t.start, in.snapshot.Time}
}
