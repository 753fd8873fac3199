package procfs

var (
	memoryCurrentFile = &cgroupFile{name: "memory.current", controller: memoryController}
	memoryPeakFile    = &cgroupFile{name: "memory.peak", controller: memoryController}
	memoryMaxFile     = &cgroupFile{name: "memory.max", controller: memoryController, steady: written}
	memoryMinFile     = &cgroupFile{name: "memory.min", controller: memoryController, steady: written}
	memoryLowFile     = &cgroupFile{name: "memory.low", controller: memoryController, steady: written}
	memoryHighFile    = &cgroupFile{name: "memory.high", controller: memoryController, steady: written}
	memoryStatFile    = &cgroupFile{name: "memory.stat", controller: memoryController}
	memoryEventsFile  = &cgroupFile{name: "memory.events", controller: memoryController, steady: notified}
	swapCurrentFile   = &cgroupFile{name: "memory.swap.current", controller: memoryController, steady: zeroWithoutSwap}
	swapMaxFile       = &cgroupFile{name: "memory.swap.max", controller: memoryController, steady: written}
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

// MemoryMin reads memory.min, the bytes that are never reclaimed from the cgroup. It may be Unlimited.
func (c *Cgroup) MemoryMin() (Maybe[uint64], error) {
	return parseCgroupFile(c, memoryMinFile, parseLimit)
}

// MemoryLow reads memory.low, the bytes that are reclaimed from the cgroup only as a last resort. It may be Unlimited.
func (c *Cgroup) MemoryLow() (Maybe[uint64], error) {
	return parseCgroupFile(c, memoryLowFile, parseLimit)
}

// MemoryHigh reads memory.high, which may be Unlimited.
func (c *Cgroup) MemoryHigh() (Maybe[uint64], error) {
	return parseCgroupFile(c, memoryHighFile, parseLimit)
}

// SwapCurrent reads memory.swap.current, which is there only with swap accounting.
func (c *Cgroup) SwapCurrent() (Maybe[uint64], error) {
	return parseCgroupFile(c, swapCurrentFile, parseCount)
}

// SwapMax reads memory.swap.max, which is there only with swap accounting, and may be Unlimited.
func (c *Cgroup) SwapMax() (Maybe[uint64], error) {
	return parseCgroupFile(c, swapMaxFile, parseLimit)
}

// MemoryStat is a part of memory.stat, in bytes but for the counts of faults and pages. Kernel came with Linux 5.18.
//
//	anon 57344
//	file 4210688
//	kernel 401408
type MemoryStat struct {
	Anon, File, Shmem, Kernel, InactiveFile, MajorFaults Maybe[uint64]
	ActiveFile, FileMapped, FileDirty, FileWriteback     Maybe[uint64]
	// Faults include MajorFaults.
	Faults Maybe[uint64]
	// Scanned counts the pages that reclaim has looked at, and Stolen those that it took.
	Scanned, Stolen Maybe[uint64]
	// The refaults count pages that were needed again after reclaim had taken them. They came with Linux 5.9.
	AnonRefaults, FileRefaults Maybe[uint64]
	SlabReclaimable            Maybe[uint64]
	// HugeTLB is there from Linux 6.13, where cgroups are mounted with memory_hugetlb_accounting.
	HugeTLB Maybe[uint64]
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
		optional("active_file", &s.ActiveFile), optional("file_mapped", &s.FileMapped), optional("file_dirty", &s.FileDirty),
		optional("file_writeback", &s.FileWriteback), optional("pgfault", &s.Faults), optional("pgscan", &s.Scanned), optional("pgsteal", &s.Stolen),
		optional("workingset_refault_anon", &s.AnonRefaults), optional("workingset_refault_file", &s.FileRefaults),
		optional("slab_reclaimable", &s.SlabReclaimable), optional("hugetlb", &s.HugeTLB),
	})
	return s, err
}

// MemoryEvents is memory.events. It covers the cgroups below too, even removed ones.
//
//	high 0
//	max 12
//	oom 1
//	oom_kill 1
//	oom_group_kill 0
type MemoryEvents struct {
	High, Max, OOM, OOMKill Maybe[uint64]
	// OOMGroupKill counts the times that all processes were killed together. It came with Linux 5.17.
	OOMGroupKill Maybe[uint64]
}

// MemoryEvents reads memory.events.
func (c *Cgroup) MemoryEvents() (MemoryEvents, error) {
	return parseCgroupFile(c, memoryEventsFile, parseMemoryEvents)
}

func parseMemoryEvents(text []byte) (MemoryEvents, error) {
	var e MemoryEvents
	err := parseKeyed(text, []key{
		required("high", &e.High), required("max", &e.Max), required("oom", &e.OOM), required("oom_kill", &e.OOMKill),
		optional("oom_group_kill", &e.OOMGroupKill),
	})
	return e, err
}
