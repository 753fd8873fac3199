package collector

import (
	"encoding/binary"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// blockSize is how many series are allocated at once.
const blockSize = 128

// An emitter is what a row writes its series with. Its methods take the values of the row's own labels last, and
// emit nothing for a value that is unknown.
type emitter struct {
	out               func(prometheus.Metric)
	snapshot          *workload.Snapshot
	dropped           *atomic.Uint64
	counterTimestamps bool

	// These are those of the coming series.
	family    *family
	item      *labelSet
	timestamp int64

	// variants are those seen so far, by the family's name and the values. key is where those are joined.
	variants map[string]*variant
	key      []byte
	// unused is the rest of the latest block.
	unused []constMetric
}

// begin says what the coming series belong to.
func (e *emitter) begin(f *family, item *labelSet) {
	e.family, e.item, e.timestamp = f, item, 0
}

func (e *emitter) emit(value float64, histogram *dto.Histogram, labelValues []string) {
	if len(e.unused) == 0 {
		e.unused = make([]constMetric, blockSize)
	}
	m := &e.unused[0]
	e.unused = e.unused[1:]
	*m = constMetric{variant: e.variant(labelValues), item: e.item, value: value, histogram: histogram, timestamp: e.timestamp}
	e.out(m)
}

func (e *emitter) variant(values []string) *variant {
	if len(values) != len(e.family.by) {
		panic(fmt.Sprintf("%s has the labels %q, but got %d values", e.family.name, e.family.by, len(values)))
	}
	if len(values) == 0 {
		return &e.family.plain
	}
	e.key = append(e.key[:0], e.family.name...)
	for _, value := range values {
		e.key = append(binary.AppendUvarint(append(e.key, 0), uint64(len(value))), value...)
	}
	v := e.variants[string(e.key)]
	if v == nil {
		v = &variant{e.family, newLabels(e.family.by, values...)}
		e.variants[string(e.key)] = v
	}
	return v
}

// readAt says when the coming values were read.
func (e *emitter) readAt(t time.Time) {
	if e.counterTimestamps && e.family.kind == counter {
		e.timestamp = t.UnixMilli()
	}
}

func (e *emitter) number(value float64, labelValues ...string) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		e.dropped.Add(1)
		return
	}
	e.emit(value, nil, labelValues)
}

func (e *emitter) histogram(h *dto.Histogram) {
	e.emit(0, h, nil)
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
func (e *emitter) limit(m procfs.Maybe[uint64], labelValues ...string) {
	if m.Value != procfs.Unlimited {
		e.count(m, labelValues...)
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

// date emits nothing for a zero time.
func (e *emitter) date(at time.Time) {
	if !at.IsZero() {
		e.number(epochSeconds(at))
	}
}
