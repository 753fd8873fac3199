package series

import (
	"fmt"
	"slices"

	dto "github.com/prometheus/client_model/go"
)

// A Writer gathers the series of one family at a time. The next family is written over the same memory.
// The zero value is ready.
type Writer struct {
	// Item has the labels of the workload, or other item, that the coming series belong to.
	Item Labels
	// Timestamp is that of the coming series, in milliseconds. Zero: none.
	Timestamp int64

	family *Family
	out    dto.MetricFamily
	// The first size of series are in use. Each points into the slot of the same index.
	size   int
	series []*dto.Metric
	slots  []*slot
	// Own labels take few values, so their pairs are shared. own has the entries of pairs for family.Own.
	pairs map[string]pairsByValue
	own   []pairsByValue
}

type pairsByValue map[string]*dto.LabelPair

// A slot is the memory of one series.
type slot struct {
	series    dto.Metric
	gauge     dto.Gauge
	counter   dto.Counter
	labels    []*dto.LabelPair
	value     float64
	timestamp int64
}

// Begin starts a family, with no Item and no Timestamp.
func (w *Writer) Begin(family *Family) {
	w.family, w.size, w.Item, w.Timestamp, w.own = family, 0, nil, 0, w.own[:0]
	if w.pairs == nil {
		w.pairs = map[string]pairsByValue{}
	}
	for _, name := range family.Own {
		pairs := w.pairs[name]
		if pairs == nil {
			pairs = pairsByValue{}
			w.pairs[name] = pairs
		}
		w.own = append(w.own, pairs)
	}
}

// Number adds a series of a gauge or a counter. own has a value, of any bytes, for each of the family's own labels.
func (w *Writer) Number(value float64, own ...string) {
	s := w.next(own)
	s.value = value
	if w.family.Type == dto.MetricType_COUNTER {
		s.series.Counter = &s.counter
	} else {
		s.series.Gauge = &s.gauge
	}
}

// Histogram is Number for a histogram.
func (w *Writer) Histogram(histogram *dto.Histogram, own ...string) {
	w.next(own).series.Histogram = histogram
}

// End returns the family, which may have no series. It holds until the next Begin.
func (w *Writer) End() *dto.MetricFamily {
	w.out.Name, w.out.Help, w.out.Type, w.out.Metric = &w.family.Name, &w.family.Help, &w.family.Type, w.series[:w.size]
	return &w.out
}

// Len is how many series End would return.
func (w *Writer) Len() int {
	return w.size
}

// Continue goes on with the same family, over the memory of the series that End returned.
func (w *Writer) Continue() {
	w.size = 0
}

// Release gives up the memory of the series that End returned, so that they hold for good.
func (w *Writer) Release() {
	w.series, w.slots, w.size = w.series[w.size:], w.slots[w.size:], 0
}

// Forget drops the label values seen so far. A Writer that is used for many scrapes needs it between them.
func (w *Writer) Forget() {
	for _, pairs := range w.pairs {
		clear(pairs)
	}
}

func (w *Writer) next(own []string) *slot {
	if len(own) != len(w.own) {
		panic(fmt.Sprintf("%s has the labels %q, but got %d values", w.family.Name, w.family.Own, len(own)))
	}
	if w.size == len(w.slots) {
		w.grow()
	}
	s := w.slots[w.size]
	w.size++
	m := &s.series
	m.Label, m.Gauge, m.Counter, m.Histogram, m.TimestampMs = w.Item, nil, nil, nil, nil
	if len(own) > 0 {
		s.labels = append(s.labels[:0], w.Item...)
		for i, value := range own {
			pair := w.pair(i, value)
			at, _ := slices.BinarySearchFunc(s.labels, pair, byName)
			s.labels = slices.Insert(s.labels, at, pair)
		}
		m.Label = s.labels
	}
	if w.Timestamp != 0 {
		s.timestamp, m.TimestampMs = w.Timestamp, &s.timestamp
	}
	return s
}

func (w *Writer) pair(label int, value string) *dto.LabelPair {
	pair := w.own[label][value]
	if pair == nil {
		pair = newPair(&w.family.Own[label], value)
		w.own[label][value] = pair
	}
	return pair
}

// grow allocates a block of slots at once. A series with more labels than the usual few allocates for them.
func (w *Writer) grow() {
	const blockSize, usualLabels = 128, 8
	block := make([]struct {
		slot
		room [usualLabels]*dto.LabelPair
	}, blockSize)
	for i := range block {
		s := &block[i].slot
		s.labels, s.gauge.Value, s.counter.Value = block[i].room[:0], &s.value, &s.value
		w.series, w.slots = append(w.series, &s.series), append(w.slots, s)
	}
}
