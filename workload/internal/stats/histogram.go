package stats

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/workload/internal/saved"
)

// nativeSchema makes each exponential bucket 9% wider than the last.
const nativeSchema = 3

// These have the fields of the public types of the same names, which say what they mean.
type (
	// Histogram counts observations between bounds.
	Histogram struct {
		Bounds []float64
		Counts []uint64
		Sum    float64
	}
	// Exponential counts observations in the buckets of a native histogram.
	Exponential struct {
		Schema        int32
		ZeroThreshold float64
		Zeros         uint64
		Counts        map[int]int64
	}
	// Exemplar is one observation, and whose it is.
	Exemplar struct {
		ID, Appname string
		Value       float64
		Time        time.Time
	}
	// Stats sums up observations.
	Stats struct {
		N                           uint64
		Min, Max, Sum, SumOfSquares float64
	}
)

// A Distribution takes one observation for each workload and step.
type Distribution struct {
	Histogram   Histogram
	Exponential Exponential
	Exemplars   []Exemplar
	Latest      Stats
}

// NewDistribution returns one without observations.
func NewDistribution(zeroThreshold float64, bounds ...float64) Distribution {
	return Distribution{
		Histogram:   newHistogram(bounds),
		Exponential: Exponential{Schema: nativeSchema, ZeroThreshold: zeroThreshold, Counts: map[int]int64{}},
		Exemplars:   make([]Exemplar, len(bounds)+1),
	}
}

// Observe adds one observation to this step's.
func (d *Distribution) Observe(one Exemplar) {
	d.Exemplars[d.Histogram.observe(one.Value)] = one
	d.Exponential.observe(one.Value)
	d.Latest.observe(one.Value)
}

// EndStep returns a copy that no later step changes.
func (d *Distribution) EndStep() Distribution {
	c := *d
	c.Histogram, c.Exponential.Counts, c.Exemplars = d.Histogram.clone(), maps.Clone(d.Exponential.Counts), slices.Clone(d.Exemplars)
	d.Latest = Stats{}
	return c
}

// Save shares nothing with the distribution.
func (d *Distribution) Save() saved.Distribution {
	e := &d.Exponential
	return saved.Distribution{Histogram: saved.Histogram(d.Histogram.clone()), Schema: e.Schema, Zeros: e.Zeros, Native: maps.Clone(e.Counts)}
}

// Restore takes over saved observations, unless their buckets are others.
func (d *Distribution) Restore(from *saved.Distribution) {
	if slices.Equal(from.Bounds, d.Histogram.Bounds) && from.Schema == d.Exponential.Schema {
		d.Histogram, d.Exponential.Zeros = Histogram(from.Histogram), from.Zeros
		maps.Copy(d.Exponential.Counts, from.Native)
	}
}

func newHistogram(bounds []float64) Histogram {
	return Histogram{Bounds: bounds, Counts: make([]uint64, len(bounds)+1)}
}

// observe returns the bucket that took the value.
func (h *Histogram) observe(value float64) int {
	bucket, _ := slices.BinarySearch(h.Bounds, value)
	h.Counts[bucket]++
	h.Sum += value
	return bucket
}

func (h *Histogram) clone() Histogram {
	return Histogram{Bounds: h.Bounds, Counts: slices.Clone(h.Counts), Sum: h.Sum}
}

func (e *Exponential) observe(value float64) {
	if value <= e.ZeroThreshold {
		e.Zeros++
		return
	}
	// Bucket i ends at 2^(i / 2^Schema). Splitting off the exponent keeps powers of two exact.
	fraction, exponent := math.Frexp(value)
	perDoubling := 1 << e.Schema
	e.Counts[(exponent-1)*perDoubling+int(math.Ceil(math.Log2(2*fraction)*float64(perDoubling)))]++
}

func (s *Stats) observe(value float64) {
	if s.N == 0 {
		s.Min, s.Max = value, value
	}
	s.N++
	s.Min, s.Max = min(s.Min, value), max(s.Max, value)
	s.Sum += value
	s.SumOfSquares += value * value
}
