package collector

import (
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

func histogramRows() []row {
	return []row{
		{name: "workload_cpu_usage_cores", kind: histogram, help: "CPU use, observed once a step.",
			from: workloads.each(func(e *emitter, w *workload.Workload) {
				if w.CPU.Histogram != nil {
					e.histogram(classic(w.CPU.Histogram, &dto.Histogram{}))
				}
			})},
	}
}

// classic adds the buckets of h to out. The last is the one for +Inf.
func classic(h *workload.Histogram, out *dto.Histogram) *dto.Histogram {
	buckets := make([]struct {
		bucket dto.Bucket
		bound  float64
		count  uint64
	}, len(h.Counts))
	out.Bucket = make([]*dto.Bucket, len(buckets))
	var count uint64
	for i := range buckets {
		b := &buckets[i]
		count += h.Counts[i]
		b.bound, b.count = math.Inf(1), count
		if i < len(h.Bounds) {
			b.bound = h.Bounds[i]
		}
		b.bucket.UpperBound, b.bucket.CumulativeCount, out.Bucket[i] = &b.bound, &b.count, &b.bucket
	}
	out.SampleCount, out.SampleSum = &count, &h.Sum
	return out
}

// distribution emits a native histogram that has classic buckets and exemplars too.
func (e *emitter) distribution(d *workload.Distribution) {
	var count uint64
	for _, n := range d.Histogram.Counts {
		count += n
	}
	var native dto.Metric
	metric, err := prometheus.NewConstNativeHistogram(e.family.desc, count, d.Histogram.Sum,
		d.Exponential.Counts, nil, d.Exponential.Zeros, d.Exponential.Schema, d.Exponential.ZeroThreshold, time.Time{})
	if err != nil || metric.Write(&native) != nil {
		e.dropped.Add(1)
		return
	}
	h := classic(&d.Histogram, native.GetHistogram())
	h.CreatedTimestamp = nil
	for i, sample := range d.Exemplars {
		if sample.ID != "" {
			h.Bucket[i].Exemplar = exemplar(sample)
			h.Exemplars = append(h.Exemplars, h.GetBucket()[i].GetExemplar())
		}
	}
	e.histogram(h)
}

// exemplar cuts the labels to the length that an exemplar's may have, the id last.
func exemplar(sample workload.Exemplar) *dto.Exemplar {
	room := prometheus.ExemplarMaxRunes
	var labels []*dto.LabelPair
	for _, label := range []workload.Label{{Key: "containerID", Value: sample.ID}, {Key: "appname", Value: sample.Appname}} {
		room -= len(label.Key)
		if room > 0 {
			var value string
			value, room = cutToFit(text.Valid(label.Value), room)
			labels = append([]*dto.LabelPair{{Name: &label.Key, Value: &value}}, labels...)
		}
	}
	return &dto.Exemplar{Label: labels, Value: &sample.Value, Timestamp: timestamppb.New(sample.Time)}
}

// cutToFit keeps as many characters as there is room for. Those that OpenMetrics escapes count twice, because
// Prometheus does not unescape an exemplar before it measures it.
func cutToFit(value string, room int) (kept string, left int) {
	for i, r := range value {
		width := 1
		if r == '"' || r == '\\' || r == '\n' {
			width = 2
		}
		if width > room {
			return value[:i], room
		}
		room -= width
	}
	return value, room
}
