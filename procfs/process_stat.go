package procfs

import (
	"bytes"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

var errProcessStat = errors.New("the fields after the name are missing or garbled")

// ProcessStat is a part of /proc/PID/stat.
//
//	517 (a name) with) S 496 517 517 0 -1 4194560 1085 0 1 0 1566 100 0 0 20 0 1 0 4242 2506752 224
type ProcessStat struct {
	// Name is the process's own choice, and can hold any bytes.
	Name string
	// State is the letter that ps shows.
	State   byte
	Threads uint64
	// CPU is the user and system time of all threads, and Start the time since boot. Both are in ticks.
	CPU, Start uint64
	// RSS is in bytes, and roughly that of ProcessRSS. It is unknown once the first thread has ended, though others may run on.
	RSS Maybe[uint64]
	// Ending says that it is a zombie, is exiting, or has been sent SIGKILL.
	Ending bool
}

// ProcessStat reads a process's name and figures. Its pid and Start identify it for good.
func (f *FS) ProcessStat(pid int) (ProcessStat, error) {
	return parseFile(f, f.processFile(pid, "stat"), smallFile, parseProcessStat)
}

// ProcessRSS reads the resident bytes as ps has them. Newer kernels add up their counters of each CPU for statm, and not for stat.
//
//	1099 762 690 189 0 108 0
func (f *FS) ProcessRSS(pid int) (Maybe[uint64], error) {
	return parseFile(f, f.processFile(pid, "statm"), smallFile, func(text []byte) (Maybe[uint64], error) {
		var pages [2]uint64
		if !numbers(text, pages[:]) {
			return Maybe[uint64]{}, errBadLine
		}
		// A process that is exiting has no address space.
		return Maybe[uint64]{Value: pages[1] * uint64(os.Getpagesize()), OK: pages[0] > 0}, nil
	})
}

func parseProcessStat(text []byte) (ProcessStat, error) {
	// The fields go by their numbers in proc_pid_stat(5).
	const state, flags, utime, stime, threads, start, rss, pending = 3, 9, 14, 15, 20, 22, 24, 31
	const exitingFlag, killSignal = 0x4, 1 << (unix.SIGKILL - 1)
	// The name can hold blanks, line ends and parentheses.
	open, end := bytes.IndexByte(text, '('), bytes.LastIndexByte(text, ')')
	if open < 0 || end < open {
		return ProcessStat{}, errProcessStat
	}
	var fields [pending + 1][]byte
	for i, rest := state, text[end+1:]; i < len(fields); i++ {
		fields[i], rest = nextField(rest)
	}
	whole := len(fields[state]) == 1
	count := func(field int) uint64 {
		n := number(fields[field])
		whole = whole && n.OK
		return n.Value
	}
	s := ProcessStat{Name: string(text[open+1 : end]), Threads: count(threads), CPU: count(utime) + count(stime), Start: count(start)}
	exiting := count(flags)&exitingFlag != 0
	if !whole {
		return ProcessStat{}, errProcessStat
	}
	s.State = fields[state][0]
	if pages := number(fields[rss]); pages.OK && !exiting {
		s.RSS = Some(pages.Value * uint64(os.Getpagesize()))
	}
	s.Ending = exiting && s.Threads <= 1 || number(fields[pending]).Value&killSignal != 0
	return s, nil
}
