package collector

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/series"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// An emitter is what a row writes its series with. Its methods take the values of the row's own labels last, and
// emit nothing for a value that is unknown.
type emitter struct {
	out               *series.Writer
	family            *series.Family
	snapshot          *workload.Snapshot
	dropped           *atomic.Uint64
	counterTimestamps bool
}

func (e *emitter) begin(family *series.Family) {
	e.family = family
	e.out.Begin(family)
}

// readAt says when the coming values were read.
func (e *emitter) readAt(t time.Time) {
	if e.counterTimestamps && e.family.Type == counter {
		e.out.Timestamp = t.UnixMilli()
	}
}

func (e *emitter) number(value float64, labelValues ...string) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		e.dropped.Add(1)
		return
	}
	e.out.Number(value, labelValues...)
}

func (e *emitter) float(m procfs.Maybe[float64]) {
	if m.OK {
		e.number(m.Value)
	}
}

func (e *emitter) count(m procfs.Maybe[uint64], labelValues ...string) {
	if m.OK {
		e.number(float64(m.Value), labelValues...)
	}
}

// seconds takes microseconds.
func (e *emitter) seconds(m procfs.Maybe[uint64], labelValues ...string) {
	if m.OK {
		e.number(float64(m.Value)/1e6, labelValues...)
	}
}

// limit emits nothing where there is no limit.
func (e *emitter) limit(m procfs.Maybe[uint64]) {
	if m.Value != procfs.Unlimited {
		e.count(m)
	}
}

func (e *emitter) flag(set bool, labelValues ...string) {
	if set {
		e.number(1, labelValues...)
	} else {
		e.number(0, labelValues...)
	}
}

func epochSeconds(t time.Time) float64 {
	return float64(t.UnixMilli()) / 1e3
}
