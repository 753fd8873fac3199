package format

import (
	"cmp"
	"slices"

	dto "github.com/prometheus/client_model/go"

	"github.com/workloadexporter/workload_exporter/collector"
)

// A valueTable turns families, which come metric by metric, into the values of /state, which go row by row: a
// row is a workload, an app or the node. It keeps 16 bytes of each series, a small part of the series' text.
type valueTable struct {
	// rowOf finds the row that a series belongs to.
	rowOf   func(*dto.Metric) (row int32, ok bool)
	columns []*column
	// labelTexts has each distinct set of own labels as the start of a JSON object, and labelIndex its place there.
	labelTexts []string
	labelIndex map[string]int32
}

// A column is the series of one name.
type column struct {
	name string
	part part
	// ownLabels tell the series of one row apart.
	ownLabels []string
	// cells are in the order of their rows. Those that were written are cut off.
	cells []cell
}

type cell struct {
	row, labels int32
	value       float64
}

// declare adds a metric's columns, and returns the function that fills them from its family.
func (t *valueTable) declare(metric collector.Metric, ownLabels []string) func(*dto.MetricFamily) {
	first := len(t.columns)
	for _, p := range partsOf(metric.Type) {
		t.columns = append(t.columns, &column{name: metric.Name + string(p), part: p, ownLabels: ownLabels})
	}
	columns := t.columns[first:]
	return func(family *dto.MetricFamily) {
		for _, c := range columns {
			t.fill(c, family)
		}
	}
}

func (t *valueTable) fill(c *column, family *dto.MetricFamily) {
	c.cells = slices.Grow(c.cells, len(family.GetMetric()))
	var labels []byte
	for s := range c.part.samples(family) {
		row, ok := t.rowOf(s.Metric)
		if !ok {
			continue
		}
		filled := cell{row: row, value: s.value}
		if c.isList() {
			labels = append(labels[:0], '{')
			for _, name := range c.ownLabels {
				if value, ok := labelValue(s.Metric, name); ok {
					labels = appendJSONLabel(labels, name, value)
				}
			}
			if c.part == buckets {
				labels = appendJSONBound(labels, s.bound)
			}
			filled.labels = t.intern(labels)
		}
		c.cells = append(c.cells, filled)
	}
	if byRow := func(a, b cell) int { return cmp.Compare(a.row, b.row) }; !slices.IsSortedFunc(c.cells, byRow) {
		slices.SortStableFunc(c.cells, byRow)
	}
}

func (t *valueTable) intern(labels []byte) int32 {
	index, ok := t.labelIndex[string(labels)]
	if !ok {
		if t.labelIndex == nil {
			t.labelIndex = map[string]int32{}
		}
		index = int32(len(t.labelTexts))
		t.labelTexts = append(t.labelTexts, string(labels))
		t.labelIndex[t.labelTexts[index]] = index
	}
	return index
}

func (c *column) isList() bool {
	return len(c.ownLabels) > 0 || c.part == buckets
}

// appendRow appends a row's values as a JSON object. Every row must be asked for, in order.
func (t *valueTable) appendRow(b []byte, row int) []byte {
	b = append(b, '{')
	for i, c := range t.columns {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(append(append(b, '"'), c.name...), `":`...)
		n := 0
		for n < len(c.cells) && int(c.cells[n].row) == row {
			n++
		}
		switch {
		case n == 0:
			b = append(b, "null"...)
		case !c.isList():
			b = appendJSONNumber(b, c.cells[0].value)
		default:
			separator := byte('[')
			for _, cell := range c.cells[:n] {
				b = append(append(append(b, separator), t.labelTexts[cell.labels]...), `"value":`...)
				b, separator = append(appendJSONNumber(b, cell.value), '}'), ','
			}
			b = append(b, ']')
		}
		c.cells = c.cells[n:]
	}
	return append(b, '}')
}
