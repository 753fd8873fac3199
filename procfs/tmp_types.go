// Package procfs reads kernel files into structs.
package procfs

// Paths are the roots of the kernel's file systems. Each may be a plain directory of ordinary files.
type Paths struct {
	Proc, Sys, Cgroup, Dev string
	// SysIsHosts says that Sys shows the host's interfaces, whatever network namespace the caller is in.
	SysIsHosts bool
}

// CPUStat is cpu.stat. Times are in microseconds.
type CPUStat struct {
	Usage, User, System                      Maybe[uint64]
	Periods, ThrottledPeriods, ThrottledTime Maybe[uint64]
}

// CPUMax is cpu.max, in microseconds. Quota may be Unlimited.
type CPUMax struct{ Quota, Period uint64 }

// MemoryStat is the part of memory.stat that is used.
type MemoryStat struct{ Anon, File, Shmem, Kernel, InactiveFile, MajorFaults Maybe[uint64] }

// MemoryEvents is memory.events.
type MemoryEvents struct{ High, Max, OOM, OOMKill Maybe[uint64] }

// Pressure is the total stall time of one resource, in microseconds.
type Pressure struct{ Some, Full Maybe[uint64] }

// IO holds the four block io figures.
type IO[T any] struct{ ReadBytes, WrittenBytes, Reads, Writes T }

// Flow is one direction of an interface's traffic.
type Flow[T any] struct{ Bytes, Packets, Errors, Drops T }

// Traffic is both directions of an interface's traffic.
type Traffic[T any] struct{ Received, Sent Flow[T] }
