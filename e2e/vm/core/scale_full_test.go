//go:build guest && full

package core

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

const flood = 10000

func TestPauseOfAMinuteGivesNoFalseRate(t *testing.T) {
	t.Parallel()
	checkPause(t, "stopped", time.Minute)
}

func TestLowDescriptorLimitAtTwoThousandWorkloads(t *testing.T) {
	checkLowDescriptorLimit(t, "throng", 2000, "20s")
}

// floodWatch is an exporter under a memory cap, which watches a greedy service and its neighbour.
type floodWatch struct {
	exporter
	own, neighbour cgroup
}

func watchFlood(t *testing.T, slice cgroup) floodWatch {
	t.Helper()
	w := floodWatch{own: slice.child(t, "exporter"), neighbour: slice.child(t, "neighbour.service")}
	w.neighbour.sleep(t)
	w.own.write(t, "memory.max", "48M")
	w.exporter = watchUnder(t, []string{"sh", "-ec", `echo $$ >"$0"; exec "$@"`, w.own.file("cgroup.procs")}, slice.name())
	return w
}

// usualStep returns the median duration of some steps, and the last snapshot.
func (w floodWatch) usualStep(t *testing.T) (time.Duration, snapshot) {
	t.Helper()
	var s snapshot
	durations := make([]time.Duration, 9)
	for i := range durations {
		s = w.next(t)
		durations[i] = s.ended.Sub(s.began)
		check(t, present(s, "mem_usage", id, w.neighbour.name()))
	}
	slices.Sort(durations)
	return durations[len(durations)/2], s
}

// checkUnmoved fails the test if what grow adds makes steps much slower or scrapes much longer.
func (w floodWatch) checkUnmoved(t *testing.T, grow func()) snapshot {
	t.Helper()
	calmStep, calm := w.usualStep(t)
	grow()
	floodedStep, flooded := w.usualStep(t)
	t.Logf("a step took %v and takes %v; %d series became %d; the exporter's cgroup peaked at %.0f MiB", calmStep, floodedStep,
		len(calm.Samples), len(flooded.Samples), number(t, inguest.ReadFile(t, w.own.file("memory.peak")))/mib)
	check(t,
		harness.Between("a step's seconds", floodedStep.Seconds(), 0, 10*calmStep.Seconds()),
		harness.Between("series", float64(len(flooded.Samples)), 0, float64(len(calm.Samples)+flood/4)),
		harness.Near("times at the memory cap", keyed(t, w.own.file("memory.events"), "oom"), 0, 0),
		harness.Between("refusals", flooded.Select("workload_exporter_refusals_total").Sum(), 1, 1e9),
		harness.Between("lines of log", float64(strings.Count(w.Log(), "level=warn")), 0, 3),
	)
	return flooded
}

// checkChildren gives a service the children that grow makes, none of which may become a workload.
func checkChildren(t *testing.T, name string, grow func(service cgroup)) {
	t.Helper()
	slice := newSlice(t, name, allControllers)
	service := slice.child(t, name+".service")
	service.sleep(t)
	s := watchFlood(t, slice).checkUnmoved(t, func() { grow(service) })
	check(t, s.Equal(1, "workload_pids", id, service.name()))
}

func TestServiceWithTenThousandChildren(t *testing.T) {
	checkChildren(t, "nursery", func(service cgroup) {
		for i := range flood {
			service.child(t, fmt.Sprint("child", i))
		}
	})
}

func TestServiceWithTenThousandChildrenInGroups(t *testing.T) {
	const groups = 10
	checkChildren(t, "school", func(service cgroup) {
		for g := range groups {
			group := service.child(t, fmt.Sprint("group", g))
			for i := range flood / groups {
				group.child(t, fmt.Sprint("child", i))
			}
		}
	})
}

func TestServiceWithChildrenOfLongNames(t *testing.T) {
	checkChildren(t, "wordy", func(service cgroup) {
		for i := range 100 {
			service.child(t, fmt.Sprint(strings.Repeat("x", 3000), i, ".service"))
		}
	})
}

func TestWorkloadWithTenThousandInterfaces(t *testing.T) {
	slice := newSlice(t, "switch", allControllers)
	container := slice.child(t, "docker-"+strings.Repeat("a", 64)+".scope")
	process := container.sleepInNewNetwork(t)
	var batch strings.Builder
	for i := range flood {
		fmt.Fprintf(&batch, "link add nic%d type dummy\n", i)
	}
	file := filepath.Join(t.TempDir(), "batch")
	inguest.WriteFile(t, file, batch.String())
	s := watchFlood(t, slice).checkUnmoved(t, func() { inNetwork(t, process, "ip -batch "+file) })
	check(t, s.Equal(1, "workload_pids", id, strings.Repeat("a", 64)))
}
