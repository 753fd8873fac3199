package filecache

import (
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// settleTime is how long after a change a file may still be half written, or change again under the same timestamp.
const settleTime = time.Second

// A Stamp tells one version of a file or directory from the next.
type Stamp struct {
	inode             uint64
	size              int64
	modified, changed unix.Timespec
}

// StampOf returns the stamp that a path has now.
func StampOf(path string) (Stamp, error) {
	var st unix.Stat_t
	if err := unix.Stat(path, &st); err != nil {
		return Stamp{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return Stamp{inode: st.Ino, size: st.Size, modified: st.Mtim, changed: st.Ctim}, nil
}

// Settled reports whether what is read from now on holds for as long as the stamp does.
func (s Stamp) Settled() bool {
	return time.Since(time.Unix(s.modified.Unix())).Abs() >= settleTime
}
