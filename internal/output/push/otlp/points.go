package otlp

import (
	"time"

	"github.com/lightstep/go-expohisto/structure"
	commonpb "go.opentelemetry.io/proto/slim/otlp/common/v1"
	metricspb "go.opentelemetry.io/proto/slim/otlp/metrics/v1"
)

const (
	delta      = metricspb.AggregationTemporality_AGGREGATION_TEMPORALITY_DELTA
	cumulative = metricspb.AggregationTemporality_AGGREGATION_TEMPORALITY_CUMULATIVE
)

// A window is the time that a data point covers. A zero start is unknown.
type window struct{ start, end time.Time }

// nanos never puts the start after the end, even when the clock was set back.
func (w window) nanos() (start, end uint64) {
	end = uint64(w.end.UnixNano())
	if !w.start.IsZero() {
		start = min(uint64(w.start.UnixNano()), end)
	}
	return start, end
}

func (w window) point(attributes []*commonpb.KeyValue) *metricspb.NumberDataPoint {
	start, end := w.nanos()
	return &metricspb.NumberDataPoint{StartTimeUnixNano: start, TimeUnixNano: end, Attributes: attributes}
}

func (w window) float(value float64, attributes ...*commonpb.KeyValue) *metricspb.NumberDataPoint {
	point := w.point(attributes)
	point.Value = &metricspb.NumberDataPoint_AsDouble{AsDouble: value}
	return point
}

func (w window) integer(value uint64, attributes ...*commonpb.KeyValue) *metricspb.NumberDataPoint {
	point := w.point(attributes)
	point.Value = &metricspb.NumberDataPoint_AsInt{AsInt: int64(value)}
	return point
}

// attribute takes valid UTF-8, without which protobuf refuses the whole export.
func attribute(key, value string) *commonpb.KeyValue {
	return &commonpb.KeyValue{Key: key, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: value}}}
}

func listAttribute(key, item string) *commonpb.KeyValue {
	items := &commonpb.ArrayValue{Values: []*commonpb.AnyValue{attribute(key, item).GetValue()}}
	return &commonpb.KeyValue{Key: key, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_ArrayValue{ArrayValue: items}}}
}

// An instrument names a metric.
type instrument struct{ name, unit, description string }

// A metricList collects metrics, and leaves out those that have no data point.
type metricList []*metricspb.Metric

func (l *metricList) add(i instrument) *metricspb.Metric {
	metric := &metricspb.Metric{Name: i.name, Unit: i.unit, Description: i.description}
	*l = append(*l, metric)
	return metric
}

func (l *metricList) gauge(i instrument, points ...*metricspb.NumberDataPoint) {
	if len(points) > 0 {
		l.add(i).Data = &metricspb.Metric_Gauge{Gauge: &metricspb.Gauge{DataPoints: points}}
	}
}

func (l *metricList) counter(i instrument, temporality metricspb.AggregationTemporality, points ...*metricspb.NumberDataPoint) {
	if len(points) > 0 {
		l.add(i).Data = &metricspb.Metric_Sum{Sum: &metricspb.Sum{DataPoints: points, AggregationTemporality: temporality, IsMonotonic: true}}
	}
}

func (l *metricList) upDownCounter(i instrument, point *metricspb.NumberDataPoint) {
	l.add(i).Data = &metricspb.Metric_Sum{Sum: &metricspb.Sum{DataPoints: []*metricspb.NumberDataPoint{point}, AggregationTemporality: cumulative}}
}

func (l *metricList) histogram(i instrument, temporality metricspb.AggregationTemporality, w window, h *structure.Float64) {
	if h.Count() == 0 {
		return
	}
	counts := make([]uint64, h.Positive().Len())
	for bucket := range h.Positive().Len() {
		counts[bucket] = h.Positive().At(bucket)
	}
	start, end := w.nanos()
	l.add(i).Data = &metricspb.Metric_ExponentialHistogram{ExponentialHistogram: &metricspb.ExponentialHistogram{
		AggregationTemporality: temporality,
		DataPoints: []*metricspb.ExponentialHistogramDataPoint{{
			StartTimeUnixNano: start, TimeUnixNano: end,
			Count: h.Count(), Sum: new(h.Sum()), Min: new(h.Min()), Max: new(h.Max()),
			Scale: h.Scale(), ZeroCount: h.ZeroCount(),
			Positive: &metricspb.ExponentialHistogramDataPoint_Buckets{Offset: h.Positive().Offset(), BucketCounts: counts},
		}},
	}}
}
