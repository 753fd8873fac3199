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
	const size, high = 16 * mib, "workload_memory_working_set_bytes_high_watermark"
	service := newService(t, "bursty")
	e := burstBetweenSteps(t, service, size)

	// The second scraper comes a step after the first, which has taken nothing from it.
	for _, s := range []snapshot{e.next(t), e.next(t)} {
		check(t,
			s.Between(size, size+8*mib, high, id, service.name()),
			s.Between(0, 8*mib, "workload_memory_working_set_bytes", id, service.name()),
			s.Between(0, 8*mib, "workload_memory_working_set_bytes_low_watermark", id, service.name()),
		)
	}
}

// burstBetweenSteps returns an exporter none of whose steps has met the burst. The slower the guest, the longer its step.
func burstBetweenSteps(t *testing.T, service cgroup, size int) exporter {
	t.Helper()
	for step := 12 * time.Second; step < harness.WaitLimit; step *= 2 {
		e := watch(t, "bursty", "--metrics.step="+step.String(), "--collector.watermarks.interval=250ms", "--collector.watermarks.hold=1h")
		before := e.scrape(t, "exporter").ended
		service.run(t, fmt.Sprintf("busybox head -c %d /dev/zero >/dev/shm/burst; sleep %.0f; rm /dev/shm/burst", size, step.Seconds()/4))
		if e.scrape(t, "exporter").ended.Equal(before) {
			return e
		}
		harness.Must(t, e.Stop())
	}
	t.Fatal("the guest is too slow to fit a burst between two steps")
	return exporter{}
}
