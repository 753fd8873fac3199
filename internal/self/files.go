package self

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// openFiles counts the process's descriptors without listing /proc/self/fd. A listing makes the kernel build a
// dentry and an inode for each, and the sampler holds tens of thousands.
func openFiles() procfs.Maybe[uint64] {
	// Since Linux 6.2 the directory's size is the count.
	if dir, err := os.Stat("/proc/self/fd"); err == nil && dir.Size() > 0 {
		return procfs.Some(uint64(dir.Size()))
	}
	return probeDescriptors()
}

// probeDescriptors asks about every slot of the descriptor table.
func probeDescriptors() procfs.Maybe[uint64] {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return procfs.Maybe[uint64]{}
	}
	_, rest, _ := strings.Cut(string(status), "\nFDSize:")
	size, _, _ := strings.Cut(rest, "\n")
	slots, err := strconv.Atoi(strings.TrimSpace(size))
	if err != nil {
		return procfs.Maybe[uint64]{}
	}
	var open uint64
	for fd := range uintptr(slots) {
		// F_GETFD never blocks, so the scheduler need not hear of the call.
		if _, _, errno := unix.RawSyscall(unix.SYS_FCNTL, fd, unix.F_GETFD, 0); errno == 0 {
			open++
		}
	}
	return procfs.Some(open)
}
