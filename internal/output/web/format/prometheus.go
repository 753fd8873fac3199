// Package format encodes metric families as they come, so that no reply is ever whole in memory.
//
// A bufio.Writer keeps its first error. The encoders look at it between families, and the caller's Flush reports it.
package format

import (
	"bufio"
	"encoding/binary"
	"io"
	"iter"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"google.golang.org/protobuf/proto"
)

// Families yields families, none of them empty, with the time of their values. Each is valid until the next.
type Families = iter.Seq2[*dto.MetricFamily, time.Time]

// An Encoder writes a whole reply.
type Encoder func(*bufio.Writer, Families) error

var (
	textDialect        = dialect{expfmt: expfmt.MetricFamilyToText}
	openMetricsDialect = dialect{openMetrics: true, expfmt: func(w io.Writer, family *dto.MetricFamily) (int, error) {
		return expfmt.MetricFamilyToOpenMetrics(w, family)
	}}
)

// Text writes Prometheus' text format. It does without expfmt.NewEncoder, whose extra pass over every label
// looks for names to escape, and ours need none. Families may come in parts.
func Text(w *bufio.Writer, families Families) error {
	return textDialect.writeAll(w, families, asItIs)
}

// OpenMetrics writes OpenMetrics' text format. Families may come in parts.
func OpenMetrics(w *bufio.Writer, families Families) error {
	written := map[string]bool{}
	err := openMetricsDialect.writeAll(w, families, func(family *dto.MetricFamily) *dto.MetricFamily {
		// OpenMetrics names a counter's family without _total, so go_memstats_alloc_bytes_total would clash with the
		// gauge go_memstats_alloc_bytes, and a strict parser refuse the whole reply. Untyped, it keeps its name.
		if stem, ok := strings.CutSuffix(family.GetName(), "_total"); ok && written[stem] {
			family = untyped(family)
		}
		written[family.GetName()] = true
		return family
	})
	if err != nil {
		return err
	}
	_, err = expfmt.FinalizeOpenMetrics(w)
	return err
}

func untyped(family *dto.MetricFamily) *dto.MetricFamily {
	plain := &dto.MetricFamily{Name: family.Name, Help: family.Help, Type: dto.MetricType_UNTYPED.Enum()}
	for _, m := range family.GetMetric() {
		plain.Metric = append(plain.Metric, &dto.Metric{Label: m.Label, TimestampMs: m.TimestampMs, Untyped: &dto.Untyped{Value: new(whole.value(m))}})
	}
	return plain
}

// Protobuf writes each family after its length. Unlike expfmt's encoder, it uses one buffer for them all.
func Protobuf(w *bufio.Writer, families Families) error {
	var message []byte
	for family := range families {
		var err error
		if message, err = (proto.MarshalOptions{}).MarshalAppend(message[:0], family); err != nil {
			return err
		}
		_, _ = w.Write(binary.AppendUvarint(w.AvailableBuffer(), uint64(len(message))))
		if _, err := w.Write(message); err != nil {
			return err
		}
	}
	return nil
}
