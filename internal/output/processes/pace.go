package processes

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// cpuTimeOf runs work, and returns the CPU time that it took. The time on the wall would be far more on a node that is
// overloaded, which is when answers are wanted most.
func cpuTimeOf(work func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before := threadTime()
	work()
	return threadTime() - before
}

func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // Every kernel has this clock.
	return time.Duration(now.Nano())
}
