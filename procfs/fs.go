// Package procfs reads the kernel's files about cgroups, processes and devices into structs.
//
// Every error about a file is an *fs.PathError. It matches fs.ErrNotExist when the kernel does not offer the
// file. Where only a part of a file is garbled, the rest is returned beside the error.
package procfs

import (
	"errors"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// ErrTooLarge is the cause when a file passes a limit on its size or on its entries.
var ErrTooLarge = errors.New("over the size limit")

const (
	// maxFileBytes is for every file without a limit of its own.
	maxFileBytes = 256 << 10
	// O_NONBLOCK, so that a FIFO in place of a file gives an error and not a hang.
	openFlags = unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK
	noFD      = -1
)

// Paths are the roots of the kernel's file systems. Each may be a plain directory of ordinary files.
type Paths struct {
	Proc, Sys, Cgroup, Dev string
	// SysIsHosts says that Sys shows the host's interfaces, whatever network namespace the caller is in.
	SysIsHosts bool
}

// FS reads the files below some Paths. It reuses one buffer, so it and its Cgroups serve one goroutine.
type FS struct {
	paths Paths
	buf   []byte
	// freeFDs is how many more descriptors may be held. The last reserved of them are for those without a buffer.
	freeFDs, reserved int
	// changes is nil until BeginRound. swapless says that the last MemInfo had no swap.
	changes  *changes
	swapless bool
	// processes are by pid, and nil until BeginRound.
	processes map[int]*heldProcess

	view       Maybe[processView]
	cgroupBase Maybe[string]
	sizedFDs   Maybe[bool]
	devices    deviceCache
	nicNames   map[string]string
}

// New returns an FS that keeps up to heldFiles cgroup files open between reads.
func New(paths Paths, heldFiles int) *FS {
	return &FS{paths: paths, buf: make([]byte, 8<<10), freeFDs: heldFiles, reserved: heldFiles / 3, nicNames: map[string]string{}}
}

// A reading says how much of a file to take.
type reading struct {
	limit int
	// oneRecord marks a file that the kernel prints in one go, so that a short read is its end. Other files
	// come a page at a time.
	oneRecord bool
}

var (
	smallFile = reading{limit: maxFileBytes, oneRecord: true}
	listFile  = reading{limit: maxFileBytes}
)

// readFD returns a file's text, which is valid until the next read. With ErrTooLarge it returns the first part.
func (f *FS) readFD(fd int, how reading) ([]byte, error) {
	for size := 0; ; {
		if size == len(f.buf) {
			f.buf = append(f.buf, make([]byte, size)...)
		}
		room := f.buf[size:min(len(f.buf), how.limit+1)]
		n, err := unix.Pread(fd, room, int64(size))
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return nil, err
		}
		size += n
		if size > how.limit {
			return f.buf[:size], ErrTooLarge
		}
		if n == 0 || how.oneRecord && n < len(room) {
			return f.buf[:size], nil
		}
	}
}

func (f *FS) readFile(path string, how reading) ([]byte, error) {
	fd, err := openAt(unix.AT_FDCWD, path, 0)
	if err != nil {
		return nil, readError(path, err)
	}
	defer closeFD(fd)
	text, err := f.readFD(fd, how)
	return text, readError(path, err)
}

// parseFile reads the file at path and parses it.
func parseFile[T any](f *FS, path string, how reading, parse func([]byte) (T, error)) (T, error) {
	text, err := f.readFile(path, how)
	if err != nil {
		var none T
		return none, err
	}
	value, err := parse(text)
	return value, parseError(path, err)
}

func (f *FS) proc(name string) string {
	return filepath.Join(f.paths.Proc, name)
}

func openAt(dir int, name string, flags int) (int, error) {
	for {
		fd, err := unix.Openat(dir, name, openFlags|flags, 0)
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

func closeFD(fd int) {
	_ = unix.Close(fd) // Nothing was written, so nothing can be lost.
}

// notOffered knows the kernel's ways to say that there is no such file: ENODEV once it is removed under an open
// descriptor, ESRCH likewise for a process, and EOPNOTSUPP for a feature that is switched off.
func notOffered(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENODEV) || errors.Is(err, unix.ESRCH) || errors.Is(err, unix.EOPNOTSUPP)
}

func readError(path string, err error) error {
	if err == nil {
		return nil
	}
	if notOffered(err) {
		err = fs.ErrNotExist
	}
	return &fs.PathError{Op: "read", Path: path, Err: err}
}

func parseError(path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "parse", Path: path, Err: err}
}

func isFileSystem(path string, magic int64) bool {
	var st unix.Statfs_t
	return unix.Statfs(path, &st) == nil && int64(st.Type) == magic //nolint:unconvert // The type depends on the architecture.
}
