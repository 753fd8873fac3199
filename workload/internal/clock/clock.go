// Package clock tells the time of steps and readings.
package clock

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// A Clock has two times. Intervals come from Uptime alone, which no change of the date moves, and which means the
// same to the next process in the same boot.
type Clock struct {
	Uptime func() time.Duration
	Wall   func() time.Time
	// Written, if set, says when the files of a simulated node were written. They stand still after that.
	Written func() time.Time
}

// An Instant is one moment in both times.
type Instant struct {
	Uptime time.Duration
	Wall   time.Time
}

// A Step is one reading of the whole node.
type Step struct {
	// Number counts from 1.
	Number uint64
	Began  Instant
}

// System returns the machine's clock.
func System() *Clock {
	var sinceBoot unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &sinceBoot) // It fails only for a clock that does not exist.
	start := time.Now()
	return &Clock{
		Uptime: func() time.Duration { return time.Duration(sinceBoot.Nano()) + time.Since(start) },
		Wall:   time.Now,
	}
}

// Now reads both times.
func (c *Clock) Now() Instant {
	return Instant{Uptime: c.Uptime(), Wall: c.Wall()}
}

// Timed calls read and says when that was. If the process is stopped or starved in the middle, nobody knows
// when the counters had their values, so it reads again. The time is unknown if that keeps happening.
func (c *Clock) Timed(interval time.Duration, read func()) procfs.Maybe[time.Duration] {
	if c.Written != nil {
		read()
		written := c.Written()
		now := c.Now()
		return procfs.Some(now.Uptime - now.Wall.Sub(written))
	}
	const tries, sharesOfInterval = 3, 50
	for range tries {
		before := c.Uptime()
		read()
		if took := c.Uptime() - before; took <= interval/sharesOfInterval {
			return procfs.Some(before + took/2)
		}
	}
	return procfs.Maybe[time.Duration]{}
}

// Date is the time of day of a reading that has just been taken in a step.
func (c *Clock) Date(step Step, uptime procfs.Maybe[time.Duration]) time.Time {
	if !uptime.OK {
		return c.Wall()
	}
	return step.Began.Wall.Add(uptime.Value - step.Began.Uptime)
}
