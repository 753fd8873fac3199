package procfs

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Flow is one direction of an interface's traffic.
type Flow[T any] struct {
	Bytes, Packets, Errors, Drops T
}

// Traffic is both directions of an interface's traffic.
type Traffic[T any] struct {
	Received, Sent Flow[T]
}

// Interface is one line of net/dev, after its two lines of headings. A long number touches the colon.
//
//	eth0:    1252      14    0    0    0     0          0         0        0       0    0    0    0     0       0          0
type Interface struct {
	Name string
	Traffic[uint64]
}

// NetDev is the interfaces of one network namespace, in the order of their names.
type NetDev struct {
	// Namespace is as Namespace returns it.
	Namespace uint64
	// Start is as ProcessStart returns it, where the read has shown it at no cost.
	Start      Maybe[uint64]
	Interfaces []Interface
}

var errNetDev = errors.New("the headings are missing")

// Namespace identifies a process's network namespace, by the inode of its net/dev. Unlike the link ns/net, that
// takes no privilege. The number is used again after the namespace ends.
func (f *FS) Namespace(pid int) (uint64, error) {
	return inodeOf(f.processFile(pid, "net/dev"))
}

func inodeOf(path string) (uint64, error) {
	var st unix.Stat_t
	err := unix.Stat(path, &st)
	return st.Ino, readError(path, err)
}

// NetDev reads the interfaces of a process's namespace into buf. More than limit of them give ErrTooLarge and
// none. The file is never held, because an open one keeps its namespace alive.
func (f *FS) NetDev(pid, limit int, buf []Interface) (NetDev, error) {
	const lineBytes = 256
	const name = "net/dev"
	path := f.processFile(pid, name)
	fd, start, err := f.openOfProcess(pid, name, path)
	if err != nil {
		return NetDev{}, readError(path, err)
	}
	defer closeFD(fd)
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return NetDev{}, readError(path, err)
	}
	text, err := f.readFD(fd, reading{limit: (limit + 2) * lineBytes})
	if err != nil {
		return NetDev{Namespace: st.Ino}, readError(path, err)
	}
	interfaces, err := f.parseNetDev(text, limit, buf[:0])
	return NetDev{Namespace: st.Ino, Start: start, Interfaces: interfaces}, parseError(path, err)
}

func (f *FS) parseNetDev(text []byte, limit int, interfaces []Interface) ([]Interface, error) {
	for range 2 {
		var heading []byte
		heading, text = nextLine(text)
		if bytes.IndexByte(heading, '|') < 0 {
			return interfaces, errNetDev
		}
	}
	var err error
	for len(text) > 0 {
		var line []byte
		line, text = nextLine(text)
		colon := bytes.LastIndexByte(line, ':')
		name := onlyField(line[:max(colon, 0)])
		var v [16]uint64
		if len(name) == 0 || !numbers(line[colon+1:], v[:]) {
			err = errBadLine
			continue
		}
		if len(interfaces) == limit {
			return interfaces[:0], ErrTooLarge
		}
		interfaces = append(interfaces, Interface{Name: f.nicName(name), Traffic: Traffic[uint64]{
			Received: Flow[uint64]{Bytes: v[0], Packets: v[1], Errors: v[2], Drops: v[3]},
			Sent:     Flow[uint64]{Bytes: v[8], Packets: v[9], Errors: v[10], Drops: v[11]},
		}})
	}
	// A line can come twice when interfaces change between two pages of the file.
	slices.SortStableFunc(interfaces, func(a, b Interface) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(interfaces, func(a, b Interface) bool { return a.Name == b.Name }), err
}

// nicName saves an allocation for each of the few names that come again at every step.
func (f *FS) nicName(raw []byte) string {
	const maxNames = 4096
	name, known := f.nicNames[string(raw)]
	if !known {
		if len(f.nicNames) == maxNames {
			clear(f.nicNames)
		}
		name = string(raw)
		f.nicNames[name] = name
	}
	return name
}

// HostInterface reads an interface's statistics from sysfs. The error matches fs.ErrNotExist when it is not
// there, or when sysfs may show another namespace than the host's.
func (f *FS) HostInterface(name string) (Interface, error) {
	dir := filepath.Join(f.paths.Sys, "class/net", name, "statistics")
	if !filepath.IsLocal(name) || strings.Contains(name, "/") || !f.paths.SysIsHosts && !f.processView().inHostNetwork {
		return Interface{}, &fs.PathError{Op: "read", Path: dir, Err: fs.ErrNotExist}
	}
	var firstErr error
	read := func(file string) uint64 {
		if firstErr != nil {
			return 0
		}
		var n Maybe[uint64]
		n, firstErr = parseFile(f, dir+"/"+file, smallFile, parseCount)
		return n.Value
	}
	traffic := Traffic[uint64]{
		Received: Flow[uint64]{Bytes: read("rx_bytes"), Packets: read("rx_packets"), Errors: read("rx_errors"), Drops: read("rx_dropped")},
		Sent:     Flow[uint64]{Bytes: read("tx_bytes"), Packets: read("tx_packets"), Errors: read("tx_errors"), Drops: read("tx_dropped")},
	}
	if firstErr != nil {
		return Interface{}, firstErr
	}
	return Interface{Name: name, Traffic: traffic}, nil
}
