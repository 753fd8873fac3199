package simnode

import (
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/workloadexporter/workload_exporter/procfs"
)

const cgroupRoot = "sys/fs/cgroup"

// Cgroup is the content of a cgroup's files. Times are in microseconds, and a limit of zero means none.
type Cgroup struct {
	// Empty makes it "populated 0".
	Empty bool
	// Frozen makes it "frozen 1".
	Frozen bool
	Procs  []int

	User, System                             uint64
	Periods, ThrottledPeriods, ThrottledTime uint64
	// HeldBack is the time that groups' quotas have cost it, on top of ThrottledTime.
	HeldBack uint64
	// Quota is per period of 100 ms.
	Quota uint64
	// CPUSet is a list such as "0-1". Empty: no file, as where the controller is off.
	CPUSet string

	// Anon, File, Kernel and HugeTLB add up to memory.current. Shmem and InactiveFile are parts of File.
	Anon, File, Kernel, Shmem, InactiveFile uint64
	Swap, Peak, MemoryMax, MajorFaults      uint64
	MemoryHigh, HugeTLB                     uint64
	HighEvents, MaxEvents, OOMs, OOMKills   uint64
	// OOMsBelow and OOMKillsBelow are the parts of OOMs and OOMKills that memory.events.local leaves out.
	OOMsBelow, OOMKillsBelow, OOMGroupKills uint64

	Tasks, TasksMax, ForksRefused  uint64
	CPUStall, MemoryStall, IOStall Stall
	Disks                          []Disk
}

// Stall is the totals of a pressure file.
type Stall struct {
	Some, Full uint64
}

// Disk is a line of io.stat.
type Disk struct {
	Major, Minor uint32
	procfs.IO[uint64]
	// Cost is the iocost controller's usage. Zero: it does not run the device.
	Cost uint64
}

// WriteCgroup makes or updates the cgroup at dir. Its ancestors get no files, and none of its counts.
func (n *Node) WriteCgroup(dir string, c Cgroup) {
	bit := map[bool]int{true: 1}
	var procs, disks strings.Builder
	for _, pid := range c.Procs {
		fmt.Fprintln(&procs, pid)
	}
	for _, d := range c.Disks {
		fmt.Fprintf(&disks, "%d:%d rbytes=%d wbytes=%d rios=%d wios=%d dbytes=0 dios=0",
			d.Major, d.Minor, d.ReadBytes, d.WrittenBytes, d.Reads, d.Writes)
		if d.Cost > 0 {
			fmt.Fprintf(&disks, " cost.usage=%d cost.wait=0 cost.indebt=0 cost.indelay=0", d.Cost)
		}
		disks.WriteByte('\n')
	}
	current := c.Anon + c.File + c.Kernel + c.HugeTLB
	activeFile := c.File - min(c.File, c.Shmem+c.InactiveFile)
	write := func(name, text string) { n.WriteCgroupFile(dir, name, text) }

	write("cgroup.procs", procs.String())
	write("cpu.stat", fmt.Sprintf("usage_usec %d\nuser_usec %d\nsystem_usec %d\nnr_periods %d\nnr_throttled %d\nthrottled_usec %d\nnr_bursts 0\nburst_usec 0\n",
		c.User+c.System, c.User, c.System, c.Periods, c.ThrottledPeriods, c.ThrottledTime))
	write("cpu.stat.local", fmt.Sprintln("throttled_usec", c.ThrottledTime+c.HeldBack))
	write("cpu.max", limitText(c.Quota)+" 100000\n")
	write("cpu.weight", "100\n")
	if c.CPUSet != "" {
		write("cpuset.cpus.effective", c.CPUSet+"\n")
	}
	write("memory.current", fmt.Sprintln(current))
	write("memory.peak", fmt.Sprintln(max(c.Peak, current)))
	write("memory.max", limitText(c.MemoryMax)+"\n")
	write("memory.high", limitText(c.MemoryHigh)+"\n")
	write("memory.min", "0\n")
	write("memory.low", "0\n")
	write("memory.swap.max", "max\n")
	write("memory.swap.current", fmt.Sprintln(c.Swap))
	memoryStat := fmt.Sprintf(memoryStatFormat, c.Anon, c.File, c.Kernel, c.Shmem, c.InactiveFile, activeFile, c.MajorFaults)
	if c.HugeTLB > 0 {
		memoryStat += fmt.Sprintln("hugetlb", c.HugeTLB)
	}
	write("memory.stat", memoryStat)
	const events = "low 0\nhigh %d\nmax %d\noom %d\noom_kill %d\noom_group_kill %d\n"
	write("memory.events.local", fmt.Sprintf(events, c.HighEvents, c.MaxEvents, c.OOMs-c.OOMsBelow, c.OOMKills-c.OOMKillsBelow,
		min(c.OOMGroupKills, c.OOMKills-c.OOMKillsBelow)))
	write("memory.events", fmt.Sprintf(events, c.HighEvents, c.MaxEvents, c.OOMs, c.OOMKills, c.OOMGroupKills))
	write("pids.current", fmt.Sprintln(c.Tasks))
	write("pids.max", limitText(c.TasksMax)+"\n")
	write("pids.events", fmt.Sprintln("max", c.ForksRefused))
	write("pids.events.local", fmt.Sprintln("max", c.ForksRefused))
	write("io.stat", disks.String())
	write("cpu.pressure", pressureText(c.CPUStall))
	write("memory.pressure", pressureText(c.MemoryStall))
	write("io.pressure", pressureText(c.IOStall))
	write("cgroup.events", fmt.Sprintf("populated %d\nfrozen %d\n", bit[!c.Empty], bit[c.Frozen]))
}

// WriteCgroupFile sets the text of one file of a cgroup.
func (n *Node) WriteCgroupFile(dir, name, text string) {
	n.Write(path.Join(cgroupRoot, dir, name), text)
}

// RemoveCgroupFile deletes one file of a cgroup.
func (n *Node) RemoveCgroupFile(dir, name string) {
	n.Remove(path.Join(cgroupRoot, dir, name))
}

// RemoveCgroup takes a cgroup out of the tree at once. The directory is parked for a while, so that its
// successor gets another inode, as it does from the kernel.
func (n *Node) RemoveCgroup(dir string) {
	const parked = 64
	n.removed++
	place := "removed/" + strconv.Itoa(n.removed%parked)
	n.Remove(place)
	n.mkdir("removed")
	n.check(os.Rename(n.path(path.Join(cgroupRoot, dir)), n.path(place)))
}

func limitText(limit uint64) string {
	if limit == 0 {
		return "max"
	}
	return strconv.FormatUint(limit, 10)
}

func pressureText(s Stall) string {
	return fmt.Sprintf("some avg10=0.00 avg60=0.00 avg300=0.00 total=%d\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=%d\n", s.Some, s.Full)
}

// memoryStatFormat keeps the keys that nothing reads, so that benchmarks parse a file of the real size.
const memoryStatFormat = "anon %d\nfile %d\nkernel %d\nkernel_stack 0\npagetables 0\nsec_pagetables 0\npercpu 0\nsock 0\nvmalloc 0\n" +
	"shmem %d\nfile_mapped 0\nfile_dirty 0\nfile_writeback 0\nswapcached 0\nanon_thp 0\nfile_thp 0\nshmem_thp 0\n" +
	"inactive_anon 0\nactive_anon 0\ninactive_file %d\nactive_file %d\nunevictable 0\nslab_reclaimable 0\nslab_unreclaimable 0\nslab 0\n" +
	"workingset_refault_anon 0\nworkingset_refault_file 0\nworkingset_activate_anon 0\nworkingset_activate_file 0\n" +
	"workingset_restore_anon 0\nworkingset_restore_file 0\nworkingset_nodereclaim 0\npgscan 0\npgsteal 0\npgscan_kswapd 0\n" +
	"pgscan_direct 0\npgsteal_kswapd 0\npgsteal_direct 0\npgfault 0\npgmajfault %d\npgrefill 0\npgactivate 0\npgdeactivate 0\n" +
	"pglazyfree 0\npglazyfreed 0\nthp_fault_alloc 0\nthp_collapse_alloc 0\n"
