package format

import (
	"bufio"
	"time"

	dto "github.com/prometheus/client_model/go"
)

// timeLayout is RFC 3339 to the millisecond, which is as fine as a metric's timestamp.
const timeLayout = "2006-01-02T15:04:05.000Z07:00"

// JSON writes Stargate's operational metrics, version 1.0.0.
func JSON(w *bufio.Writer, families Families) error {
	_ = w.WriteByte('[')
	separator := ""
	for family, at := range families {
		for _, p := range partsOf(family.GetType()) {
			_, _ = w.WriteString(separator)
			separator = ",\n"
			if err := writeJSONFamily(w, family, p, at); err != nil {
				return err
			}
		}
	}
	_, err := w.WriteString("]\n")
	return err
}

func writeJSONFamily(w *bufio.Writer, family *dto.MetricFamily, p part, at time.Time) error {
	kind := "Gauge"
	if p != whole || family.GetType() == dto.MetricType_COUNTER {
		kind = "Counter"
	}
	total, labelled := 0.0, p == buckets
	for s := range p.samples(family) {
		total += s.value
		labelled = labelled || len(s.GetLabel()) > 0
	}
	b := append(w.AvailableBuffer(), '{')
	b = appendJSONLabel(b, "name", family.GetName()+string(p))
	b = appendJSONLabel(b, "description", family.GetHelp())
	b = appendJSONLabel(b, "type", kind)
	_, _ = w.Write(appendJSONNumber(append(b, `"value":`...), total))
	if labelled {
		_, _ = w.WriteString(`,"metrics":`)
		writeJSONSeries(w, family, p, at)
	}
	return w.WriteByte('}')
}

func writeJSONSeries(w *bufio.Writer, family *dto.MetricFamily, p part, at time.Time) {
	stamp := at.UTC().Format(timeLayout)
	separator := byte('[')
	var b []byte
	for s := range p.samples(family) {
		b = append(append(b[:0], separator), `{"timestamp":"`...)
		separator = ','
		if s.TimestampMs != nil {
			b = time.UnixMilli(s.GetTimestampMs()).UTC().AppendFormat(b, timeLayout)
		} else {
			b = append(b, stamp...)
		}
		b = appendJSONSample(append(b, `",`...), s, p)
		_, _ = w.Write(b)
	}
	_ = w.WriteByte(']')
}
