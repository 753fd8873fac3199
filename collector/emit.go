package collector

import (
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// An emitter makes the series of one scrape. Its methods take the values of the row's own labels last, and emit
// nothing for a value that is unknown.
type emitter struct {
	out               chan<- prometheus.Metric
	drain             func()
	snapshot          *workload.Snapshot
	dropped           *atomic.Uint64
	counterTimestamps bool

	family    *family
	labels    *labelSet
	timestamp int64
	// pairs has the few values that the family's own labels have taken so far.
	pairs [2]map[string]*dto.LabelPair
	block []series
}

// blockSize is how many series are allocated at once.
const blockSize = 256

func (e *emitter) begin(f *family) {
	e.family, e.labels, e.timestamp = f, &labelSet{}, 0
	for i := range f.by {
		e.pairs[i] = map[string]*dto.LabelPair{}
	}
}

// readAt says when the coming values were read.
func (e *emitter) readAt(t time.Time) {
	if e.counterTimestamps && e.family.kind == counter {
		e.timestamp = t.UnixMilli()
	}
}

func (e *emitter) next(labelValues []string) *series {
	switch {
	case len(e.block) < cap(e.block):
	case e.drain != nil && e.block != nil:
		e.drain()
		e.block = e.block[:0]
	default:
		e.block = make([]series, 0, blockSize)
	}
	e.block = append(e.block, series{family: e.family, labels: e.labels, timestamp: e.timestamp})
	s := &e.block[len(e.block)-1]
	for i, value := range labelValues {
		if s.own[i] = e.pairs[i][value]; s.own[i] == nil {
			s.own[i] = newPair(&e.family.by[i], value)
			e.pairs[i][value] = s.own[i]
		}
	}
	return s
}

func (e *emitter) number(value float64, labelValues ...string) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		e.dropped.Add(1)
		return
	}
	s := e.next(labelValues)
	s.value = value
	e.out <- s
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

func (e *emitter) histogram(h *dto.Histogram) {
	s := e.next(nil)
	s.histogram = h
	e.out <- s
}

// A series is a const metric that shares its workload's label pairs with all the others, and so is cheap to make.
type series struct {
	family    *family
	labels    *labelSet
	own       [2]*dto.LabelPair
	value     float64
	histogram *dto.Histogram
	timestamp int64
}

// Desc implements prometheus.Metric.
func (s *series) Desc() *prometheus.Desc {
	return s.family.desc
}

// Write implements prometheus.Metric.
func (s *series) Write(out *dto.Metric) error {
	s.writeWith(out, &parts{})
	return nil
}

// parts is the memory that a dto.Metric points to.
type parts struct {
	gauge     dto.Gauge
	counter   dto.Counter
	labels    []*dto.LabelPair
	value     float64
	timestamp int64
}

func (s *series) writeWith(out *dto.Metric, p *parts) {
	out.Label, out.Gauge, out.Counter, out.Histogram, out.TimestampMs = slices.Clip(*s.labels), nil, nil, s.histogram, nil
	if s.own[0] != nil {
		p.labels = append(slices.Grow(p.labels[:0], len(out.Label)+len(s.own)), out.Label...)
		for _, pair := range s.own[:len(s.family.by)] {
			at, _ := slices.BinarySearchFunc(p.labels, pair, comparePairs)
			p.labels = slices.Insert(p.labels, at, pair)
		}
		out.Label = p.labels
	}
	p.value, p.timestamp = s.value, s.timestamp
	if s.family.kind == gauge {
		p.gauge.Value, out.Gauge = &p.value, &p.gauge
	}
	if s.family.kind == counter {
		p.counter.Value, out.Counter = &p.value, &p.counter
	}
	if s.timestamp != 0 {
		out.TimestampMs = &p.timestamp
	}
}
