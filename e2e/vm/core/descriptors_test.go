//go:build guest

package core

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

func TestRecreatedCgroupIsNotItsPredecessor(t *testing.T) {
	t.Parallel()
	slice := newSlice(t, "reborn", allControllers)
	service := slice.child(t, "reborn.service")
	service.sleep(t)
	e := watch(t, "reborn")
	e.next(t)
	if held := heldFiles(t, e, service); held == 0 {
		t.Fatal("the exporter holds none of the cgroup's files, so this test shows nothing")
	}

	// No step sees the path without a cgroup.
	e.Signal(t, syscall.SIGSTOP)
	service.remove(t)
	slice.child(t, service.name()).write(t, "memory.max", "48M")
	for range 3 {
		service.sleep(t)
	}
	e.Signal(t, syscall.SIGCONT)

	e.next(t)
	before := keyed(t, service.file("cpu.stat"), "usage_usec") / 1e6
	s := e.next(t)
	after := keyed(t, service.file("cpu.stat"), "usage_usec") / 1e6
	check(t,
		s.Equal(3, "workload_pids", id, service.name()),
		s.Equal(48*mib, "workload_memory_limit_bytes", id, service.name()),
		harness.Between("cpu seconds", s.Select("workload_cpu_seconds_total", id, service.name()).Sum(), before-1e-5, after+1e-5),
	)
	e.checkQuiet(t)
}

// heldFiles counts the exporter's descriptors at and below a cgroup.
func heldFiles(t *testing.T, e exporter, c cgroup) int {
	t.Helper()
	return strings.Count(inguest.Sh(t, fmt.Sprintf("ls -l /proc/%d/fd 2>/dev/null || true", e.PID())), string(c))
}

func TestRemovedCgroupAndNamespaceAreLetGo(t *testing.T) {
	t.Parallel()
	// Without the memory controller, whose cached pages keep a cgroup dying whoever watches it.
	slice := newSlice(t, "mortal", "+cpu +pids")
	service := slice.child(t, "mortal.service")
	process := service.sleepInNewNetwork(t)
	harness.Run(t, "ip", "link", "add", "mortal0", "type", "veth", "peer", "name", "eth0", "netns", strconv.Itoa(process.Pid))
	e := watch(t, "mortal")
	e.until(t, func(s snapshot) error { return present(s, "bytes_send", id, service.name(), "nic", "eth0") })

	service.remove(t)
	check(t, e.next(t).Absent("", id, service.name()))
	e.Await(t, func() error {
		// A veth pair goes with the namespace of either end.
		if _, err := net.InterfaceByName("mortal0"); err == nil {
			return errors.New("the namespace lives on")
		}
		return errors.Join(
			harness.Near("held files", float64(heldFiles(t, e, service)), 0, 0),
			harness.Near("dying cgroups", keyed(t, slice.file("cgroup.stat"), "nr_dying_descendants"), 0, 0),
		)
	})
}

func TestLowDescriptorLimitGivesTheSameSeries(t *testing.T) {
	t.Parallel()
	checkLowDescriptorLimit(t, "crowd", 40, "3s")
}

func checkLowDescriptorLimit(t *testing.T, name string, count int, step string) {
	slice := newSlice(t, name, allControllers)
	for i := range count {
		service := slice.child(t, fmt.Sprintf("%s%d.service", name, i))
		service.write(t, "pids.max", strconv.Itoa(10+i))
		service.sleep(t)
	}
	slice.write(t, "cgroup.freeze", "1")
	harness.Eventually(t, func() error { return harness.Near("frozen", keyed(t, slice.file("cgroup.events"), "frozen"), 1, 0) })

	scrape := func(wrapper ...string) map[string]float64 {
		e := watchUnder(t, wrapper, name+".slice", "--metrics.step="+step)
		// A read that the guest was too slow to time gives no rate, and this gauge is the first to go.
		s := e.until(t, func(s snapshot) error {
			return harness.Near("workloads with all rates", float64(len(s.Select("cpu_host_user_usage"))), float64(count), 0)
		})
		t.Logf("under %q the exporter holds %d files, and a step takes %v", wrapper, heldFiles(t, e, slice), s.ended.Sub(s.began))
		e.checkQuiet(t)
		harness.Must(t, e.Stop())
		values := map[string]float64{}
		for _, sample := range s.Samples {
			switch {
			case sample.Labels[id] == "":
			case strings.Contains(sample.Name, "mem"):
				values[sample.Series()] = 0 // The kernel moves charges between its per-CPU caches even for the frozen.
			default:
				values[sample.Series()] = sample.Value
			}
		}
		return values
	}
	want, got := scrape(), scrape("prlimit", "--nofile=256:256")
	check(t, harness.Near("series", float64(len(got)), float64(len(want)), 0))
	for series, value := range want {
		if other, ok := got[series]; !ok || other != value {
			t.Fatalf("%s is %v, but under the limit %v (present: %t)", series, value, other, ok)
		}
	}
}
