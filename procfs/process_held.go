package procfs

import "golang.org/x/sys/unix"

// A heldProcess is an open /proc/PID. Once its process has ended it leads nowhere, even if the pid is used again. So
// whatever is read through it needs no second look at the start time.
type heldProcess struct {
	dir   int
	start uint64
	// used says that this round has read through it.
	used bool
}

// openOfProcess opens one of a process's files by its name in a held directory, and then also returns when the process
// started. Failing that it goes by the path.
func (f *FS) openOfProcess(pid int, name, path string) (fd int, start Maybe[uint64], err error) {
	if p := f.holdProcess(pid); p != nil {
		if fd, err := openAt(p.dir, name, 0); err == nil {
			p.used = true
			return fd, Some(p.start), nil
		}
		f.releaseProcess(pid)
	}
	fd, err = openAt(unix.AT_FDCWD, path, 0)
	return fd, start, err
}

// holdProcess returns nil where none can be held.
func (f *FS) holdProcess(pid int) *heldProcess {
	if p := f.processes[pid]; p != nil || f.processes == nil || f.freeFDs <= 0 || !f.processView().kernel {
		return p
	}
	dir, err := openAt(unix.AT_FDCWD, f.processFile(pid, ""), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return nil
	}
	// Should the pid pass on just now, nothing is ever read through dir.
	start, err := f.ProcessStart(pid)
	if err != nil {
		closeFD(dir)
		return nil
	}
	f.freeFDs--
	f.processes[pid] = &heldProcess{dir: dir, start: start.Value}
	return f.processes[pid]
}

func (f *FS) releaseProcess(pid int) {
	closeFD(f.processes[pid].dir)
	delete(f.processes, pid)
	f.freeFDs++
}

// turnProcesses begins a round, and releases those that the last one has not used.
func (f *FS) turnProcesses() {
	if f.processes == nil {
		f.processes = map[int]*heldProcess{}
	}
	for pid, p := range f.processes {
		if !p.used {
			f.releaseProcess(pid)
		}
		p.used = false
	}
}
