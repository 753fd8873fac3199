// Package budget divides the exporter's own limits on descriptors and memory among its parts, so that no part can
// take what another needs.
package budget

import (
	"math"
	"path"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/procfs"
)

const (
	// reservedDescriptors are for whatever is neither a held file nor a client's: a step's walk, which has one open
	// for each of up to 32 levels, the runtimes' sockets and files, the sinks, the state file and the listeners.
	reservedDescriptors = 128

	// A connection has its socket, and may be reading a certificate, the web config or a key file.
	connectionDescriptors = 2
	// connectionBytes covers a request's headers, the buffers of HTTP and TLS, and the kernel's for the socket.
	connectionBytes = 128 << 10
	// minConnections lets a scraper and a probe in under any limit.
	minConnections = 4
	maxConnections = 512

	// heldFileBytes is the kernel memory that one held file pins: a page of buffer, and its inode and such.
	heldFileBytes = 6 << 10
)

// Limits are what the process may have. Of the descriptors, connections get up to a quarter, the reserve comes next,
// and held files get the rest. Of the memory, held files get a quarter, connections and replies an eighth each, and
// the other half is for the program, its steps and its sinks.
type Limits struct {
	Descriptors, MemoryBytes procfs.Maybe[uint64]
}

// Own returns the limits of this process.
func Own(paths procfs.Paths) Limits {
	limits := Limits{MemoryBytes: effectiveMemoryLimit(paths)}
	var descriptors unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &descriptors) == nil {
		limits.Descriptors = procfs.Some(descriptors.Cur)
	}
	return limits
}

// effectiveMemoryLimit is the least memory.max at and above the exporter's cgroup.
func effectiveMemoryLimit(paths procfs.Paths) (lowest procfs.Maybe[uint64]) {
	fs := procfs.New(paths, 0)
	dir, err := fs.OwnCgroup()
	if err != nil {
		return lowest
	}
	for ; ; dir = path.Dir(dir) {
		if cgroup, err := fs.Cgroup(dir); err == nil {
			if limit, _ := cgroup.MemoryMax(); limit.OK && limit.Value < orEndless(lowest) {
				lowest = limit
			}
			cgroup.Close()
		}
		if dir == "/" {
			return lowest
		}
	}
}

// Connections is how many clients may be connected at once.
func (l Limits) Connections() int {
	byDescriptors := orEndless(l.Descriptors) / 4 / connectionDescriptors
	byMemory := orEndless(l.MemoryBytes) / 8 / connectionBytes
	return int(max(minConnections, min(maxConnections, byDescriptors, byMemory)))
}

// HeldFiles is how many of the wanted cgroup files may stay open between steps.
func (l Limits) HeldFiles(wanted int) int {
	descriptors := orEndless(l.Descriptors)
	byDescriptors := descriptors - min(descriptors, uint64(l.Connections()*connectionDescriptors+reservedDescriptors))
	byMemory := orEndless(l.MemoryBytes) / 4 / heldFileBytes
	return int(min(uint64(max(0, wanted)), byDescriptors, byMemory))
}

// ReplyBytes is the memory that the replies in flight may hold together.
func (l Limits) ReplyBytes() uint64 {
	return orEndless(l.MemoryBytes) / 8
}

// RuntimeBytes is what the Go runtime should stay within. It is the memory limit, less what the kernel charges to
// the exporter beside its heap: the held files, and an eighth for the sockets and the program's text.
func (l Limits) RuntimeBytes(wantedHeldFiles int) procfs.Maybe[uint64] {
	if !l.MemoryBytes.OK {
		return procfs.Maybe[uint64]{}
	}
	return procfs.Some(l.MemoryBytes.Value - l.MemoryBytes.Value/8 - uint64(l.HeldFiles(wantedHeldFiles))*heldFileBytes)
}

func orEndless(limit procfs.Maybe[uint64]) uint64 {
	if !limit.OK {
		return math.MaxInt64
	}
	return limit.Value
}
