package demo

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/collector"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func allSignals() []workload.Signal {
	var signals []workload.Signal
	for _, group := range collector.Groups() {
		signals = append(signals, group.Signal)
	}
	return signals
}

// watch takes a step at once and one after each of the pauses. Anything but an incident that is logged fails the test.
func watch(t *testing.T, step time.Duration, pauses []time.Duration, see func(*workload.Snapshot)) {
	t.Setenv("TMPDIR", t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		logger := log.LoggerFunc(func(line ...any) error {
			if !slices.Contains(line, any("Incident")) {
				t.Errorf("logged: %v", line)
			}
			return nil
		})
		node, err := New(0, logger)
		if err != nil {
			t.Fatal(err)
		}
		defer node.Close()
		sampler, err := workload.NewSampler(workload.Config{
			Paths: node.Paths(), Source: node.Source(), Step: step, Signals: allSignals(), Parents: true, HeldFiles: 100, Logger: logger,
			LifecycleHold: 65 * time.Second, LifecycleRetention: time.Hour, WatermarkHold: time.Minute, HistogramBounds: []float64{1},
		})
		if err != nil {
			t.Fatal(err)
		}
		defer sampler.Close()
		see(sampler.Step())
		for _, pause := range pauses {
			time.Sleep(pause)
			see(sampler.Step())
		}
	})
}

func every(step time.Duration, count int) []time.Duration {
	return slices.Repeat([]time.Duration{step}, count)
}

func TestEveryMetricGetsASeries(t *testing.T) {
	seen := map[string]bool{}
	watch(t, 2*time.Second, every(2*time.Second, 8), func(s *workload.Snapshot) {
		metrics := collector.New(func() *workload.Snapshot { return s }, collector.Options{Signals: allSignals()})
		for family := range collector.Stream(metrics) {
			seen[family.GetName()] = seen[family.GetName()] || len(family.GetMetric()) > 0
		}
	})
	for _, metric := range collector.Metrics() {
		if !seen[metric.Name] {
			t.Errorf("%s has no series", metric.Name)
		}
	}
}

func TestValuesArePossibleAtAnyPace(t *testing.T) {
	pauses := slices.Concat(every(time.Second, 15), every(15*time.Second, 10), []time.Duration{time.Hour, time.Second, 7 * time.Minute, time.Second})
	watch(t, time.Second, pauses, func(s *workload.Snapshot) {
		var cores, user, memory float64
		for _, w := range s.Workloads {
			atMost := func(what string, got procfs.Maybe[float64], limit float64) {
				if !(got.Value >= 0 && got.Value <= limit*1.001) {
					t.Errorf("%s: %s is %g, above %g", w.Name, what, got.Value, limit)
				}
			}
			rates := w.CPU.Rates
			atMost("cpu", rates.Cores, w.CPU.LimitCores.Value)
			atMost("throttling", rates.Throttled, 1)
			atMost("the stall", procfs.Some(max(w.Pressure.Rates.CPU.Value, w.Pressure.Rates.Memory.Value, w.Pressure.Rates.IO.Value)), 1)
			atMost("memory", procfs.Some(float64(w.Memory.Peak.Value)), float64(w.Memory.Limit.Value))
			if w.Orchestrator != "demo" || rates.Cores.OK != rates.OfNodeUser.OK || !w.StartTime.OK || w.StartTime.Value > float64(s.Time.Unix()+1) {
				t.Errorf("%s: orchestrator %q, start %v, rates %+v", w.Name, w.Orchestrator, w.StartTime, rates)
			}
			for _, gap := range w.Gaps {
				if gap.Subject != workload.RatesSubject && (gap.Subject != workload.NetworkSubject || w.Network == workload.OwnNetwork) ||
					strings.Contains(gap.Reason, "fell") {
					t.Errorf("%s: %+v", w.Name, gap)
				}
			}
			cores, user, memory = cores+rates.Cores.Value, user+rates.OfNodeUser.Value, memory+float64(w.Memory.Current.Value)
		}
		if len(s.Workloads) < 10 || cores > leastCPUs || user > 1.01 || memory > float64(s.Node.MemoryBytes.Value) {
			t.Errorf("%d workloads use %g cores, %g of the node's user time and %g bytes", len(s.Workloads), cores, user, memory)
		}
	})
}

func TestWorkloadsPlayTheirRoles(t *testing.T) {
	seen := map[string]bool{}
	watch(t, 2*time.Second, every(2*time.Second, 30), func(s *workload.Snapshot) {
		for _, w := range s.Workloads {
			for what, holds := range map[string]bool{
				"runs":                       true,
				"is throttled":               w.CPU.Rates.Throttled.Value > 0.5,
				"stalls on io":               math.Abs(w.Pressure.Rates.IO.Value-0.27) < 0.01,
				"stalls on memory":           w.Pressure.Rates.Memory.Value > 0.2,
				"is idle":                    w.CPU.Rates.Cores == procfs.Some(0.0),
				"is " + w.Health:             true,
				"has a stacked device":       len(w.Devices) == 2 && w.Devices[0].Stacked && !w.Devices[1].Stacked,
				"has its slice's limits":     w.CPU.LimitCores.Value == 2 && w.Memory.Limit.Value == 3*gib && w.PIDs.Limit.Value == 512,
				"is full of cache, and fine": w.Memory.WorkingSet.Value > w.Memory.Limit.Value/10*9 && w.Memory.Headroom.Value > w.Memory.Limit.Value/2,
				"is near a shared limit":     w.Memory.HeadroomGroup == queueSlice && w.Memory.Headroom.Value < w.Memory.HeadroomLimit.Value/10,
				"shares another's network":   len(w.Network) == 64,
				"sends through a tap":        len(w.NICs) == 1 && w.NICs[0].Total.Sent.Bytes > w.NICs[0].Total.Received.Bytes,
			} {
				seen[w.Name+" "+what] = seen[w.Name+" "+what] || holds
			}
		}
	})
	for _, want := range []string{
		"transcoder is throttled", "shop-db-1 stalls on io", "shop-db-1 has a stacked device", "ssh.service is idle",
		"thumbnailer stalls on memory", "thumbnailer is starting", "thumbnailer is healthy", "thumbnailer is unhealthy",
		"backup.service has its slice's limits", "shop-cache-metrics-1 shares another's network", "billing sends through a tap",
		"shop-db-1 is full of cache, and fine", "orders.service is near a shared limit",
		"ci-build-4810 runs", "ci-build-4811 runs",
	} {
		if !seen[want] {
			t.Errorf("never saw that %s", want)
		}
	}
}

// The thumbnailer's kills come at 12 s, 64 s and 116 s, and the report's at 24 s.
func TestEachOOMKillCountsOnceUnderItsName(t *testing.T) {
	for _, step := range []time.Duration{5 * time.Second, 15 * time.Second, 30 * time.Second} {
		t.Run(fmt.Sprint(step), func(t *testing.T) {
			var last *workload.Snapshot
			watch(t, step, every(step, int(150*time.Second/step)), func(s *workload.Snapshot) { last = s })
			kills := map[string]uint64{}
			for _, app := range last.Apps {
				if app.OOMKills.Value > 0 {
					kills[app.Appname] = app.OOMKills.Value
				}
			}
			if want := map[string]uint64{"thumbnailer": 3, "report": 1}; !maps.Equal(kills, want) {
				t.Errorf("the kills are %v, want %v", kills, want)
			}
		})
	}
}

func TestEveryStateAndCauseShows(t *testing.T) {
	seen := map[string]bool{}
	watch(t, 4*time.Second, every(4*time.Second, 72), func(s *workload.Snapshot) {
		for _, w := range s.Workloads {
			seen["is "+string(w.State)] = true
		}
		for _, w := range s.Inactive {
			seen["is "+string(w.State)] = true
		}
		for _, run := range s.Runs {
			seen[string(run.Cause)] = true
		}
	})
	const want = "completed, error, evicted, is created, is failed, is paused, is restarting, is running, is stopped, node_down, " +
		"oom, oom_daemon, oom_node, oom_own_limit, oom_parent_limit, signal, start_failed, stopped, timeout, unhealthy, unknown"
	delete(seen, "") // That of the runs which last.
	if got := strings.Join(slices.Sorted(maps.Keys(seen)), ", "); got != want {
		t.Errorf("saw %s, want %s", got, want)
	}
}

func TestTheLoginSessionIsTheRest(t *testing.T) {
	var last *workload.Snapshot
	watch(t, 15*time.Second, every(15*time.Second, 8), func(s *workload.Snapshot) { last = s })
	cores := map[string]float64{}
	for _, rest := range last.Rest {
		cores[rest.Cgroup] = rest.CPUTime.Value.Seconds() / 120
	}
	// The other slices also have the last seconds of the workloads that have ended.
	for cgroup, want := range map[string]float64{"/": unaccountedCores, userSlice: 0.6, queueSlice: 0} {
		if got, ok := cores[cgroup]; !ok || math.Abs(got-want) > 0.04 {
			t.Errorf("the rest of %s is %g cores, want about %g", cgroup, got, want)
		}
	}
	if largest := last.Node.LargestInRest; len(largest) != 1 || !strings.HasSuffix(largest[0].Cgroup, "/session-7.scope") {
		t.Errorf("the largest in the rest are %+v", largest)
	}
}

func TestNothingIsLeftBehind(t *testing.T) {
	watch(t, time.Minute, every(time.Minute, 2), func(*workload.Snapshot) {})
	if left, err := os.ReadDir(os.TempDir()); err != nil || len(left) > 0 {
		t.Errorf("left %v (%v)", left, err)
	}
}

func TestNoTemporaryDirectoryIsAClearError(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "none"))
	if _, err := New(0, log.NewNopLogger()); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("got %v", err)
	}
}
