package workload

import (
	"path"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/procfs"
)

const (
	// reservedDescriptors are left for connections, sockets and the files that are opened at each read.
	reservedDescriptors = 192
	// heldFileBytes is the kernel memory that one held file pins: a page of buffer, and its inode and such.
	heldFileBytes = 6 << 10
)

// heldFileAllowance lowers Config.HeldFiles to what the process's limits on descriptors and memory allow.
func heldFileAllowance(config Config) int {
	var descriptors unix.Rlimit
	if config.HeldFiles <= 0 || unix.Getrlimit(unix.RLIMIT_NOFILE, &descriptors) != nil {
		return 0
	}
	byDescriptors := descriptors.Cur - min(descriptors.Cur, max(reservedDescriptors, descriptors.Cur/4))
	byMemory := ownMemoryLimit(config.Paths) / 4 / heldFileBytes
	return int(min(uint64(config.HeldFiles), byDescriptors, byMemory))
}

// ownMemoryLimit is the least memory.max at and above the exporter's cgroup, to which the kernel charges what it pins.
func ownMemoryLimit(paths procfs.Paths) uint64 {
	fs, lowest := procfs.New(paths, 0), procfs.Unlimited
	dir, err := fs.OwnCgroup()
	if err != nil {
		return lowest
	}
	for ; ; dir = path.Dir(dir) {
		if cgroup, err := fs.Cgroup(dir); err == nil {
			if limit, _ := cgroup.MemoryMax(); limit.OK {
				lowest = min(lowest, limit.Value)
			}
			cgroup.Close()
		}
		if dir == "/" {
			return lowest
		}
	}
}
