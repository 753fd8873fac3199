package collector

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// A constMetric is one series. Unlike prometheus.NewConstMetric's it shares its labels, which were checked once, with
// the other series of its item, and their names may differ from item to item, as cAdvisor's do.
type constMetric struct {
	*variant
	// item has the labels of the workload, or other item.
	item      *labelSet
	value     float64
	histogram *dto.Histogram
	// timestamp is in milliseconds. Zero: none.
	timestamp int64
}

// A variant is a family with values for the row's own labels. A scrape has few, and many series of each.
type variant struct {
	family *family
	own    labelSet
}

// Desc implements prometheus.Metric.
func (m *constMetric) Desc() *prometheus.Desc {
	return m.family.desc
}

// Write implements prometheus.Metric. It uses the memory that out has already.
func (m *constMetric) Write(out *dto.Metric) error {
	out.Label = appendMerged(out.Label[:0], *m.item, m.own)
	out.Histogram, out.TimestampMs = m.histogram, nil
	if m.timestamp != 0 {
		out.TimestampMs = &m.timestamp
	}
	switch m.family.kind {
	case gauge:
		out.Gauge, out.Counter = orNew(out.GetGauge()), nil
		out.Gauge.Value = &m.value
	case counter:
		out.Gauge, out.Counter = nil, orNew(out.GetCounter())
		out.Counter.Value = &m.value
	default:
		out.Gauge, out.Counter = nil, nil
	}
	return nil
}

func orNew[T any](p *T) *T {
	if p == nil {
		return new(T)
	}
	return p
}
