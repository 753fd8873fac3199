package workload

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// A clock tells the time. Intervals come from uptime alone, which no change of the date moves, and which means
// the same to the next process in the same boot.
type clock struct {
	uptime func() time.Duration
	wall   func() time.Time
}

type instant struct {
	uptime time.Duration
	wall   time.Time
}

func systemClock() clock {
	var sinceBoot unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &sinceBoot) // It fails only for a clock that does not exist.
	start := time.Now()
	return clock{
		uptime: func() time.Duration { return time.Duration(sinceBoot.Nano()) + time.Since(start) },
		wall:   time.Now,
	}
}

func (c clock) now() instant {
	return instant{uptime: c.uptime(), wall: c.wall()}
}

// timed calls read and says when that was. If the process is stopped or starved in the middle, nobody knows
// when the counters had their values, so it reads again. The time is unknown if that keeps happening.
func (c clock) timed(interval time.Duration, read func()) procfs.Maybe[time.Duration] {
	const tries, sharesOfInterval = 3, 50
	for range tries {
		before := c.uptime()
		read()
		if took := c.uptime() - before; took <= interval/sharesOfInterval {
			return procfs.Some(before + took/2)
		}
	}
	return procfs.Maybe[time.Duration]{}
}
