package format

import (
	"bufio"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
)

func randomFamily(r *rand.Rand) *dto.MetricFamily {
	values := []float64{
		0, math.Copysign(0, -1), 1, -1, 999_999, 1e6, -1e6, 1e21, 1e-5, math.NaN(), math.Inf(1), math.Inf(-1),
		float64(r.IntN(2e6)), float64(r.Int64()), r.NormFloat64(), math.Float64frombits(r.Uint64()),
	}
	pieces := []string{"", "web", `\`, `"`, "\n", "\r", "é", "},", strings.Repeat("x", 700)}
	family := &dto.MetricFamily{Name: new([]string{"m", "m_total"}[r.IntN(2)]), Help: new("Help."), Type: dto.MetricType(r.IntN(2)).Enum()}
	for range 1 + r.IntN(20) {
		m, value := &dto.Metric{}, &values[r.IntN(len(values))]
		if family.GetType() == dto.MetricType_GAUGE {
			m.Gauge = &dto.Gauge{Value: value}
		} else if m.Counter = (&dto.Counter{Value: value}); r.IntN(50) == 0 {
			m.Counter.Exemplar = &dto.Exemplar{Value: value, Label: []*dto.LabelPair{{Name: new("id"), Value: new("7")}}}
		}
		if r.IntN(3) == 0 {
			m.TimestampMs = new([]int64{0, 5000, -1, r.Int64N(2e12)}[r.IntN(4)])
		}
		for _, name := range []string{"a", "b_2", "containerID"}[:r.IntN(4)] {
			m.Label = append(m.Label, &dto.LabelPair{Name: &name, Value: new(pieces[r.IntN(len(pieces))] + pieces[r.IntN(len(pieces))])})
		}
		family.Metric = append(family.Metric, m)
	}
	return family
}

// inParts cuts a family up at random. One with exemplars stays whole, as the exporter's own collectors give it.
func inParts(r *rand.Rand, family *dto.MetricFamily) Families {
	return func(yield func(*dto.MetricFamily, time.Time) bool) {
		size := 1 + r.IntN(len(family.GetMetric()))
		if slices.ContainsFunc(family.GetMetric(), hasExemplar) {
			size = len(family.GetMetric())
		}
		for part := range slices.Chunk(family.GetMetric(), size) {
			if !yield(&dto.MetricFamily{Name: family.Name, Help: family.Help, Type: family.Type, Metric: part}, time.Time{}) {
				return
			}
		}
	}
}

func TestLinesAreThoseOfExpfmt(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		family := randomFamily(r)
		for _, d := range []dialect{textDialect, openMetricsDialect} {
			var got, want strings.Builder
			w := bufio.NewWriter(&got)
			_, err := d.expfmt(&want, family)
			if err = errors.Join(err, d.writeAll(w, inParts(r, family), asItIs), w.Flush()); err != nil || got.String() != want.String() {
				t.Fatalf("got (%v)\n%s\nwant\n%s", err, &got, &want)
			}
		}
	}
}
