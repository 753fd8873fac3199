package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// CgroupDir is where a Node has its cgroup tree.
const CgroupDir = "sys/fs/cgroup/"

// A Node is a tree of plain files whose values stand still, so that a test knows what the exporter must say.
type Node struct {
	tb   testing.TB
	root string
}

// NewV1Node returns a node with no cgroup.controllers, as under cgroup v1.
func NewV1Node(tb testing.TB) Node {
	root, err := os.MkdirTemp(quickDir(), "node") //nolint:usetesting // A test's name would make socket paths too long.
	Must(tb, err)
	tb.Cleanup(func() { Must(tb, os.RemoveAll(root)) })
	n := Node{tb, root}
	n.Write("proc/stat", "cpu  10 0 10 80 0 0 0 0 0 0\ncpu0 5 0 5 40 0 0 0 0 0 0\ncpu1 5 0 5 40 0 0 0 0 0 0\nbtime 1700000000\n")
	n.Write("proc/meminfo", "MemTotal: 8388608 kB\nMemFree: 5242880 kB\nMemAvailable: 5242880 kB\nInactive(file): 0 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n")
	n.Write(CgroupDir+"memory/tasks", "")
	n.Write("dev/null", "")
	return n
}

// quickDir prefers memory, where a test can make 100,000 files in a second. Empty: the usual temporary directory.
func quickDir() string {
	const dir, room = "/dev/shm", 1 << 30
	var st syscall.Statfs_t
	if syscall.Statfs(dir, &st) != nil || st.Bavail*uint64(st.Bsize) < room {
		return ""
	}
	return dir
}

// NewNode returns a node with cgroup v2 and no workload.
func NewNode(tb testing.TB) Node {
	n := NewV1Node(tb)
	n.Write(CgroupDir+"cgroup.controllers", "cpu io memory pids\n")
	return n
}

// Path returns where a file of the node is.
func (n Node) Path(name string) string { return filepath.Join(n.root, name) }

// Mkdir makes a directory and those above it.
func (n Node) Mkdir(name string) { Must(n.tb, os.MkdirAll(n.Path(name), 0o755)) }

// Write sets the text of a file, making its directories.
func (n Node) Write(name, text string) {
	n.Mkdir(filepath.Dir(name))
	Must(n.tb, os.WriteFile(n.Path(name), []byte(text), 0o644))
}

// AddCgroup adds an idle cgroup below the root. With no usage, it lacks its memory files.
func (n Node) AddCgroup(cgroup string, usedMiB, limitMiB int) {
	dir := CgroupDir + cgroup + "/"
	n.Write(dir+"cpu.stat", "usage_usec 30\nuser_usec 20\nsystem_usec 10\n")
	n.Write(dir+"cgroup.events", "populated 1\n")
	if usedMiB > 0 {
		n.Write(dir+"memory.current", fmt.Sprintln(usedMiB<<20))
		n.Write(dir+"memory.max", fmt.Sprintln(limitMiB<<20))
		n.Write(dir+"memory.stat", fmt.Sprintf("anon %d\nfile 0\nkernel 0\nshmem 0\nactive_file 0\ninactive_file 0\npgmajfault 0\n", usedMiB<<20))
	}
}

// AddUnit is AddCgroup for NAME.service in system.slice.
func (n Node) AddUnit(name string, usedMiB, limitMiB int) {
	n.AddCgroup("system.slice/"+name+".service", usedMiB, limitMiB)
}

// StopUnit leaves a unit's cgroup without a process.
func (n Node) StopUnit(name string) {
	n.Write(CgroupDir+"system.slice/"+name+".service/cgroup.events", "populated 0\n")
}

// Flags point an exporter at the node.
func (n Node) Flags() []string {
	return []string{
		"--path.rootfs=" + n.root, "--path.procfs=" + n.Path("proc"), "--path.sysfs=" + n.Path("sys"),
		"--path.cgroupfs=" + n.Path(CgroupDir), "--path.devfs=" + n.Path("dev"),
	}
}

// Serve starts an exporter of the node, with a step of a second.
func (n Node) Serve(args ...string) *Exporter {
	return StartExporter(n.tb, append(append(args, "--metrics.step=1s"), n.Flags()...)...)
}
