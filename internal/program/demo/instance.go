package demo

import (
	"reflect"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	userShare = 0.85
	// quotaPeriod is the period that simnode writes in cpu.max, in seconds.
	quotaPeriod  = 0.1
	packetBytes  = 900
	requestBytes = 32 << 10
)

// An instance is one run of a role.
type instance struct {
	role     *role
	target   workload.Target
	run, pid int
	born     float64
	load     load
	peak     float64
	totals   totals
	// processCPU is the cpu seconds of its processes up to processesAt.
	processCPU, processesAt float64
	// written is what its cgroup's files hold.
	written simnode.Cgroup
}

// totals are what the kernel would have counted. Times are in seconds.
type totals struct {
	cpu, underQuota, inThrottledPeriods, throttled float64
	heldBack, forksRefused                         float64
	cpuStall, memoryStall, ioStall                 float64
	received, sent, read, written                  float64
}

func newInstance(r *role, run, pid int, born float64) *instance {
	target := r.target(run)
	target.Orchestrator = Orchestrator
	if len(r.endings) > 0 {
		target.Restarts = procfs.Some(uint64(run))
	}
	if r.tap != "" {
		target.Attachment = workload.Attachment{Interfaces: []string{r.tap}, Mirrored: true}
	}
	return &instance{role: r, target: target, run: run, pid: pid, born: born, processesAt: born}
}

// work counts the elapsed seconds before now, and returns the cpu seconds used in them.
func (in *instance) work(now, elapsed float64) float64 {
	l := in.role.load(now, now-in.born)
	in.load = l
	in.peak = max(in.peak, l.heap+l.cache+l.hugePages)
	in.target.Health = l.health

	t := &in.totals
	cores := l.cores
	if quota := in.role.quota; quota > 0 {
		cores = min(cores, quota)
		denied := 1 - cores/l.cores
		t.underQuota += elapsed
		// Demand comes in bursts, so throttling sets in before the average reaches the quota.
		t.inThrottledPeriods += elapsed * between(l.cores/quota, 0.85, 1.4)
		t.throttled += elapsed * denied
		t.cpuStall += elapsed * denied
	}
	t.cpu += elapsed * cores
	t.heldBack += elapsed * l.heldBack
	t.forksRefused += elapsed * l.forksRefused
	t.cpuStall += elapsed * cores * 0.004
	t.memoryStall += elapsed * l.memoryWait
	t.ioStall += elapsed * l.ioWait
	t.received += elapsed * l.received
	t.sent += elapsed * l.sent
	t.read += elapsed * l.read
	t.written += elapsed * l.written
	return elapsed * cores
}

func (in *instance) write(files *simnode.Node) {
	cgroup := in.cgroup()
	if reflect.DeepEqual(cgroup, in.written) {
		return
	}
	in.written = cgroup
	files.WriteCgroup(in.target.Cgroup, cgroup)
	r, t := in.role, in.totals
	if r.ioMax != "" {
		files.WriteCgroupFile(in.target.Cgroup, "io.max", r.ioMax)
	}
	switch {
	case r.tap != "":
		files.WriteHostInterface(nic(r.tap, t.sent, t.received))
	case r.network != simnode.HostNamespace && !r.sidecar:
		files.WriteNamespace(r.network, nic("lo", t.sent/500, t.sent/500), nic("eth0", t.received, t.sent))
	}
}

func (in *instance) cgroup() simnode.Cgroup {
	r, l, t := in.role, in.load, in.totals
	c := simnode.Cgroup{
		Frozen:           r.paused,
		Procs:            in.pids(),
		User:             microseconds(t.cpu * userShare),
		System:           microseconds(t.cpu * (1 - userShare)),
		Quota:            microseconds(r.quota * quotaPeriod),
		Periods:          uint64(t.underQuota / quotaPeriod),
		ThrottledPeriods: uint64(t.inThrottledPeriods / quotaPeriod),
		ThrottledTime:    microseconds(t.throttled),
		HeldBack:         microseconds(t.heldBack),
		Anon:             uint64(l.heap * 0.98),
		Kernel:           uint64(l.heap * 0.02),
		File:             uint64(l.cache),
		InactiveFile:     uint64(l.cache * 0.6),
		Shmem:            uint64(l.cache * 0.1),
		Peak:             uint64(in.peak),
		MemoryMax:        r.memoryMax,
		MemoryHigh:       r.memoryHigh,
		HugeTLB:          uint64(l.hugePages),
		MaxEvents:        uint64(t.memoryStall * 40),
		MajorFaults:      uint64(t.memoryStall*900 + t.read/(64*mib)),
		Tasks:            r.tasks,
		TasksMax:         r.tasksMax,
		ForksRefused:     uint64(t.forksRefused),
		CPUStall:         stall(t.cpuStall),
		MemoryStall:      stall(t.memoryStall),
		IOStall:          stall(t.ioStall),
	}
	if l.hot {
		c.InactiveFile = c.File / 25
	}
	for _, d := range r.devices {
		c.Disks = append(c.Disks, simnode.Disk{Major: d.major, Minor: d.minor, Cost: microseconds(t.ioStall), IO: procfs.IO[uint64]{
			ReadBytes: uint64(t.read), Reads: uint64(t.read / requestBytes),
			WrittenBytes: uint64(t.written), Writes: uint64(t.written / requestBytes),
		}})
	}
	return c
}

func stall(seconds float64) simnode.Stall {
	return simnode.Stall{Some: microseconds(seconds), Full: microseconds(seconds * 0.6)}
}

func nic(name string, received, sent float64) simnode.NIC {
	flow := func(bytes float64) procfs.Flow[uint64] {
		packets := uint64(bytes / packetBytes)
		return procfs.Flow[uint64]{Bytes: uint64(bytes), Packets: packets, Drops: packets / 200_000}
	}
	return simnode.NIC{Name: name, Traffic: procfs.Traffic[uint64]{Received: flow(received), Sent: flow(sent)}}
}
