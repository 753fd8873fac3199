//go:build guest && soak

package core

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

const (
	soakTime     = 5 * time.Minute
	soakScrapers = 4
	// soakCgroups is how many hand-made services live at a time.
	soakCgroups = 40
	// A starved guest goes on past soakTime until it has made this many.
	leastCgroups, leastContainers = 200, 24
)

// footprint is what must return to where it began.
type footprint struct {
	descriptors, goroutines, heapBytes, series, dyingCgroups float64
}

func measureFootprint(t *testing.T, e exporter) footprint {
	t.Helper()
	// A removed cgroup stays dying while the kernel caches anything that was charged to it.
	inguest.Sh(t, "sync; echo 3 >/proc/sys/vm/drop_caches")
	for range 2 { // Pooled buffers outlive one collection.
		e.Get(t, "/debug/pprof/heap?gc=1")
	}
	heap := e.Scrape(t, "go").Value(t, "go_memstats_heap_alloc_bytes")
	s := e.next(t)
	return footprint{
		descriptors:  s.Value(t, "process_open_fds"),
		goroutines:   s.Value(t, "go_goroutines"),
		heapBytes:    heap,
		series:       float64(len(s.Select("workload_info")) + len(s.Select("workload_starts_total"))),
		dyingCgroups: keyed(t, inguest.CgroupRoot+"/cgroup.stat", "nr_dying_descendants"),
	}
}

func TestSoak(t *testing.T) {
	inguest.StartDocker(t)
	slice := newSlice(t, "soak", allControllers)
	e := watch(t, ".", "--metrics.step=2s", "--web.enable-pprof", "--collector.histograms", "--collector.cadvisor",
		"--collector.lifecycle.hold=4s", "--collector.lifecycle.retention=20s", "--state.file="+t.TempDir()+"/state")
	e.next(t)
	first, killsBefore := measureFootprint(t, e), kernelKills(t)

	var scrapes, cgroups, containers atomic.Int64
	end := time.Now().Add(soakTime)
	var workers sync.WaitGroup
	var failed atomic.Bool
	more := func() bool {
		return !failed.Load() && (time.Now().Before(end) || cgroups.Load() < leastCgroups || containers.Load() < leastContainers)
	}
	repeat := func(name string, count *atomic.Int64, round func(t *testing.T, n int64)) {
		workers.Go(func() {
			passed := t.Run(name, func(t *testing.T) {
				for more() && !t.Failed() {
					round(t, count.Add(1))
				}
			})
			failed.CompareAndSwap(false, !passed)
		})
	}
	for range soakScrapers {
		repeat("scraper", &scrapes, func(t *testing.T, _ int64) {
			s := e.scrape(t)
			check(t, possible(s.Samples))
			if s.stale() {
				t.Errorf("the snapshot of %v is stale", s.ended)
			}
			time.Sleep(5 * time.Second)
		})
	}
	live := map[int64]cgroup{}
	repeat("cgroups", &cgroups, func(t *testing.T, n int64) {
		slot := n % soakCgroups
		if old, ok := live[slot]; ok {
			old.remove(t)
		}
		// Half of the paths are used again at once, and half never.
		instance := slot
		if n%2 == 1 {
			instance = n
		}
		live[slot] = slice.child(t, fmt.Sprintf("soak@%d.service", instance))
		live[slot].sleep(t)
		time.Sleep(200 * time.Millisecond)
	})
	for range 2 {
		repeat("containers", &containers, func(t *testing.T, n int64) {
			if name := fmt.Sprint("soak", n); n%4 == 0 {
				runHog(t, name)
			} else {
				inguest.Docker(t, "run", "--rm", "--name="+name, inguest.Busybox, "sh", "-c", "dd if=/dev/zero of=/f bs=64k count=8 oflag=direct; sleep 3")
			}
		})
	}
	workers.Wait()
	for _, service := range live {
		service.remove(t)
	}
	t.Logf("%d cgroups, %d containers, %v OOM kills, %d scrapes", cgroups.Load(), containers.Load(), kernelKills(t)-killsBefore, scrapes.Load())

	var last footprint
	defer func() { t.Logf("before: %+v\nafter:  %+v", first, last) }()
	harness.Eventually(t, func() error {
		last = measureFootprint(t, e)
		// The margins are far below one for each workload that came and went.
		return errors.Join(
			harness.Between("workloads and apps", last.series, 1, first.series),
			harness.Between("descriptors", last.descriptors, 1, first.descriptors+4),
			harness.Between("goroutines", last.goroutines, 1, first.goroutines+4),
			harness.Between("heap bytes", last.heapBytes, 1, first.heapBytes+mib),
			harness.Between("dying cgroups", last.dyingCgroups, 0, first.dyingCgroups+10),
		)
	})
	e.checkQuiet(t)
	t.Logf("the log has %d lines", strings.Count(e.Log(), "\n"))
}
