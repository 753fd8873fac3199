package procfs

import (
	"errors"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// ErrGone says that a cgroup has been removed. Another may have taken its path.
var ErrGone = errors.New("the cgroup is gone")

// A cgroupFile is declared beside its parser.
type cgroupFile struct {
	name string
	// controller is zero for a file that every cgroup has.
	controller controllers
	steady     steadiness
	// recent says that an older kernel lacks it, so that its absence is not looked into at every round.
	recent bool
}

var eventsFile = &cgroupFile{name: "cgroup.events", steady: notified}

// fileState is what a Cgroup keeps of a file that it has tried to read.
type fileState struct {
	*cgroupFile
	fd int
	// text can be remembered in place of fd. steady.go has it and pin. restless says that it must be held for now.
	text                 []byte
	remembered, restless bool
	pin                  int
	// absent keeps the error of a file that is not offered, since it comes again at every step.
	absent *fs.PathError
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
	files   []fileState
	off     Disabled
	steady  steadyState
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
	return &Cgroup{fs: f, path: path, inode: inode, kernel: kernel, dir: dir}
}

// Inode is the cgroup's id, which the kernel does not use again.
func (c *Cgroup) Inode() uint64 {
	return c.inode
}

// Rest ends a round of reads, closing what may not be held until the next.
func (c *Cgroup) Rest() {
	if c.dir != noFD && !c.dirHeld {
		c.dirHeld = c.mayHold()
		if !c.dirHeld {
			closeFD(c.dir)
			c.dir = noFD
		}
	}
	c.endRound()
}

// Close closes every descriptor. A later read opens them again.
func (c *Cgroup) Close() {
	c.unwatch()
	for i := range c.files {
		c.release(&c.files[i].fd)
	}
	if c.dir != noFD {
		closeFD(c.dir)
	}
	if c.dirHeld {
		c.fs.freeFDs++
	}
	c.dir, c.dirHeld = noFD, false
}

// CgroupEvents is cgroup.events.
//
//	populated 1
//	frozen 0
type CgroupEvents struct {
	// Populated says that a process is in the cgroup or below it.
	Populated, Frozen bool
}

// Events reads cgroup.events. Once the cgroup is removed the error is ErrGone, so a caller that asks last knows that
// what it read before is whole.
func (c *Cgroup) Events() (CgroupEvents, error) {
	// A removal sends no event, so a remembered text holds only for a cgroup that has processes and has just been read.
	file := c.state(eventsFile)
	file.remembered = file.remembered && c.steady.alive && c.watched()
	if file.remembered {
		c.fs.changes.take()
	}
	events, err := parseCgroupFile(c, eventsFile, parseCgroupEvents)
	file.restless = !events.Populated
	if errors.Is(err, fs.ErrNotExist) && (c.kernel || c.replaced()) {
		return CgroupEvents{}, ErrGone
	}
	return events, err
}

// Populated is the field of Events, with the same errors.
func (c *Cgroup) Populated() (bool, error) {
	events, err := c.Events()
	return events.Populated, err
}

func parseCgroupEvents(text []byte) (CgroupEvents, error) {
	var populated, frozen Maybe[uint64]
	err := parseKeyed(text, []key{required("populated", &populated), optional("frozen", &frozen)})
	return CgroupEvents{Populated: populated.Value != 0, Frozen: frozen.Value != 0}, err
}

func (c *Cgroup) replaced() bool {
	var st unix.Stat_t
	return unix.Stat(c.path, &st) != nil || st.Ino != c.inode
}

func parseCgroupFile[T any](c *Cgroup, file *cgroupFile, parse func([]byte) (T, error)) (T, error) {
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

// state searches a list, since a cgroup has a score of files at most.
func (c *Cgroup) state(file *cgroupFile) *fileState {
	for i := range c.files {
		if c.files[i].cgroupFile == file {
			return &c.files[i]
		}
	}
	c.files = append(c.files, fileState{cgroupFile: file, fd: noFD, pin: noFD})
	return &c.files[len(c.files)-1]
}

func (c *Cgroup) read(which *cgroupFile) ([]byte, error) {
	file := c.state(which)
	if c.off.controllers&file.controller != 0 && file.fd == noFD {
		return nil, c.fileError(file, unix.ENOENT)
	}
	if file.recent && file.absent != nil && c.kernel {
		return nil, file.absent
	}
	steady := !file.restless && c.mayRemember(which)
	if steady && c.watched() && file.remembered {
		return file.text, nil
	}
	file.remembered = false
	if steady {
		c.release(&file.fd)
	}
	if file.fd != noFD {
		if text, err := c.fs.readFD(file.fd, smallFile); err == nil {
			c.steady.alive = true
			return text, nil
		}
		// The cgroup is gone, or a controller was switched off and on again and has new files.
		c.release(&file.fd)
		c.forget()
	}
	if err := c.openDir(); err != nil {
		return nil, err
	}
	if steady {
		c.pin(file)
	}
	fd, err := openAt(c.dir, file.name, 0)
	if err != nil {
		return nil, c.fileError(file, err)
	}
	text, err := c.fs.readFD(fd, smallFile)
	if err == nil && steady {
		c.remember(file, text)
	} else if err == nil && c.mayHoldBuffer() {
		file.fd = fd
		return text, nil
	}
	closeFD(fd)
	return text, c.fileError(file, err)
}

func (c *Cgroup) fileError(file *fileState, err error) error {
	switch {
	case err == nil:
		return nil
	case !notOffered(err):
		return readError(c.pathOf(file.cgroupFile), err)
	case file.absent == nil:
		file.absent = &fs.PathError{Op: "read", Path: c.pathOf(file.cgroupFile), Err: fs.ErrNotExist}
	}
	return file.absent
}

func (c *Cgroup) pathOf(file *cgroupFile) string {
	return c.path + "/" + file.name
}

// mayHold takes one descriptor from the allowance, if there is one.
func (c *Cgroup) mayHold() bool {
	if !c.kernel || c.fs.freeFDs <= 0 {
		return false
	}
	c.fs.freeFDs--
	return true
}

// mayHoldBuffer is mayHold for a file that has been read, and so pins a page. A directory or a pin saves as much CPU
// for a fifth of that memory, so they get the end of the allowance.
func (c *Cgroup) mayHoldBuffer() bool {
	return c.fs.freeFDs > c.fs.reserved && c.mayHold()
}

// release closes a held descriptor, if it is one.
func (c *Cgroup) release(fd *int) {
	if *fd != noFD {
		closeFD(*fd)
		*fd = noFD
		c.fs.freeFDs++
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
	fd, err = openAt(parent, name, unix.O_DIRECTORY)
	if err != nil {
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
