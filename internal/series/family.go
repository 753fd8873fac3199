package series

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// A Family describes the series of one metric.
type Family struct {
	Name, Help string
	Type       dto.MetricType
	// Own names the labels that tell apart the series of one item, such as a workload's interfaces.
	Own  []string
	Desc *prometheus.Desc
}

// Const returns a series of the family as a const metric. The series must not be written over afterwards.
func (f *Family) Const(series *dto.Metric) prometheus.Metric {
	return constMetric{f.Desc, series}
}

type constMetric struct {
	desc   *prometheus.Desc
	series *dto.Metric
}

func (m constMetric) Desc() *prometheus.Desc { return m.desc }

func (m constMetric) Write(out *dto.Metric) error {
	// A registry may append labels, which must not land in those that other series share.
	out.Label, out.TimestampMs = slices.Clip(m.series.GetLabel()), m.series.TimestampMs
	out.Gauge, out.Counter, out.Histogram = m.series.GetGauge(), m.series.GetCounter(), m.series.GetHistogram()
	return nil
}
