package format

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	dto "github.com/prometheus/client_model/go"
)

// A dialect is one of the two text formats. expfmt writes a family's head and first series, and all of a histogram. The
// other series of gauges and counters are nearly all of a scrape, and writing them here takes a fraction of its time.
type dialect struct {
	expfmt      func(io.Writer, *dto.MetricFamily) (int, error)
	openMetrics bool
}

// writeAll takes a family of the same name as the one before for its next part. first may replace a first part.
func (d dialect) writeAll(w *bufio.Writer, families Families, first func(*dto.MetricFamily) *dto.MetricFamily) (err error) {
	var name string
	for family := range families {
		if family.GetName() == name {
			err = d.writeLines(w, name, family.GetMetric())
		} else {
			name, err = family.GetName(), d.write(w, first(family))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d dialect) write(w *bufio.Writer, family *dto.MetricFamily) error {
	metrics, kind := family.GetMetric(), family.GetType()
	if kind != dto.MetricType_GAUGE && (kind != dto.MetricType_COUNTER || slices.ContainsFunc(metrics, hasExemplar)) {
		_, err := d.expfmt(w, family)
		return err
	}
	_, err := d.expfmt(w, &dto.MetricFamily{Name: family.Name, Help: family.Help, Type: family.Type, Metric: metrics[:1]})
	if err != nil {
		return err
	}
	return d.writeLines(w, family.GetName(), metrics[1:])
}

func asItIs(family *dto.MetricFamily) *dto.MetricFamily { return family }

func hasExemplar(m *dto.Metric) bool { return m.GetCounter().GetExemplar() != nil }

// writeLines goes on with a family of gauges or counters.
func (d dialect) writeLines(w *bufio.Writer, name string, metrics []*dto.Metric) error {
	for _, m := range metrics {
		const usualLine = 1 << 10
		if w.Available() < usualLine {
			_ = w.Flush() // The write reports its error.
		}
		if _, err := w.Write(d.appendLine(w.AvailableBuffer(), name, m)); err != nil {
			return err
		}
	}
	return nil
}

// appendLine takes names that need no quotes, as all of the exporter's do.
func (d dialect) appendLine(b []byte, name string, m *dto.Metric) []byte {
	b = append(b, name...)
	separator := byte('{')
	for _, label := range m.GetLabel() {
		b = append(append(append(b, separator), label.GetName()...), '=', '"')
		b, separator = append(appendEscaped(b, label.GetValue()), '"'), ','
	}
	if separator != '{' {
		b = append(b, '}')
	}
	value := m.GetGauge().GetValue()
	if m.GetCounter() != nil {
		value = m.GetCounter().GetValue()
	}
	b = d.appendValue(append(b, ' '), value)
	if m.TimestampMs != nil && d.openMetrics {
		b = d.appendValue(append(b, ' '), float64(m.GetTimestampMs())/1000)
	} else if m.TimestampMs != nil {
		b = strconv.AppendInt(append(b, ' '), m.GetTimestampMs(), 10)
	}
	return append(b, '\n')
}

var (
	labelEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)
	needsEscape  = [256]bool{'\\': true, '\n': true, '"': true}
)

func appendEscaped(b []byte, value string) []byte {
	for i := range len(value) {
		if needsEscape[value[i]] {
			return append(b, labelEscaper.Replace(value)...)
		}
	}
	return append(b, value...)
}

func (d dialect) appendValue(b []byte, value float64) []byte {
	start := len(b)
	// From a million on, the shortest form has an exponent.
	if math.Abs(value) < 1e6 && value == float64(int64(value)) {
		b = strconv.AppendInt(b, int64(value), 10)
	} else {
		b = strconv.AppendFloat(b, value, 'g', -1, 64)
	}
	if d.openMetrics && !bytes.ContainsAny(b[start:], ".eIN") {
		b = append(b, ".0"...)
	}
	return b
}
