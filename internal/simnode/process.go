package simnode

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// HostNamespace is the network namespace of PID 1.
const HostNamespace = "host"

// NIC is a line of net/dev.
type NIC struct {
	Name string
	procfs.Traffic[uint64]
}

// WriteNamespace makes or updates a network namespace, for every process in it.
func (n *Node) WriteNamespace(name string, nics ...NIC) {
	var b strings.Builder
	b.WriteString("Inter-|   Receive                                                |  Transmit\n" +
		" face |bytes    packets errs drop fifo frame compressed multicast|bytes    packets errs drop fifo colls carrier compressed\n")
	for _, nic := range nics {
		in, out := nic.Received, nic.Sent
		fmt.Fprintf(&b, "%6s: %7d %7d %4d %4d    0     0          0         0 %8d %7d %4d %4d    0     0       0          0\n",
			nic.Name, in.Bytes, in.Packets, in.Errors, in.Drops, out.Bytes, out.Packets, out.Errors, out.Drops)
	}
	n.Write("netns/"+name, b.String())
}

// WriteHostInterface writes an interface's statistics in sysfs.
func (n *Node) WriteHostInterface(nic NIC) {
	for prefix, flow := range map[string]procfs.Flow[uint64]{"rx_": nic.Received, "tx_": nic.Sent} {
		stem := "sys/class/net/" + nic.Name + "/statistics/" + prefix
		n.Write(stem+"bytes", fmt.Sprintln(flow.Bytes))
		n.Write(stem+"packets", fmt.Sprintln(flow.Packets))
		n.Write(stem+"errors", fmt.Sprintln(flow.Errors))
		n.Write(stem+"dropped", fmt.Sprintln(flow.Drops))
	}
}

// Process is a directory of /proc.
type Process struct {
	PID int
	// Started is in hundredths of a second since boot.
	Started uint64
	Cgroup  string
	// Namespace must have been written before.
	Namespace string

	// Name is "app" if it is empty.
	Name    string
	Running bool
	// CPU is in hundredths of a second, and RSS in bytes.
	CPU, RSS, Threads uint64
}

// WriteProcess makes a process, in place of any other with its pid. Listing it in Cgroup.Procs is up to the caller.
func (n *Node) WriteProcess(p Process) {
	n.RemoveProcess(p.PID)
	dir := fmt.Sprint("proc/", p.PID)
	n.WriteProcessStat(p)
	n.Write(dir+"/cgroup", "0::"+p.Cgroup+"\n")
	n.mkdir(dir + "/net")
	// A hard link, because the inode of net/dev is what tells namespaces apart.
	n.check(os.Link(n.path("netns/"+p.Namespace), n.path(dir+"/net/dev")))
}

// WriteProcessStat updates a process's figures. It replaces the file whole, so a reader need not wait its turn.
func (n *Node) WriteProcessStat(p Process) {
	state := map[bool]string{true: "R", false: "S"}[p.Running]
	file := fmt.Sprint("proc/", p.PID, "/stat")
	n.Write(file+".new", fmt.Sprintf("%d (%s) %s 1 %[1]d %[1]d 0 -1 4194560 120 0 0 0 %[4]d 0 0 0 20 0 %d 0 %d 2506752 %d\n",
		p.PID, cmp.Or(p.Name, "app"), state, p.CPU, max(p.Threads, 1), p.Started, p.RSS/uint64(os.Getpagesize())))
	n.check(os.Rename(n.path(file+".new"), n.path(file)))
}

// RemoveProcess ends a process.
func (n *Node) RemoveProcess(pid int) {
	n.Remove(fmt.Sprint("proc/", pid))
}
