//go:build guest

package core

import (
	"fmt"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/crowd"
	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// This test takes both cores, so it runs alone.
func TestScrapesStayWithinTheMemoryLimit(t *testing.T) {
	const workloads, clients, marker = 1000, 40, "\nmem_usage{"
	slice := newSlice(t, "throng", allControllers)
	for i := range workloads {
		slice.child(t, fmt.Sprintf("throng%d.service", i)).sleep(t)
	}
	own := newSlice(t, "confined", allControllers).child(t, "exporter.service")
	own.write(t, "memory.max", "64M")
	own.write(t, "memory.swap.max", "0")
	enter := []string{"sh", "-c", `echo $$ >"$0" && exec "$@"`, own.file("cgroup.procs")}
	e := watchUnder(t, enter, "throng.slice", "--metrics.step=30s") // A step over so many takes the emulator many seconds.
	report := func(when string) {
		t.Helper()
		t.Logf("%s: memory.peak is %.1f MiB; %.1f anonymous, %.1f the kernel's and %.1f in sockets", when,
			number(t, inguest.ReadFile(t, own.file("memory.peak")))/mib, keyed(t, own.file("memory.stat"), "anon")/mib,
			keyed(t, own.file("memory.stat"), "kernel")/mib, keyed(t, own.file("memory.stat"), "sock")/mib)
		if kills := keyed(t, own.file("memory.events"), "oom_kill"); kills > 0 {
			t.Fatalf("%s: the exporter was killed for its memory", when)
		}
	}
	scrape := func(when, path, marker string, clients int) {
		t.Helper()
		outcomes := crowd.Scrape(e.URL(path), marker, clients, 1)
		report(fmt.Sprint(when, " ", outcomes))
		check(t, outcomes.Expect(workloads))
	}

	scrape("a lone scraper", "/metrics", marker, 1)
	scrape("scrapers at once", "/metrics", marker, clients)
	scrape("pages at once", "/state", `"mem_usage":`, clients)
	crowd.Stall(t, e.Address, "/metrics", clients)
	// The emulator can take longer to fill a stalled reader's buffers than a request may wait.
	harness.Eventually(t, func() error {
		outcomes := crowd.Scrape(e.URL("/metrics"), marker, 1, 1)
		report(fmt.Sprint("a scraper behind stalled readers ", outcomes))
		return outcomes.Expect(workloads)
	})
	e.Get(t, "/-/healthy")
	check(t, harness.Near("failed reads", e.Scrape(t, "exporter").Select("workload_exporter_read_errors_total").Sum(), 0, 0))
}
