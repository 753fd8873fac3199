package workload

import (
	"math"
	"slices"
)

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

func (s *Sampler) setHistogram(t *track) {
	// A copy, since the last snapshot points to the old one.
	next := newHistogram(s.config.HistogramBounds)
	if t.histogram != nil {
		next = t.histogram.clone()
	}
	if cores := t.workload.CPU.Rates.Cores; cores.OK {
		next.observe(cores.Value)
	}
	t.histogram = &next
	if t.workload.CPU.Usage.OK {
		t.workload.CPU.Histogram = t.histogram
	}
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
