package golden_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// A node is the one machine behind every golden file. To add a case, add a line to one of the add functions of
// workloads_test.go, and run the test with -update.
type node struct {
	harness.Node
	t        *testing.T
	hostname string
	// moreFlags are added to those of every step.
	moreFlags []string
}

// hostNetwork is the network namespace of PID 1.
const hostNetwork = "host"

func newNode(t *testing.T) node {
	n := node{Node: harness.NewNode(t), t: t, hostname: "node1.example.com"}
	n.cgroupFiles("", files{"cgroup.controllers": "cpuset cpu io memory pids", "cpuset.cpus.effective": "0-1", "cpu.pressure": pressure(0)})
	n.Write("proc/sys/kernel/random/boot_id", "0c5a1b9e-7d52-4c0f-9a51-3f6f2a8e4d10\n")
	n.Write("sys/dev/block/8:0/uevent", "DEVNAME=sda\n")
	n.Write("sys/dev/block/253:0/uevent", "DEVNAME=dm-0\n")
	n.Mkdir("sys/dev/block/253:0/slaves/sda")
	n.network(hostNetwork, 900, "eth0", "vnet4", "tap100i0")
	n.process(1, "init.scope", hostNetwork)
	return n
}

// files are a cgroup's, by name and without their last line feed.
type files map[string]string

func (n node) cgroupFiles(cgroup string, content files) {
	for name, text := range content {
		n.Write(harness.CgroupDir+cgroup+"/"+name, text+"\n")
	}
}

// bare adds a cgroup that has no controller, which keeps the golden files short where only the names matter.
func (n node) bare(cgroup string) {
	n.AddCgroup(cgroup, 0, 0)
}

// full adds a cgroup with every file. Its values start at base and differ, so that one in the wrong place shows.
func (n node) full(cgroup string, base int) {
	next := func() int { base++; return base }
	mebibytes := func(size int) int { return size<<20 + size*next() }
	user, system := next()*2e6, next()*1e6
	n.cgroupFiles(cgroup, files{
		"cgroup.events": "populated 1\nfrozen 0",
		"cpu.stat": fmt.Sprintf("usage_usec %d\nuser_usec %d\nsystem_usec %d\nnr_periods 1000\nnr_throttled 100\nthrottled_usec %d",
			user+system, user, system, next()*1e3),
		"cpu.max": "50000 100000", "cpuset.cpus.effective": "0-1",
		"memory.current": fmt.Sprint(mebibytes(60)), "memory.peak": fmt.Sprint(mebibytes(62)), "memory.max": fmt.Sprint(64 << 20),
		"memory.swap.current": fmt.Sprint(mebibytes(3)),
		"memory.stat": fmt.Sprintf("anon %d\nfile %d\nkernel %d\nshmem %d\ninactive_file %d\npgmajfault %d",
			mebibytes(48), mebibytes(8), mebibytes(4), mebibytes(2), mebibytes(1), next()),
		"memory.events": fmt.Sprintf("low 0\nhigh %d\nmax %d\noom 2\noom_kill 1", next(), next()),
		"pids.current":  fmt.Sprint(next()), "pids.max": "4096",
		"io.stat": fmt.Sprintf("8:0 rbytes=%d wbytes=%d rios=%d wios=%d\n253:0 rbytes=%d wbytes=%d rios=%d wios=%d",
			next(), next(), next(), next(), next(), next(), next(), next()),
		"cpu.pressure": pressure(next()), "memory.pressure": pressure(next()), "io.pressure": pressure(next()),
	})
}

func pressure(seconds int) string {
	return fmt.Sprintf("some avg10=0.00 avg60=0.00 avg300=0.00 total=%d\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=%d", seconds*1e6, seconds*5e5)
}

// edit replaces a part of a cgroup's file.
func (n node) edit(cgroup, file, old, replacement string) {
	name := harness.CgroupDir + cgroup + "/" + file
	content, err := os.ReadFile(n.Path(name))
	harness.Must(n.t, err)
	if !strings.Contains(string(content), old) {
		n.t.Fatalf("%s has no %q", name, old)
	}
	n.Write(name, strings.Replace(string(content), old, replacement, 1))
}

// network adds a namespace whose counters start at base.
func (n node) network(name string, base int, interfaces ...string) {
	netDev := "Inter-|   Receive |  Transmit\n face |bytes packets errs drop fifo frame compressed multicast|bytes packets errs drop fifo colls carrier compressed\n"
	for i, nic := range interfaces {
		c := base + 10*i
		netDev += fmt.Sprintf("%6s: %d %d %d %d 0 0 0 0 %d %d %d %d 0 0 0 0\n", nic, c+1, c+2, c+3, c+4, c+5, c+6, c+7, c+8)
	}
	n.Write("netns/"+name, netDev)
}

// process adds a cgroup's one process, which started as many seconds after the boot as its pid says.
func (n node) process(pid int, cgroup, network string) {
	dir := fmt.Sprint("proc/", pid)
	n.cgroupFiles(cgroup, files{"cgroup.procs": fmt.Sprint(pid)})
	n.Write(dir+"/stat", fmt.Sprintf("%d (app) S 1 %[1]d %[1]d 0 -1 4194560 120 0 0 0 3 1 0 0 20 0 1 0 %[1]d00 2506752 224\n", pid))
	n.Write(dir+"/cgroup", "0::/"+cgroup+"\n")
	n.Mkdir(dir + "/net")
	// A hard link, because the inode of net/dev is what tells namespaces apart.
	harness.Must(n.t, os.Link(n.Path("netns/"+network), n.Path(dir+"/net/dev")))
}
