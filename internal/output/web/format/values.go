package format

import (
	"bytes"
	"iter"

	dto "github.com/prometheus/client_model/go"
)

// appendValues appends the families of one item of /state as a JSON object, with a key for each name of a series.
func appendValues(b []byte, families iter.Seq[*dto.MetricFamily]) []byte {
	b = append(b, '{')
	for family := range families {
		for _, p := range partsOf(family.GetType()) {
			b = append(append(append(append(b, '"'), family.GetName()...), p...), `":`...)
			b = append(appendValue(b, family, p), ',')
		}
	}
	return append(bytes.TrimSuffix(b, []byte(",")), '}')
}

// appendValue appends null for no series, a number for one without labels, and otherwise a list.
func appendValue(b []byte, family *dto.MetricFamily, p part) []byte {
	switch all := family.GetMetric(); {
	case len(all) == 0:
		return append(b, "null"...)
	case len(all[0].GetLabel()) == 0 && p != buckets:
		return appendJSONNumber(b, p.value(all[0]))
	}
	separator := byte('[')
	for s := range p.samples(family) {
		b, separator = appendJSONSample(append(b, separator, '{'), s, p), ','
	}
	return append(b, ']')
}
