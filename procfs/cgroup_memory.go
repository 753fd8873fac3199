package procfs

// MemoryCurrent reads memory.current, in bytes.
func (c *Cgroup) MemoryCurrent() (Maybe[uint64], error) {
	return parseCgroupFile(c, memoryCurrentFile, parseCount)
}

// MemoryPeak reads memory.peak, which came with Linux 5.19.
func (c *Cgroup) MemoryPeak() (Maybe[uint64], error) {
	return parseCgroupFile(c, memoryPeakFile, parseCount)
}

// MemoryMax reads memory.max, which may be Unlimited.
func (c *Cgroup) MemoryMax() (Maybe[uint64], error) {
	return parseCgroupFile(c, memoryMaxFile, parseLimit)
}

// SwapCurrent reads memory.swap.current, which is there only with swap accounting.
func (c *Cgroup) SwapCurrent() (Maybe[uint64], error) {
	return parseCgroupFile(c, swapCurrentFile, parseCount)
}

// MemoryStat is a part of memory.stat. All but MajorFaults are bytes. Kernel came with Linux 5.18.
//
//	anon 57344
//	file 4210688
//	kernel 401408
type MemoryStat struct {
	Anon, File, Shmem, Kernel, InactiveFile, MajorFaults Maybe[uint64]
}

var memoryStatKeys = [...]key{
	{name: "anon"}, {name: "file"}, {name: "shmem"}, {name: "kernel", optional: true}, {name: "inactive_file"}, {name: "pgmajfault"},
}

// MemoryStat reads memory.stat.
func (c *Cgroup) MemoryStat() (MemoryStat, error) {
	return parseCgroupFile(c, memoryStatFile, parseMemoryStat)
}

func parseMemoryStat(text []byte) (MemoryStat, error) {
	var v [len(memoryStatKeys)]Maybe[uint64]
	err := parseKeyed(text, memoryStatKeys[:], v[:])
	return MemoryStat{Anon: v[0], File: v[1], Shmem: v[2], Kernel: v[3], InactiveFile: v[4], MajorFaults: v[5]}, err
}

// MemoryEvents is memory.events. It covers the cgroups below too, even removed ones.
//
//	high 0
//	max 12
//	oom 1
//	oom_kill 1
type MemoryEvents struct {
	High, Max, OOM, OOMKill Maybe[uint64]
}

var memoryEventsKeys = [...]key{{name: "high"}, {name: "max"}, {name: "oom"}, {name: "oom_kill"}}

// MemoryEvents reads memory.events.
func (c *Cgroup) MemoryEvents() (MemoryEvents, error) {
	return parseCgroupFile(c, memoryEventsFile, parseMemoryEvents)
}

func parseMemoryEvents(text []byte) (MemoryEvents, error) {
	var v [len(memoryEventsKeys)]Maybe[uint64]
	err := parseKeyed(text, memoryEventsKeys[:], v[:])
	return MemoryEvents{High: v[0], Max: v[1], OOM: v[2], OOMKill: v[3]}, err
}
