package filecache

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
)

// ListNames returns the names in a directory, in no order.
func ListNames(e *adapter.Env, dir string) ([]string, error) {
	confined, err := e.Confine(dir)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(confined, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(limits.MaxFiles + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(names) > limits.MaxFiles {
		e.Refuse(limits.FileSize, dir)
		return nil, fmt.Errorf("%s has more than %d entries", dir, limits.MaxFiles)
	}
	return names, nil
}

// ReadRegular reads a file without its byte order mark. It opens no FIFO or device, which could block or act.
func ReadRegular(path string, maxBytes int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("not a regular file, but %s", kindOf(info.Mode()))
	case info.Size() > maxBytes:
		return nil, fmt.Errorf("%w: the limit is %d bytes", limits.ErrTooLarge, maxBytes)
	}
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(file, maxBytes))
	return bytes.TrimPrefix(data.Bytes(), []byte("\uFEFF")), err
}

func kindOf(mode fs.FileMode) string {
	switch mode.Type() {
	case fs.ModeDir:
		return "a directory"
	case fs.ModeNamedPipe:
		return "a FIFO"
	case fs.ModeSocket:
		return "a socket"
	default:
		return "a device"
	}
}
