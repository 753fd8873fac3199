package procfs

var (
	memoryCurrentFile = &cgroupFile{name: "memory.current", controller: memoryController}
	memoryPeakFile    = &cgroupFile{name: "memory.peak", controller: memoryController}
	memoryMaxFile     = &cgroupFile{name: "memory.max", controller: memoryController}
	memoryStatFile    = &cgroupFile{name: "memory.stat", controller: memoryController}
	memoryEventsFile  = &cgroupFile{name: "memory.events", controller: memoryController}
	swapCurrentFile   = &cgroupFile{name: "memory.swap.current", controller: memoryController}
)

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

// MemoryStat reads memory.stat.
func (c *Cgroup) MemoryStat() (MemoryStat, error) {
	return parseCgroupFile(c, memoryStatFile, parseMemoryStat)
}

func parseMemoryStat(text []byte) (MemoryStat, error) {
	var s MemoryStat
	err := parseKeyed(text, []key{
		required("anon", &s.Anon), required("file", &s.File), optional("kernel", &s.Kernel), required("shmem", &s.Shmem),
		required("inactive_file", &s.InactiveFile), required("pgmajfault", &s.MajorFaults),
	})
	return s, err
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

// MemoryEvents reads memory.events.
func (c *Cgroup) MemoryEvents() (MemoryEvents, error) {
	return parseCgroupFile(c, memoryEventsFile, parseMemoryEvents)
}

func parseMemoryEvents(text []byte) (MemoryEvents, error) {
	var e MemoryEvents
	err := parseKeyed(text, []key{required("high", &e.High), required("max", &e.Max), required("oom", &e.OOM), required("oom_kill", &e.OOMKill)})
	return e, err
}
