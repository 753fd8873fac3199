// Package simnode writes the kernel files of an imaginary node into a plain directory.
//
// Files are rewritten in place, so a writer and a reader must take turns.
package simnode

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// What New gives a node.
const (
	CPUs        = 4
	MemoryBytes = 16 << 30
	BootTime    = 1_700_000_000
)

// Node is a directory laid out like the root of a Linux machine.
type Node struct {
	Root    string
	fail    func(error)
	removed int
}

// New fills root with a node that has cgroup v2, every controller and no workload. A write that fails, now or
// later, is passed to fail.
func New(root string, fail func(error)) *Node {
	n := &Node{Root: root, fail: fail}
	n.Write("sys/fs/cgroup/cgroup.controllers", "cpuset cpu io memory pids\n")
	n.Write("sys/fs/cgroup/cgroup.procs", "1\n")
	n.Write("sys/fs/cgroup/cpuset.cpus.effective", fmt.Sprintf("0-%d\n", CPUs-1))
	n.Write("sys/fs/cgroup/cpu.pressure", pressureText(Stall{}))
	n.WriteMemory(Memory{Total: MemoryBytes, Free: MemoryBytes / 2, Available: MemoryBytes / 4 * 3, InactiveFile: MemoryBytes / 8})
	n.Write("proc/sys/vm/swappiness", "60\n")
	n.Write("proc/sys/kernel/random/boot_id", "0c5a1b9e-7d52-4c0f-9a51-3f6f2a8e4d10\n")
	n.WriteStat(Stat{CPUs: CPUs, BootTime: BootTime})
	n.WriteNamespace(HostNamespace, NIC{Name: "lo"}, NIC{Name: "eth0"})
	n.WriteProcess(Process{PID: 1, Started: 1, Cgroup: "/init.scope", Namespace: HostNamespace})
	n.Write("proc/1/mountinfo", "27 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n")
	n.Write("proc/diskstats", "   8       1 sda1 5213 1170 412874 2604 893 1120 40216 1311 0 2900 4107 0 0 0 0\n")
	return n
}

// Paths returns the roots to give to the readers.
func (n *Node) Paths() procfs.Paths {
	return procfs.Paths{Proc: n.path("proc"), Sys: n.path("sys"), Cgroup: n.path(cgroupRoot), Dev: n.path("dev"), SysIsHosts: true}
}

// Write sets the text of a file below the root, making its directories.
func (n *Node) Write(name, text string) {
	open := func() (*os.File, error) { return os.OpenFile(n.path(name), os.O_WRONLY|os.O_CREATE, 0o600) }
	f, err := open()
	if errors.Is(err, os.ErrNotExist) {
		n.mkdir(filepath.Dir(name))
		f, err = open()
	}
	if err == nil {
		_, err = f.WriteString(text)
		err = errors.Join(err, f.Truncate(int64(len(text))), f.Close())
	}
	n.check(err)
}

// Remove deletes a file or directory below the root.
func (n *Node) Remove(name string) {
	n.check(os.RemoveAll(n.path(name)))
}

// Memory is the content of /proc/meminfo, in bytes.
type Memory struct {
	Total, Free, Available, InactiveFile, SwapTotal, SwapFree uint64
}

// WriteMemory writes /proc/meminfo.
func (n *Node) WriteMemory(m Memory) {
	n.Write("proc/meminfo", fmt.Sprintf("MemTotal: %d kB\nMemFree: %d kB\nMemAvailable: %d kB\nInactive(file): %d kB\nSwapTotal: %d kB\nSwapFree: %d kB\n",
		m.Total>>10, m.Free>>10, m.Available>>10, m.InactiveFile>>10, m.SwapTotal>>10, m.SwapFree>>10))
}

// Stat is the content of /proc/stat. Times are in hundredths of a second.
type Stat struct {
	CPUs                                   int
	User, Nice, System, Idle, IRQ, SoftIRQ uint64
	BootTime                               int64
}

// WriteStat writes /proc/stat.
func (n *Node) WriteStat(s Stat) {
	var b strings.Builder
	line := func(name string, share uint64) {
		fmt.Fprintf(&b, "%s %d %d %d %d 0 %d %d 0 0 0\n", name,
			s.User/share, s.Nice/share, s.System/share, s.Idle/share, s.IRQ/share, s.SoftIRQ/share)
	}
	line("cpu ", 1)
	for i := range s.CPUs {
		line(fmt.Sprint("cpu", i), uint64(s.CPUs))
	}
	fmt.Fprintf(&b, "intr 100498 108 9 0\nctxt 215930\nbtime %d\nprocesses 812\n", s.BootTime)
	n.Write("proc/stat", b.String())
}

// WriteTopology gives the node one socket, whose CPUs are each a core.
func (n *Node) WriteTopology(cpus int) {
	for cpu := range cpus {
		dir := fmt.Sprintf("sys/devices/system/cpu/cpu%d/topology/", cpu)
		n.Write(dir+"thread_siblings_list", fmt.Sprintln(cpu))
		n.Write(dir+"core_siblings_list", fmt.Sprintf("0-%d\n", cpus-1))
	}
}

// WriteDevice describes a block device in sysfs. One that sits on others names them in below.
func (n *Node) WriteDevice(major, minor uint32, name string, below ...string) {
	dir := fmt.Sprintf("sys/dev/block/%d:%d/", major, minor)
	n.Write(dir+"uevent", fmt.Sprintf("MAJOR=%d\nMINOR=%d\nDEVNAME=%s\nDEVTYPE=disk\n", major, minor, name))
	n.mkdir(dir + "slaves")
	for _, lower := range below {
		n.mkdir(dir + "slaves/" + lower)
	}
}

func (n *Node) path(name string) string {
	return filepath.Join(n.Root, name)
}

func (n *Node) mkdir(name string) {
	n.check(os.MkdirAll(n.path(name), 0o750))
}

func (n *Node) check(err error) {
	if err != nil {
		n.fail(err)
	}
}
