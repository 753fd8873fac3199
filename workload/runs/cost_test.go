package runs

import (
	"bytes"
	"fmt"
	goruntime "runtime"
	"testing"
)

func heap() float64 {
	var stats goruntime.MemStats
	goruntime.GC()
	goruntime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkQuietStep is a step in which nothing happens, with none and with all of the runs that are kept.
func BenchmarkQuietStep(b *testing.B) {
	for _, count := range []int{0, maxRuns} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			before := heap()
			r := newRig(b)
			facts := r.crashes(count, func(i int) string { return fmt.Sprintf("app%d-%058d", i%250, i) })
			for i := range facts.Reports {
				facts.Reports[i].Name, facts.Reports[i].Image = fmt.Sprint("shop-web-", i), fmt.Sprint("shop/web:4.12.", i%250)
				facts.Reports[i].ExitCode.Value = 0 // Incidents are not runs.
			}
			r.step(facts)
			for range correctableFor/testStep + 8 {
				r.step(Facts{})
			}
			if len(r.views.Runs) != count {
				b.Fatalf("%d runs are kept", len(r.views.Runs))
			}
			r.open()
			r.step(Facts{})
			r.stored, r.log = nil, bytes.Buffer{}
			used := heap() - before
			for b.Loop() {
				r.book.Take(&Step{Time: r.now, Uptime: r.book.meta.Uptime})
			}
			b.ReportMetric(used/(1<<20), "MiB")
		})
	}
}

// BenchmarkExits is the step in which so many workloads of a hundred apps start and end, or one does so many times.
func BenchmarkExits(b *testing.B) {
	for shape, name := range map[string]func(int) string{
		"workloads": func(i int) string { return fmt.Sprint("app", i%100, "-", i) }, "loop": func(int) string { return "loop" },
	} {
		for _, count := range []int{100, 1000} {
			b.Run(fmt.Sprint(shape, "/", count), func(b *testing.B) {
				for b.Loop() {
					r := newRig(b)
					r.step(r.crashes(count, name))
				}
			})
		}
	}
}
