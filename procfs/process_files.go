package procfs

import (
	"bytes"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

var errOpenFilesLimit = errors.New("no number for Max open files")

// OpenFiles counts a process's descriptors. Before Linux 6.2 that takes the right to list them.
func (f *FS) OpenFiles(pid int) (Maybe[uint64], error) {
	if !f.sizeIsOpenFiles() {
		return f.countDescriptors(pid, func(int, string) (bool, error) { return true, nil })
	}
	path := f.processFile(pid, "fd")
	var st unix.Stat_t
	if err := unix.Stat(path, &st); err != nil {
		return Maybe[uint64]{}, readError(path, err)
	}
	return Some(uint64(st.Size)), nil
}

// sizeIsOpenFiles asks PID 1, which always has some. Older kernels give every fd directory the size 0.
func (f *FS) sizeIsOpenFiles() bool {
	if !f.sizedFDs.OK {
		var st unix.Stat_t
		err := unix.Stat(f.processFile(1, "fd"), &st)
		f.sizedFDs = Maybe[bool]{Value: f.processView().kernel && st.Size > 0, OK: err == nil}
	}
	return f.sizedFDs.Value
}

// OpenSockets counts those of a process's descriptors that are sockets, which takes the right to trace it.
func (f *FS) OpenSockets(pid int) (Maybe[uint64], error) {
	const prefix = "socket:"
	target := f.buf[:len(prefix)]
	return f.countDescriptors(pid, func(dir int, name string) (bool, error) {
		n, err := unix.Readlinkat(dir, name, target)
		if notOffered(err) {
			return false, nil // It has just been closed.
		}
		return err == nil && string(target[:n]) == prefix, err
	})
}

// countDescriptors lists a few at a time, since a process can have millions.
func (f *FS) countDescriptors(pid int, counts func(dir int, name string) (bool, error)) (Maybe[uint64], error) {
	const batch = 256
	path := f.processFile(pid, "fd")
	fd, err := openAt(unix.AT_FDCWD, path, unix.O_DIRECTORY)
	if err != nil {
		return Maybe[uint64]{}, readError(path, err)
	}
	dir := os.NewFile(uintptr(fd), path)
	defer dir.Close()
	for count := uint64(0); ; {
		names, err := dir.Readdirnames(batch)
		if errors.Is(err, io.EOF) {
			return Some(count), nil
		} else if err != nil {
			return Maybe[uint64]{}, readError(path, errors.Unwrap(err))
		}
		for _, name := range names {
			if yes, err := counts(fd, name); err != nil {
				return Maybe[uint64]{}, readError(path, err)
			} else if yes {
				count++
			}
		}
	}
}

// OpenFilesLimit reads a process's soft limit on descriptors, which may be Unlimited.
//
//	Limit                     Soft Limit           Hard Limit           Units
//	Max open files            1024                 524288               files
func (f *FS) OpenFilesLimit(pid int) (Maybe[uint64], error) {
	return parseFile(f, f.processFile(pid, "limits"), smallFile, parseOpenFilesLimit)
}

func parseOpenFilesLimit(text []byte) (Maybe[uint64], error) {
	if len(text) == 0 {
		return Maybe[uint64]{}, os.ErrNotExist // The process ended after the open.
	}
	_, line, _ := bytes.Cut(text, []byte("\nMax open files "))
	soft, _ := nextField(line)
	if string(soft) == "unlimited" {
		return Some(Unlimited), nil
	}
	if limit := number(soft); limit.OK {
		return limit, nil
	}
	return Maybe[uint64]{}, errOpenFilesLimit
}
