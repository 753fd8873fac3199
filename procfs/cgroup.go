package procfs

import (
	"errors"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// ErrGone says that a cgroup has been removed. Another may have taken its path.
var ErrGone = errors.New("the cgroup is gone")

type cgroupFile int

const (
	eventsFile cgroupFile = iota
	subtreeControlFile
	cpuStatFile
	cpuMaxFile
	cpusetFile
	memoryCurrentFile
	memoryPeakFile
	memoryMaxFile
	memoryStatFile
	memoryEventsFile
	swapCurrentFile
	ioStatFile
	pidsCurrentFile
	pidsMaxFile
	cpuPressureFile
	memoryPressureFile
	ioPressureFile
	cgroupFileCount
)

var cgroupFileNames = [cgroupFileCount]string{
	eventsFile:         "cgroup.events",
	subtreeControlFile: "cgroup.subtree_control",
	cpuStatFile:        "cpu.stat",
	cpuMaxFile:         "cpu.max",
	cpusetFile:         "cpuset.cpus.effective",
	memoryCurrentFile:  "memory.current",
	memoryPeakFile:     "memory.peak",
	memoryMaxFile:      "memory.max",
	memoryStatFile:     "memory.stat",
	memoryEventsFile:   "memory.events",
	swapCurrentFile:    "memory.swap.current",
	ioStatFile:         "io.stat",
	pidsCurrentFile:    "pids.current",
	pidsMaxFile:        "pids.max",
	cpuPressureFile:    "cpu.pressure",
	memoryPressureFile: "memory.pressure",
	ioPressureFile:     "io.pressure",
}

// A Cgroup reads the files of one cgroup, and never those of a successor at the same path.
//
// Reading through a held descriptor costs the kernel a seventh of open, read and close. Descriptors are held only
// on a real cgroup2 mount, where one fails once its file is removed and keeps no cgroup alive.
type Cgroup struct {
	fs     *FS
	path   string
	inode  uint64
	kernel bool

	dir     int
	dirHeld bool
	files   [cgroupFileCount]int32
	off     Disabled
	// absent keeps the error of each file that is not offered, since it comes again at every step.
	absent [cgroupFileCount]*fs.PathError
}

// Cgroup opens the cgroup at path, below the cgroup root. The error is ErrGone if there is none.
func (f *FS) Cgroup(path string) (*Cgroup, error) {
	path = filepath.Join(f.paths.Cgroup, path)
	dir, inode, err := openDir(unix.AT_FDCWD, path)
	if err != nil {
		return nil, dirError(path, err)
	}
	return f.newCgroup(path, dir, inode), nil
}

// Child opens a cgroup directly below c. The error is ErrGone if there is none.
func (c *Cgroup) Child(name string) (*Cgroup, error) {
	if err := c.openDir(); err != nil {
		return nil, err
	}
	// A directory has two links, and one more for each subdirectory. Asking is cheaper than an open that fails.
	var st unix.Stat_t
	if c.kernel && unix.Fstat(c.dir, &st) == nil && st.Nlink == 2 {
		return nil, ErrGone
	}
	dir, inode, err := openDir(c.dir, name)
	if notOffered(err) {
		return nil, ErrGone
	}
	path := filepath.Join(c.path, name)
	if err != nil {
		return nil, dirError(path, err)
	}
	return c.fs.newCgroup(path, dir, inode), nil
}

func (f *FS) newCgroup(path string, dir int, inode uint64) *Cgroup {
	var st unix.Statfs_t
	kernel := unix.Fstatfs(dir, &st) == nil && st.Type == unix.CGROUP2_SUPER_MAGIC
	c := &Cgroup{fs: f, path: path, inode: inode, kernel: kernel, dir: dir}
	for i := range c.files {
		c.files[i] = noFD
	}
	return c
}

// Inode is the cgroup's id, which the kernel does not use again.
func (c *Cgroup) Inode() uint64 {
	return c.inode
}

// Rest ends a round of reads, closing what may not be held until the next.
func (c *Cgroup) Rest() {
	if c.dir == noFD || c.dirHeld {
		return
	}
	if c.dirHeld = c.mayHold(); !c.dirHeld {
		closeFD(c.dir)
		c.dir = noFD
	}
}

// Close closes every descriptor. A later read opens them again.
func (c *Cgroup) Close() {
	for file := range cgroupFileCount {
		c.drop(file)
	}
	if c.dir != noFD {
		closeFD(c.dir)
	}
	if c.dirHeld {
		c.fs.spare++
	}
	c.dir, c.dirHeld = noFD, false
}

// Populated reports whether any process is in the cgroup or below it. Once the cgroup is removed the error is
// ErrGone, so a caller that asks last knows that what it read before is whole.
func (c *Cgroup) Populated() (bool, error) {
	populated, err := parseCgroupFile(c, eventsFile, parsePopulated)
	if errors.Is(err, fs.ErrNotExist) && (c.kernel || c.replaced()) {
		return false, ErrGone
	}
	return populated, err
}

func parsePopulated(text []byte) (bool, error) {
	var values [1]Maybe[uint64]
	err := parseKeyed(text, []key{{name: "populated"}}, values[:])
	return values[0].Value != 0, err
}

func (c *Cgroup) replaced() bool {
	var st unix.Stat_t
	return unix.Stat(c.path, &st) != nil || st.Ino != c.inode
}

func parseCgroupFile[T any](c *Cgroup, file cgroupFile, parse func([]byte) (T, error)) (T, error) {
	text, err := c.read(file)
	if err != nil {
		var none T
		return none, err
	}
	value, err := parse(text)
	if err != nil {
		err = parseError(c.pathOf(file), err)
	}
	return value, err
}

func (c *Cgroup) read(file cgroupFile) ([]byte, error) {
	if c.off.files&(1<<file) != 0 && c.files[file] == noFD {
		return nil, c.fileError(file, unix.ENOENT)
	}
	if fd := c.files[file]; fd != noFD {
		if text, err := c.fs.readFD(int(fd), smallFile); err == nil {
			return text, nil
		}
		// A controller that was switched off and on again has new files.
		c.drop(file)
	}
	if err := c.openDir(); err != nil {
		return nil, err
	}
	fd, err := openAt(c.dir, cgroupFileNames[file], 0)
	if err != nil {
		return nil, c.fileError(file, err)
	}
	text, err := c.fs.readFD(fd, smallFile)
	if err == nil && c.mayHold() {
		c.files[file] = int32(fd)
		return text, nil
	}
	closeFD(fd)
	return text, c.fileError(file, err)
}

func (c *Cgroup) fileError(file cgroupFile, err error) error {
	switch {
	case err == nil:
		return nil
	case !notOffered(err):
		return readError(c.pathOf(file), err)
	case c.absent[file] == nil:
		c.absent[file] = &fs.PathError{Op: "read", Path: c.pathOf(file), Err: fs.ErrNotExist}
	}
	return c.absent[file]
}

func (c *Cgroup) pathOf(file cgroupFile) string {
	return c.path + "/" + cgroupFileNames[file]
}

// mayHold takes one descriptor from the allowance, if there is one.
func (c *Cgroup) mayHold() bool {
	if !c.kernel || c.fs.spare <= 0 {
		return false
	}
	c.fs.spare--
	return true
}

func (c *Cgroup) drop(file cgroupFile) {
	if c.files[file] != noFD {
		closeFD(int(c.files[file]))
		c.files[file] = noFD
		c.fs.spare++
	}
}

func (c *Cgroup) openDir() error {
	if c.dir != noFD {
		return nil
	}
	dir, inode, err := openDir(unix.AT_FDCWD, c.path)
	if err != nil {
		return dirError(c.path, err)
	}
	if inode != c.inode {
		closeFD(dir)
		return ErrGone
	}
	c.dir = dir
	return nil
}

func openDir(parent int, name string) (fd int, inode uint64, err error) {
	if fd, err = openAt(parent, name, unix.O_DIRECTORY); err != nil {
		return noFD, 0, err
	}
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		closeFD(fd)
		return noFD, 0, err
	}
	return fd, st.Ino, nil
}

func dirError(path string, err error) error {
	if notOffered(err) || errors.Is(err, unix.ENOTDIR) {
		return ErrGone
	}
	return readError(path, err)
}
