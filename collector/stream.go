package collector

import (
	"iter"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// Stream yields what c.Collect emits, one family at a time. It is a registry's Gather without the checks and the
// sorting, which the table makes needless, and without ever holding the whole scrape.
//
// A family, and all that it points to, must not be changed, and is reused once the loop goes on.
func Stream(c *Collector) iter.Seq[*dto.MetricFamily] {
	return func(yield func(*dto.MetricFamily) bool) {
		// The buffer lets Collect run ahead while a family is encoded, so that it is seldom woken.
		metrics := make(chan prometheus.Metric, 1024)
		var panicked any
		go func() {
			defer close(metrics)
			defer func() { panicked = recover() }()
			c.Collect(metrics)
		}()
		defer func() {
			for range metrics {
				// Collect cannot be stopped, so it runs to its end.
			}
			// Here it costs the server one reply, and not the process.
			if panicked != nil {
				panic(panicked)
			}
		}()

		var buffer familyBuffer
		for metric := range metrics {
			m := metric.(*constMetric)
			if m.family != buffer.family {
				if buffer.size > 0 && !yield(buffer.end()) {
					return
				}
				buffer.begin(m.family)
			}
			buffer.add(m)
		}
		if buffer.size > 0 {
			yield(buffer.end())
		}
	}
}

// A familyBuffer gathers the series of one family. The next is written over the same memory.
type familyBuffer struct {
	family *family
	out    dto.MetricFamily
	// The first size of series are in use. Each points into the slot of the same index.
	size   int
	series []*dto.Metric
	slots  []*slot
}

// A slot is the memory of one series. One with more labels than the usual allocates for them.
type slot struct {
	series  dto.Metric
	gauge   dto.Gauge
	counter dto.Counter
	labels  [14]*dto.LabelPair
}

func (b *familyBuffer) begin(f *family) {
	b.family, b.size = f, 0
}

func (b *familyBuffer) add(metric prometheus.Metric) {
	if b.size == len(b.slots) {
		block := make([]slot, blockSize)
		for i := range block {
			s := &block[i]
			s.series.Label = s.labels[:0]
			b.series, b.slots = append(b.series, &s.series), append(b.slots, s)
		}
	}
	s := b.slots[b.size]
	b.size++
	s.series.Gauge, s.series.Counter = &s.gauge, &s.counter
	_ = metric.Write(&s.series) // A const metric's never fails.
}

func (b *familyBuffer) end() *dto.MetricFamily {
	b.out.Name, b.out.Help, b.out.Type, b.out.Metric = &b.family.name, &b.family.help, &b.family.kind, b.series[:b.size]
	return &b.out
}
