// Package series writes Prometheus series with any number of labels, and allocates next to nothing for each.
// labels.go has the labels that many series share, family.go what they are series of, and writer.go makes them.
package series

import (
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"

	"github.com/workloadexporter/workload_exporter/internal/text"
)

// Labels are in the order of their names, and never change. Their values are safe for every output.
type Labels []*dto.LabelPair

// NewLabels pairs names with values, which may hold any bytes. Of names that are equal, the first stays.
func NewLabels(names []string, values ...string) Labels {
	labels := make(Labels, len(names))
	for i := range names {
		labels[i] = newPair(&names[i], values[i])
	}
	slices.SortStableFunc(labels, byName)
	return slices.CompactFunc(labels, func(a, b *dto.LabelPair) bool { return byName(a, b) == 0 })
}

// Pick returns some of the labels, which share their memory with l.
func (l Labels) Pick(names []string) Labels {
	picked := make(Labels, 0, len(names))
	for _, pair := range l {
		if slices.Contains(names, pair.GetName()) {
			picked = append(picked, pair)
		}
	}
	return picked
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
