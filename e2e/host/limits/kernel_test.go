package limits_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

const (
	greedy    = "system.slice/greedy.service"
	greedyDir = harness.CgroupDir + greedy + "/"
)

func newGreedyNode(t *testing.T) harness.Node {
	t.Helper()
	n := newNode(t)
	n.AddCgroup(greedy, 7, 10)
	return n
}

func measured(s harness.Samples) error { return s.Equal(7<<20, "mem_usage", id, "greedy.service") }

func netDev(interfaces int) string {
	return "Inter-|\n face |\n" + repeat("tap%d: 1 1 0 0 0 0 0 0 1 1 0 0 0 0 0 0\n", "", interfaces)
}

func TestWorkloads(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	e := startCapped(t, n, 384, "--metrics.step=3s")
	// They are moved in at once, or the test would take a step for each few.
	for i := range 12_000 {
		n.Write(fmt.Sprintf("many.slice/w%d.service/cgroup.events", i), "populated 1\n")
	}
	harness.Must(t, os.Rename(n.Path("many.slice"), n.Path(harness.CgroupDir+"many.slice")))
	s := e.refusing(t, "workloads")
	check(t, s.Equal(10_000, "workload_node_workloads", "kind", "process"), s.Equal(2001, "workload_exporter_refusals_total", "limit", "workloads"))
}

func TestInterfacesOfAWorkload(t *testing.T) {
	t.Parallel()
	n := newGreedyNode(t)
	n.Write(greedyDir+"cgroup.procs", "50\n")
	n.Write("proc/50/net/dev", netDev(100_000))
	s := startCapped(t, n, usualMiB).refusing(t, "kernel_file")
	check(t, measured(s), s.Absent("workload_network_receive_bytes_total"))
}

func TestInterfacesOfTheHost(t *testing.T) {
	t.Parallel()
	n := newGreedyNode(t)
	n.Write("run/eru/workloads/pod.json", meta(`"iface": "tap1"`))
	n.Write("proc/1/net/dev", netDev(300_000))
	s := startCapped(t, n, usualMiB).refusing(t, "kernel_file")
	check(t, s.Equal(7<<20, "mem_usage", id, "pod"), s.Absent("workload_network_receive_bytes_total"))
}

func TestDevices(t *testing.T) {
	t.Parallel()
	n := newGreedyNode(t)
	// Few enough to stay within the limit on the file's size.
	n.Write(greedyDir+"io.stat", repeat("8:%d rbytes=1 wbytes=1 rios=1 wios=1\n", "", 5000))
	s := startCapped(t, n, usualMiB).refusing(t, "kernel_file")
	check(t, measured(s), s.Absent("workload_io_reads_total"))
}

func TestKernelFiles(t *testing.T) {
	t.Parallel()
	n := newGreedyNode(t)
	writeSparse(t, n, greedyDir+"memory.stat")
	writeSparse(t, n, "proc/stat")
	s := startCapped(t, n, usualMiB).refusing(t, "kernel_file")
	check(t, measured(s), s.Absent("mem_rss", id, "greedy.service"), s.Absent("workload_node_cpu_cores"))
}

func TestDepth(t *testing.T) {
	t.Parallel()
	n := newGreedyNode(t)
	n.AddCgroup(greedy+strings.Repeat("/d", 1000)+"/deep.service", 1, 1)
	s := startCapped(t, n, usualMiB).refusing(t, "cgroup_depth")
	check(t, measured(s), s.Absent("mem_usage", id, "deep.service"))
}

func TestLongPaths(t *testing.T) {
	t.Parallel()
	n := newGreedyNode(t)
	dir, err := os.OpenRoot(n.Path(greedyDir))
	harness.Must(t, err)
	defer dir.Close()
	long := strings.Repeat(strings.Repeat("x", 255)+"/", 25)
	harness.Must(t, dir.MkdirAll(long, 0o755))
	for i := range 2000 {
		harness.Must(t, dir.Mkdir(fmt.Sprint(long, i, ".service"), 0o755))
	}
	check(t, measured(startCapped(t, n, usualMiB).refusing(t, "cgroup_depth")))
}

func TestChildrenOfAUnit(t *testing.T) {
	t.Parallel()
	for _, groups := range []int{1, 5, 100} {
		t.Run(fmt.Sprint("in ", groups), func(t *testing.T) {
			t.Parallel()
			n := newGreedyNode(t)
			for i := range 10_000 {
				n.Write(fmt.Sprintf("%sg%d/w%d.service/cgroup.events", greedyDir, i%groups, i), "populated 1\n")
			}
			s := startCapped(t, n, usualMiB).refusing(t, "child_cgroups")
			check(t, measured(s), s.Equal(2, "workload_node_workloads", "kind", "process"))
		})
	}
}

func TestTopLevelCgroups(t *testing.T) {
	t.Parallel()
	n := newGreedyNode(t)
	for i := range 30_000 {
		n.Mkdir(fmt.Sprint(harness.CgroupDir, "top", i))
	}
	check(t, measured(startCapped(t, n, usualMiB, "--metrics.step=3s").refusing(t, "kernel_file")))
}

func TestCgroupsOfTheNode(t *testing.T) {
	t.Parallel()
	n := newGreedyNode(t)
	for i := range 150_000 {
		n.Mkdir(fmt.Sprintf("%sjobs/g%d/c%d", harness.CgroupDir, i%10, i))
	}
	check(t, measured(startCapped(t, n, 256, "--metrics.step=3s").refusing(t, "child_cgroups")))
}
