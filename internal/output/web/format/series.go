package format

import (
	"iter"
	"math"

	dto "github.com/prometheus/client_model/go"
)

// A part is the series of a family that share a name. Its value is what it adds to the family's name.
type part string

const (
	whole   part = ""
	buckets part = "_bucket"
	sums    part = "_sum"
	counts  part = "_count"
)

// partsOf returns the parts of a family in formats that know only plain numbers.
func partsOf(kind dto.MetricType) []part {
	switch kind {
	case dto.MetricType_HISTOGRAM:
		return []part{buckets, sums, counts}
	case dto.MetricType_SUMMARY:
		return []part{sums, counts}
	default:
		return []part{whole}
	}
}

// A sample is one number of a metric. Only buckets have a bound.
type sample struct {
	*dto.Metric
	value, bound float64
}

func (p part) samples(family *dto.MetricFamily) iter.Seq[sample] {
	return func(yield func(sample) bool) {
		for _, metric := range family.GetMetric() {
			if p != buckets {
				if !yield(sample{Metric: metric, value: p.value(metric)}) {
					return
				}
				continue
			}
			for _, bucket := range metric.GetHistogram().GetBucket() {
				bound := bucket.GetUpperBound()
				if !math.IsInf(bound, 1) && !yield(sample{metric, float64(bucket.GetCumulativeCount()), bound}) {
					return
				}
			}
			if !yield(sample{metric, counts.value(metric), math.Inf(1)}) {
				return
			}
		}
	}
}

// value is the number of any part but buckets.
func (p part) value(m *dto.Metric) float64 {
	switch {
	case m.GetGauge() != nil:
		return m.GetGauge().GetValue()
	case m.GetCounter() != nil:
		return m.GetCounter().GetValue()
	case m.GetHistogram() != nil && p == sums:
		return m.GetHistogram().GetSampleSum()
	case m.GetHistogram() != nil:
		return float64(m.GetHistogram().GetSampleCount())
	case m.GetSummary() != nil && p == sums:
		return m.GetSummary().GetSampleSum()
	case m.GetSummary() != nil:
		return float64(m.GetSummary().GetSampleCount())
	default:
		return m.GetUntyped().GetValue()
	}
}

// labelValue returns the value of a metric's label, and whether it has it.
func labelValue(metric *dto.Metric, name string) (string, bool) {
	for _, label := range metric.GetLabel() {
		if label.GetName() == name {
			return label.GetValue(), true
		}
	}
	return "", false
}
