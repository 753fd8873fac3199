package self

import (
	"errors"
	"io"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/procfs"
)

const descriptorDir = "/proc/self/fd"

// openFiles counts the process's descriptors without listing them. A listing makes the kernel build a dentry and
// an inode for each, and the sampler holds tens of thousands.
func openFiles() procfs.Maybe[uint64] {
	// Since Linux 6.2 the directory's size is the count.
	if dir, err := os.Stat(descriptorDir); err == nil && dir.Size() > 0 {
		return procfs.Some(uint64(dir.Size()))
	}
	return countRuns()
}

// countRuns adds up the runs of consecutive descriptors. The kernel gives out the lowest free number, so there are
// few, and each takes four system calls.
func countRuns() procfs.Maybe[uint64] {
	dir, err := unix.Open(descriptorDir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return procfs.Maybe[uint64]{}
	}
	defer unix.Close(dir)
	count := -1 // dir is not counted.
	for from := 0; ; {
		start, err := nextOpen(dir, from)
		if errors.Is(err, io.EOF) {
			return procfs.Maybe[uint64]{Value: uint64(count), OK: count >= 0}
		}
		if err != nil || start < from {
			return procfs.Maybe[uint64]{}
		}
		end := nextFree(dir, start)
		count += end - start
		from = max(end, start+1)
	}
}

// nextOpen returns the lowest open descriptor that is at least from, or io.EOF.
func nextOpen(dir, from int) (int, error) {
	// A descriptor's position in the directory is its number, after "." and "..".
	if _, err := unix.Seek(dir, int64(from)+2, io.SeekStart); err != nil {
		return 0, err
	}
	var oneEntry [32]byte
	n, err := unix.Getdents(dir, oneEntry[:])
	if err != nil {
		return 0, err
	}
	_, _, names := unix.ParseDirent(oneEntry[:n], 1, nil)
	if len(names) == 0 {
		return 0, io.EOF
	}
	return strconv.Atoi(names[0])
}

// nextFree returns the lowest unused number from an open descriptor on, which is the one that a duplicate gets.
func nextFree(dir, open int) int {
	free, err := unix.FcntlInt(uintptr(dir), unix.F_DUPFD_CLOEXEC, open)
	if err != nil {
		return open + 1 // The run reaches the descriptor limit, and is counted one by one.
	}
	_ = unix.Close(free)
	return free
}
