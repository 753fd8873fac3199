package stats

import (
	"math"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/phasetest"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
	"github.com/workloadexporter/workload_exporter/workload/internal/saved"
)

func countersAt(seconds int, microseconds uint64) *Counters {
	return &Counters{
		At:      procfs.Some(time.Duration(seconds) * time.Second),
		CPU:     procfs.CPUStat{Usage: procfs.Some(microseconds)},
		Devices: []read.Device{{Total: procfs.IO[uint64]{Reads: microseconds}}},
	}
}

func TestRatesSpanAShortRestartAndNoInterruption(t *testing.T) {
	var before, after Workload
	var rates Rates
	var noQuota procfs.Maybe[procfs.CPUMax]
	first := countersAt(10, 0)
	phasetest.Equal[error](t, "at first", before.Rates(first, noQuota, &rates), noInterval)
	first.Devices[0].Total.Reads = 1e9 // The reader uses its buffer again.

	var state saved.Workload
	before.Save(&state)
	after.Restore(&state, saved.Downtime{Short: true}, nil)
	phasetest.Equal(t, "after a restart", after.Rates(countersAt(20, 5e6), noQuota, &rates), nil)
	phasetest.Equal(t, "cores and reads", []float64{rates.CPU.Cores.Value, rates.Devices[0].Value.Reads}, []float64{0.5, 5e5})

	after.Interrupt()
	phasetest.Equal[error](t, "after an interruption", after.Rates(countersAt(30, 6e6), noQuota, &rates), noInterval)
	phasetest.Equal(t, "the device's rate is known", rates.Devices[0].OK, false)
}

func TestWatermarksTakeBoundedMemory(t *testing.T) {
	var w Workload
	for i := range uint64(100) {
		w.Watermarks(procfs.Maybe[float64]{}, procfs.Some(i), time.Duration(i)*10*time.Second, 65*time.Second)
	}
	phasetest.Equal(t, "marks kept for a hold of 6.5 steps", len(w.memoryMarks.past), 7)
}

func TestExponentialBucketsHoldTheirValues(t *testing.T) {
	for value := 1e-4; value < 1e12; value *= 1.37 {
		e := Exponential{Schema: nativeSchema, Counts: map[int]int64{}}
		e.observe(value)
		for bucket := range e.Counts {
			if low, high := math.Exp2(float64(bucket-1)/8), math.Exp2(float64(bucket)/8); value <= low || value > high {
				t.Errorf("%v is in the bucket from %v to %v", value, low, high)
			}
		}
		phasetest.Equal(t, "buckets", len(e.Counts), 1)
	}
}
