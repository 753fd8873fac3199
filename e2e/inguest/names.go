package inguest

import (
	"fmt"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// Named is how a workload must be called.
type Named struct {
	ID, Appname, Entrypoint, Orchestrator string
}

// AwaitNamed waits for one workload of those names, whose workload_info also has the given labels, and whose
// memory is measured. It returns that scrape.
func AwaitNamed(tb testing.TB, exporter *harness.Exporter, want Named, info ...string) harness.Samples {
	tb.Helper()
	labels := []string{"containerID", want.ID, "appname", want.Appname, "entrypoint", want.Entrypoint, "orchestrator", want.Orchestrator}
	return exporter.ScrapeUntil(tb, func(s harness.Samples) error {
		if _, err := s.Find("workload_info", append(labels, info...)...); err != nil {
			return fmt.Errorf("%w; there is %v", err, s.Select("workload_info", "containerID", want.ID))
		}
		return s.Between(1, 1<<32, "mem_usage", labels...)
	})
}

// UnpackBusybox makes dir a root file system that holds busybox alone, and returns it.
func UnpackBusybox(tb testing.TB, dir string) string {
	tb.Helper()
	Sh(tb, "mkdir -p "+dir+" && cd "+dir+" && tar -xf "+BusyboxTar(tb)+" && mkdir -p dev proc sys usr && touch etc/os-release")
	return dir
}
