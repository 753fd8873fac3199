//go:build guest

package core

import (
	"fmt"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func TestBurstBetweenStepsShowsInTheWatermark(t *testing.T) {
	t.Parallel()
	const (
		step = 8 * time.Second
		high = "workload_memory_working_set_bytes_high_watermark"
	)
	service := newService(t, "bursty")
	e := watch(t, "bursty", "--metrics.step="+step.String(), "--collector.watermarks.interval=100ms")

	// A burst that a slow guest stretches into the next step proves nothing, so a larger one follows it.
	var size float64
	s := e.scrape(t)
	harness.Eventually(t, func() error {
		size += 16 * mib
		service.run(t, fmt.Sprintf("busybox head -c %.0f /dev/zero >/dev/shm/burst; sleep 1; rm /dev/shm/burst", size))
		stepped := e.scrape(t, "exporter").ended.After(s.ended)
		s = e.next(t)
		if stepped {
			return fmt.Errorf("a step met the burst of %.0f bytes", size)
		}
		return nil
	})

	// The second scraper comes a step after the first, which has taken nothing from it.
	for _, s := range []snapshot{s, e.next(t)} {
		check(t,
			s.Between(size, size+8*mib, high, id, service.name()),
			s.Between(0, 8*mib, "workload_memory_working_set_bytes", id, service.name()),
			s.Between(0, 8*mib, "workload_memory_working_set_bytes_low_watermark", id, service.name()),
		)
	}
}
