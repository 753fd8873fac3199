package collector

import (
	"iter"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// Families runs Collect and yields one family at a time. It is a registry's Gather without the checks and the
// sorting, which the table makes needless, and without ever holding the whole scrape.
//
// A family, and all that it points to, must not be changed, and is reused once the loop goes on.
func (c *Collector) Families() iter.Seq[*dto.MetricFamily] {
	return func(yield func(*dto.MetricFamily) bool) {
		b := familyBuffers.Get().(*familyBuffer)
		defer familyBuffers.Put(b)
		b.reset()

		// The channel is emptied whenever a block of series has filled it. That spares a second goroutine, whose
		// wake-ups would cost as much as the encoding, and lets Collect use the one block again and again.
		metrics := make(chan prometheus.Metric, blockSize)
		wanted := true
		view := *c
		view.drain = func() {
			for range len(metrics) {
				s := (<-metrics).(*series)
				if wanted && b.size > 0 && s.family != b.family {
					wanted = yield(b.take())
				}
				if wanted {
					b.add(s)
				}
			}
		}
		view.Collect(metrics)
		if view.drain(); wanted && b.size > 0 {
			yield(b.take())
		}
	}
}

var familyBuffers = sync.Pool{New: func() any { return &familyBuffer{} }}

type familyBuffer struct {
	family *family
	out    dto.MetricFamily
	// The first size of metrics are in use.
	size    int
	metrics []*dto.Metric
	parts   []*parts
}

func (b *familyBuffer) reset() {
	b.size = 0
}

func (b *familyBuffer) add(s *series) {
	if b.size == len(b.metrics) {
		b.grow()
	}
	s.writeWith(b.metrics[b.size], b.parts[b.size])
	b.family = s.family
	b.size++
}

func (b *familyBuffer) grow() {
	const labelRoom = 8
	block := make([]struct {
		metric dto.Metric
		parts  parts
		labels [labelRoom]*dto.LabelPair
	}, 128)
	for i := range block {
		slot := &block[i]
		slot.parts.labels = slot.labels[:0]
		b.metrics, b.parts = append(b.metrics, &slot.metric), append(b.parts, &slot.parts)
	}
}

func (b *familyBuffer) take() *dto.MetricFamily {
	b.out.Name, b.out.Help, b.out.Type, b.out.Metric = &b.family.name, &b.family.help, &b.family.kind, b.metrics[:b.size]
	b.reset()
	return &b.out
}
