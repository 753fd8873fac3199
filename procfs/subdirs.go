package procfs

import (
	"bytes"
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"
)

// The layout of struct linux_dirent64, which is the same on every architecture.
const (
	lengthOffset = 16
	typeOffset   = 18
	nameOffset   = 19
)

// Subdirs calls visit for each subdirectory of the freshly opened directory fd, until visit returns false.
// It needs no stat and no allocation for an entry.
// The name points into buf, which should hold a few kilobytes. Symbolic links are not followed.
func Subdirs(fd int, buf []byte, visit func(name []byte, inode uint64) bool) error {
	for {
		n, err := unix.Getdents(fd, buf)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || n == 0 {
			return err
		}
		for rest := buf[:n]; len(rest) > nameOffset; {
			entry := rest[:binary.NativeEndian.Uint16(rest[lengthOffset:])]
			rest = rest[len(entry):]
			kind := entry[typeOffset]
			if kind != unix.DT_DIR && kind != unix.DT_UNKNOWN {
				continue
			}
			name, _, _ := bytes.Cut(entry[nameOffset:], []byte{0})
			if string(name) == "." || string(name) == ".." || kind == unix.DT_UNKNOWN && !isDir(fd, string(name)) {
				continue
			}
			if !visit(name, binary.NativeEndian.Uint64(entry)) {
				return nil
			}
		}
	}
}

func isDir(parent int, name string) bool {
	var st unix.Stat_t
	return unix.Fstatat(parent, name, &st, unix.AT_SYMLINK_NOFOLLOW) == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR
}
