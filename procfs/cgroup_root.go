package procfs

import (
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Controllers lists those of the cgroup root. Without cgroup v2 there, the error matches fs.ErrNotExist.
func (f *FS) Controllers() ([]string, error) {
	return parseFile(f, filepath.Join(f.paths.Cgroup, "cgroup.controllers"), smallFile, func(text []byte) ([]string, error) {
		return strings.Fields(string(text)), nil
	})
}

// Children returns the paths of the cgroups directly below one. With ErrTooLarge it returns the first limit.
func (f *FS) Children(cgroup string, limit int) ([]string, error) {
	dir := filepath.Join(f.paths.Cgroup, cgroup)
	fd, err := openAt(unix.AT_FDCWD, dir, unix.O_DIRECTORY)
	if err != nil {
		return nil, readError(dir, err)
	}
	defer closeFD(fd)
	var children []string
	var refused error
	err = Subdirs(fd, f.buf, func(name []byte, _ uint64) bool {
		if len(children) >= limit {
			refused = ErrTooLarge
			return false
		}
		children = append(children, path.Join(cgroup, string(name)))
		return true
	})
	if err == nil {
		err = refused
	}
	return children, readError(dir, err)
}

// PressureOffered reports whether the kernel keeps pressure stall information. Older kernels have no files for
// it in the cgroup root, so /proc is asked too.
func (f *FS) PressureOffered() bool {
	for _, file := range []string{filepath.Join(f.paths.Cgroup, cpuPressureFile.name), f.proc("pressure/cpu")} {
		if _, err := f.readFile(file, smallFile); err == nil {
			return true
		}
	}
	return false
}
