package harness

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// A Sample is one series and its value.
type Sample struct {
	Name   string
	Labels map[string]string
	Value  float64
}

// Series returns the name and the labels, which identify the sample within a scrape.
func (s Sample) Series() string {
	labels := model.LabelSet{}
	for name, value := range s.Labels {
		labels[model.LabelName(name)] = model.LabelValue(value)
	}
	return s.Name + labels.String()
}

func (s Sample) String() string { return fmt.Sprintf("%s %.10g", s.Series(), s.Value) }

// Samples are the series of a scrape or a query.
type Samples []Sample

// Parse reads the text format. A histogram gives its _bucket, _sum and _count series.
func Parse(text []byte) (Samples, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	vector, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
	return fromVector(vector), err
}

func fromVector(vector model.Vector) Samples {
	samples := make(Samples, len(vector))
	for i, sample := range vector {
		labels := make(map[string]string, len(sample.Metric))
		for name, value := range sample.Metric {
			labels[string(name)] = string(value)
		}
		samples[i] = Sample{Name: labels[model.MetricNameLabel], Labels: labels, Value: float64(sample.Value)}
		delete(labels, model.MetricNameLabel)
	}
	return samples
}

// Select returns the samples that have the name (any, if it is empty) and the labels, given as name, value, ….
func (s Samples) Select(name string, labels ...string) Samples {
	var selected Samples
next:
	for _, sample := range s {
		if name != "" && sample.Name != name {
			continue
		}
		for pair := range slices.Chunk(labels, 2) {
			if sample.Labels[pair[0]] != pair[1] {
				continue next
			}
		}
		selected = append(selected, sample)
	}
	return selected
}

// Find returns the one sample that Select gives. None or several is an error.
func (s Samples) Find(name string, labels ...string) (Sample, error) {
	selected := s.Select(name, labels...)
	if len(selected) != 1 {
		return Sample{}, fmt.Errorf("want one series of %s%q, got %v", name, labels, selected)
	}
	return selected[0], nil
}

// Value returns the value of the one sample that Select must give.
func (s Samples) Value(tb testing.TB, name string, labels ...string) float64 {
	tb.Helper()
	sample, err := s.Find(name, labels...)
	Must(tb, err)
	return sample.Value
}

// Between returns an error unless Select gives one sample, with low ≤ value ≤ high.
func (s Samples) Between(low, high float64, name string, labels ...string) error {
	sample, err := s.Find(name, labels...)
	if err != nil {
		return err
	}
	return Between(sample.Series(), sample.Value, low, high)
}

// Equal returns an error unless Select gives one sample, with exactly that value.
func (s Samples) Equal(want float64, name string, labels ...string) error {
	return s.Between(want, want, name, labels...)
}

// Absent returns an error if Select gives any sample.
func (s Samples) Absent(name string, labels ...string) error {
	if selected := s.Select(name, labels...); len(selected) > 0 {
		return fmt.Errorf("want no series of %s%q, got %d, such as %v", name, labels, len(selected), selected[0])
	}
	return nil
}

// Sum adds up the values.
func (s Samples) Sum() float64 {
	var sum float64
	for _, sample := range s {
		sum += sample.Value
	}
	return sum
}
