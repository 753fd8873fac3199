package simnode

import (
	"fmt"
	"os"
	"strings"
)

// Descriptors is what a process has open, and its soft limit on that.
type Descriptors struct {
	Files, Sockets, Limit int
}

// WriteDescriptors is for a process that has been written, and has none yet.
func (n *Node) WriteDescriptors(pid int, d Descriptors) {
	dir := fmt.Sprint("proc/", pid)
	n.mkdir(dir + "/fd")
	for fd := range d.Files + d.Sockets {
		target := "/dev/null"
		if fd >= d.Files {
			target = fmt.Sprintf("socket:[%d]", 20_000+fd)
		}
		n.check(os.Symlink(target, n.path(fmt.Sprint(dir, "/fd/", fd))))
	}
	const line = "%-25s %-20v %-20v %-10s\n"
	n.Write(dir+"/limits", fmt.Sprintf(line+line, "Limit", "Soft Limit", "Hard Limit", "Units", "Max open files", d.Limit, 524288, "files"))
}

// TCP describes a network namespace without IPv6.
type TCP struct {
	Established, Listening   int
	Retransmits, ListenDrops uint64
}

// WriteTCP writes the files through which one process shows its namespace.
func (n *Node) WriteTCP(pid int, tcp TCP) {
	const socket = "   0: 0100007F:1F90 00000000:0000 %s 00000000:00000000 00:00000000 00000000     0        0 21834 1\n"
	dir := fmt.Sprint("proc/", pid, "/net/")
	n.Write(dir+"tcp", "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n"+
		strings.Repeat(fmt.Sprintf(socket, "0A"), tcp.Listening)+strings.Repeat(fmt.Sprintf(socket, "01"), tcp.Established))
	n.Write(dir+"snmp", fmt.Sprintf("Tcp: MaxConn RetransSegs\nTcp: -1 %d\n", tcp.Retransmits))
	n.Write(dir+"netstat", fmt.Sprintf("TcpExt: ListenOverflows ListenDrops\nTcpExt: 0 %d\n", tcp.ListenDrops))
}
