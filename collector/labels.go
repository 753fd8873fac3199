package collector

import (
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"

	"github.com/workloadexporter/workload_exporter/internal/text"
)

// A labelSet is in the order of its names, and never changes. Its values are safe for every output.
type labelSet []*dto.LabelPair

// newLabels pairs names with values, which may hold any bytes. Of names that are equal, the first stays.
func newLabels(names []string, values ...string) labelSet {
	labels := make(labelSet, len(names))
	for i := range names {
		labels[i] = newPair(&names[i], values[i])
	}
	slices.SortStableFunc(labels, byName)
	return slices.CompactFunc(labels, func(a, b *dto.LabelPair) bool { return byName(a, b) == 0 })
}

// pick returns some of the labels, which share their memory with l.
func (l labelSet) pick(names []string) labelSet {
	picked := make(labelSet, 0, len(names))
	for _, pair := range l {
		if slices.Contains(names, pair.GetName()) {
			picked = append(picked, pair)
		}
	}
	return picked
}

// appendMerged appends two sets as one.
func appendMerged(merged []*dto.LabelPair, a, b labelSet) []*dto.LabelPair {
	for len(a) > 0 && len(b) > 0 {
		if byName(a[0], b[0]) < 0 {
			merged, a = append(merged, a[0]), a[1:]
		} else {
			merged, b = append(merged, b[0]), b[1:]
		}
	}
	return append(append(merged, a...), b...)
}

func newPair(name *string, value string) *dto.LabelPair {
	p := &struct {
		pair  dto.LabelPair
		value string
	}{value: text.Valid(value)}
	p.pair.Name, p.pair.Value = name, &p.value
	return &p.pair
}

func byName(a, b *dto.LabelPair) int {
	return strings.Compare(a.GetName(), b.GetName())
}
