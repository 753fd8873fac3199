package procfs

import (
	"bufio"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// maxLineBytes has room for the line of an overlay mount with hundreds of layers.
const maxLineBytes = 1 << 20

// scanLines calls parse for each line of a file that may be of any length, until that fails. parse must read no file.
func (f *FS) scanLines(path string, parse func(line []byte) error) error {
	fd, err := openAt(unix.AT_FDCWD, path, 0)
	if err != nil {
		return readError(path, err)
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(f.buf, maxLineBytes)
	for lines.Scan() {
		if err := parse(lines.Bytes()); err != nil {
			return parseError(path, err)
		}
	}
	if failed, ok := errors.AsType[*fs.PathError](lines.Err()); ok {
		return readError(path, failed.Err)
	} else if lines.Err() != nil {
		return readError(path, ErrTooLarge)
	}
	return nil
}
