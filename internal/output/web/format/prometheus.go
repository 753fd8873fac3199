// Package format encodes metric families as they come, so that no reply is ever whole in memory.
//
// A bufio.Writer keeps its first error. The encoders look at it between families, and the caller's Flush reports it.
package format

import (
	"bufio"
	"iter"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Families yields families, none of them empty, with the time of their values. Each is valid until the next.
type Families = iter.Seq2[*dto.MetricFamily, time.Time]

// An Encoder writes a whole reply.
type Encoder func(*bufio.Writer, Families) error

// Text writes Prometheus' text format.
func Text(w *bufio.Writer, families Families) error {
	return encodeAll(newEncoder(w, expfmt.TypeTextPlain), families)
}

// Protobuf writes each family after its length.
func Protobuf(w *bufio.Writer, families Families) error {
	return encodeAll(newEncoder(w, expfmt.TypeProtoDelim), families)
}

// OpenMetrics writes OpenMetrics' text format.
func OpenMetrics(w *bufio.Writer, families Families) error {
	encoder, written := newEncoder(w, expfmt.TypeOpenMetrics), map[string]bool{}
	for family := range families {
		// OpenMetrics names a counter's family without _total, so go_memstats_alloc_bytes_total would clash with the
		// gauge go_memstats_alloc_bytes, and a strict parser refuse the whole reply. Untyped, it keeps its name.
		if stem, ok := strings.CutSuffix(family.GetName(), "_total"); ok && written[stem] {
			family = untyped(family)
		}
		written[family.GetName()] = true
		if err := encoder.Encode(family); err != nil {
			return err
		}
	}
	_, err := expfmt.FinalizeOpenMetrics(w)
	return err
}

// newEncoder leaves out expfmt's search of every label for names to escape, since ours need none.
func newEncoder(w *bufio.Writer, kind expfmt.FormatType) expfmt.Encoder {
	return expfmt.NewEncoder(w, expfmt.NewFormat(kind).WithEscapingScheme(model.NoEscaping))
}

func encodeAll(encoder expfmt.Encoder, families Families) error {
	for family := range families {
		if err := encoder.Encode(family); err != nil {
			return err
		}
	}
	return nil
}

func untyped(family *dto.MetricFamily) *dto.MetricFamily {
	plain := &dto.MetricFamily{Name: family.Name, Help: family.Help, Type: dto.MetricType_UNTYPED.Enum()}
	for _, m := range family.GetMetric() {
		plain.Metric = append(plain.Metric, &dto.Metric{Label: m.Label, TimestampMs: m.TimestampMs, Untyped: &dto.Untyped{Value: new(whole.value(m))}})
	}
	return plain
}
