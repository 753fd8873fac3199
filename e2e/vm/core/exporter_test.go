//go:build guest

// Package core checks the sampler and its signals against a real kernel, systemd and Docker.
package core

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

const (
	mib = 1 << 20
	id  = "containerID"
)

// exporter reads a running exporter step by step. A starved guest can make a snapshot stale, and then every
// series is absent; its methods pass over those.
type exporter struct {
	*harness.Exporter
}

// snapshot is a scrape, and when its step ran.
type snapshot struct {
	harness.Samples
	began, ended time.Time
}

// watch starts an exporter for the cgroups that match include. Its step is a second unless args have another.
func watch(t *testing.T, include string, args ...string) exporter {
	t.Helper()
	return watchUnder(t, nil, include, args...)
}

func watchUnder(t *testing.T, wrapper []string, include string, args ...string) exporter {
	t.Helper()
	return exporter{harness.StartExporterWith(t, harness.Options{
		Args:    append(args, "--workload.include="+include),
		Env:     []string{"ERU_AGENT_METRICS_STEP=1"},
		Wrapper: wrapper,
	})}
}

func (e exporter) scrape(t *testing.T, collectors ...string) snapshot {
	t.Helper()
	s := snapshot{Samples: e.Scrape(t, collectors...)}
	s.ended = time.UnixMicro(int64(s.Value(t, harness.LastStep) * 1e6))
	s.began = s.ended.Add(-time.Duration(s.Value(t, "workload_exporter_last_step_duration_seconds") * float64(time.Second)))
	return s
}

func (s snapshot) stale() bool { return len(s.Select("workload_node_workloads")) == 0 }

// after returns the latest snapshot, once that is of a step that began after the given time.
func (e exporter) after(t *testing.T, when time.Time) snapshot {
	t.Helper()
	var s snapshot
	e.Await(t, func() error {
		if !e.scrape(t, "exporter").began.After(when) {
			return fmt.Errorf("no step has begun since %v", when)
		}
		s = e.scrape(t)
		if s.stale() {
			return errors.New("the snapshot is stale")
		}
		return nil
	})
	harness.Must(t, possible(s.Samples))
	return s
}

// next returns a snapshot that was taken wholly after the call.
func (e exporter) next(t *testing.T) snapshot {
	t.Helper()
	return e.after(t, time.Now())
}

// until returns the first snapshot from now on that passes check.
func (e exporter) until(t *testing.T, check func(snapshot) error) snapshot {
	t.Helper()
	s := snapshot{ended: time.Now()}
	harness.Eventually(t, func() error {
		s = e.after(t, s.ended)
		return check(s)
	})
	return s
}

// checkRate holds a per-second gauge against the counter that act raises. The labels select both.
func (e exporter) checkRate(t *testing.T, gauge, counter string, act func(), labels ...string) {
	t.Helper()
	// The two snapshots may not be neighbours on a slow guest, hence the retries.
	harness.Eventually(t, func() error {
		first := e.next(t)
		act()
		second := e.after(t, first.ended)
		rise := second.Value(t, counter, labels...) - first.Value(t, counter, labels...)
		if rise <= 0 {
			return fmt.Errorf("%s did not rise", counter)
		}
		want := rise / second.ended.Sub(first.ended).Seconds()
		return second.Between(0.8*want, 1.2*want, gauge, labels...)
	})
}

// checkQuiet fails the test if the exporter has logged a warning or an error, or failed a read.
func (e exporter) checkQuiet(t *testing.T) {
	t.Helper()
	for line := range strings.Lines(e.Log()) {
		if strings.Contains(line, "level=warn") || strings.Contains(line, "level=error") {
			t.Errorf("the exporter complained: %s", line)
		}
	}
	if failed := e.Scrape(t, "exporter").Select("workload_exporter_read_errors_total"); failed.Sum() > 0 {
		t.Errorf("reads failed: %v", failed)
	}
}

// ceilings are what no workload of a two-core guest can reach. They leave room for a vCPU that loses its host
// core between a read and the clock; a wrapped counter or a wrong interval is far above them.
var ceilings = map[string]float64{
	"cpu_host_usage": 1.5,
	"workload_cpu_usage_cores_high_watermark": 3,
	"mem_percent":                       1.01,
	"mem_rss_percent":                   1.01,
	"bytes_send":                        1e10,
	"bytes_recv":                        1e10,
	"io_service_bytes_read_per_second":  1e10,
	"io_service_bytes_write_per_second": 1e10,
	"workload_memory_working_set_bytes": 4096 * mib,
}

// possible returns an error for a series that is there twice, or whose value cannot be true.
func possible(samples harness.Samples) error {
	seen := make(map[string]bool, len(samples))
	for _, sample := range samples {
		ceiling, ok := ceilings[sample.Name]
		if !ok {
			ceiling = math.MaxFloat64
		}
		series := sample.Series()
		if err := harness.Between(series, sample.Value, 0, ceiling); err != nil {
			return err
		}
		if seen[series] {
			return fmt.Errorf("%s is there twice", series)
		}
		seen[series] = true
	}
	return nil
}

// check reports each error, and lets the test go on.
func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Error(err)
	}
}

func present(s snapshot, name string, labels ...string) error {
	_, err := s.Find(name, labels...)
	return err
}
