package collector

import (
	"fmt"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

func n(value uint64) procfs.Maybe[uint64]   { return procfs.Some(value) }
func f(value float64) procfs.Maybe[float64] { return procfs.Some(value) }

func flow[T uint64 | float64](first T) procfs.Flow[T] {
	return procfs.Flow[T]{Bytes: first, Packets: first + 1, Errors: first + 2, Drops: first + 3}
}

func blockIO[T uint64 | float64](first T) procfs.IO[T] {
	return procfs.IO[T]{ReadBytes: first, WrittenBytes: first + 1, Reads: first + 2, Writes: first + 3}
}

func tcpStates(unit uint64) procfs.TCPStates {
	return procfs.TCPStates{
		Established: unit, SynSent: 2 * unit, SynRecv: 4 * unit, FinWait1: 8 * unit, FinWait2: 16 * unit, TimeWait: 32 * unit,
		Close: 64 * unit, CloseWait: 128 * unit, LastAck: 256 * unit, Listen: 512 * unit, Closing: 1024 * unit,
	}
}

// fullWorkload has every value, and no two the same, so that a row that reads the wrong one shows.
func fullWorkload(id string) workload.Workload {
	return workload.Workload{
		Target: &workload.Target{
			App: workload.App{Appname: "shop", Entrypoint: "web", Orchestrator: "compose"},
			ID:  id, Kind: workload.Container, Cgroup: "/docker/" + id, Name: "shop-web-1", Image: "nginx:1", Health: "healthy", Created: time.Unix(800, 0), Restarts: n(99),
			Labels: []workload.Label{{Key: "a-b", Value: "first"}, {Key: "a.b", Value: "second"}},
		},
		ReadTime: time.Unix(1000, 0), NICReadTime: time.Unix(1001, 0), State: runs.RunningState, StartTime: f(900.5), Network: workload.OwnNetwork,
		CPU: workload.CPU{
			CPUStat: procfs.CPUStat{
				Usage: n(3e6), User: n(2e6), System: n(1e6), Periods: n(4), ThrottledPeriods: n(5), ThrottledTime: n(6e6), Bursts: n(201), BurstTime: n(202e6),
			},
			Max: procfs.Some(procfs.CPUMax{Quota: 50_000, Period: 100_000}), LimitCores: f(0.5), Weight: n(203), HeldBack: n(302e6),
			Rates:      workload.CPURates{Cores: f(0.1), OfNode: f(0.11), OfNodeUser: f(0.12), OfNodeSystem: f(0.13), OfQuota: f(0.14), User: f(0.15), System: f(0.16)},
			Watermarks: procfs.Some(workload.Watermarks{High: 0.18, Low: 0.17}),
			Histogram:  &workload.Histogram{Bounds: []float64{0.5, 1}, Counts: []uint64{1, 2, 3}, Sum: 9.5},
		},
		Memory: workload.Memory{
			Current: n(20), Peak: n(21), Swap: n(22), WorkingSet: n(23), Max: n(100), Limit: n(80), Min: n(204), Low: n(0), SwapMax: n(205),
			Stat: procfs.MemoryStat{
				Anon: n(24), File: n(25), Shmem: n(26), Kernel: n(27), InactiveFile: n(28), MajorFaults: n(29),
				ActiveFile: n(206), FileMapped: n(207), FileDirty: n(208), FileWriteback: n(209),
				Faults: n(210), Scanned: n(211), Stolen: n(212), AnonRefaults: n(213), FileRefaults: n(214),
			},
			Events:     procfs.MemoryEvents{High: n(30), Max: n(31), OOM: n(32), OOMKill: n(33)},
			Watermarks: procfs.Some(workload.Watermarks{High: 35, Low: 34}),
		},
		Pressure: workload.Pressure{
			CPU:    procfs.Pressure{Some: n(40e6), Full: n(41e6)},
			Memory: procfs.Pressure{Some: n(42e6), Full: n(43e6)},
			IO:     procfs.Pressure{Some: n(44e6), Full: n(45e6)},
		},
		PIDs:        workload.PIDs{Current: n(46), Limit: n(47), Max: n(215), Refused: n(301)},
		Descriptors: &workload.Descriptors{Processes: 216, Open: n(217), Sockets: n(218), Limit: n(219), Ratio: f(0.22)},
		TCP: &workload.TCP{
			ReadTime: time.Unix(999, 0), Retransmits: n(221), ListenDrops: n(222),
			Sockets: procfs.Some(procfs.TCPSockets{IPv4: tcpStates(1), IPv6: tcpStates(10_000)}),
		},
		NICs: []workload.NIC{
			{Name: "eth0", Total: procfs.Traffic[uint64]{Received: flow[uint64](50), Sent: flow[uint64](54)}, PerSecond: procfs.Some(procfs.Traffic[float64]{Received: flow(60.0), Sent: flow(64.0)})},
			{Name: "lo", PerSecond: procfs.Some(procfs.Traffic[float64]{})},
		},
		Devices: []workload.Device{
			{Name: "/dev/dm-0", Number: procfs.DeviceNumber{Major: 253}, Stacked: true, Total: blockIO[uint64](70)},
			{
				Name: "/dev/sda", Number: procfs.DeviceNumber{Major: 8}, Total: blockIO[uint64](74), PerSecond: procfs.Some(blockIO(80.0)),
				Limit: procfs.Some(procfs.IO[uint64]{ReadBytes: 227, WrittenBytes: procfs.Unlimited, Reads: 228, Writes: 229}),
				Cost:  procfs.IOCost{Usage: n(223e6), Wait: n(224e6), InDebt: n(225e6), InDelay: n(226e6)},
			},
		},
	}
}

// fullSnapshot has a full container, a unit without limits, and a pod's container that nothing is known of.
func fullSnapshot() *workload.Snapshot {
	distribution := func(sum float64) workload.Distribution {
		return workload.Distribution{
			Histogram:   workload.Histogram{Bounds: []float64{1}, Counts: []uint64{1, 2}, Sum: sum},
			Exponential: workload.Exponential{Schema: 3, Zeros: 1, Counts: map[int]int64{8: 2}},
			Exemplars:   []workload.Exemplar{{ID: "a", Appname: "shop"}, {ID: "b", Value: 2}},
			Latest:      workload.Stats{N: 2, Min: 1, Max: 4, Sum: sum + 1, SumOfSquares: 17},
		}
	}
	unit := workload.Workload{
		Target:   &workload.Target{App: workload.App{Appname: "cron", Orchestrator: "systemd"}, ID: "cron.service", Name: "cron.service", Kind: workload.Process, Cgroup: "/system.slice/cron.service"},
		ReadTime: time.Unix(1000, 0), Network: workload.HostNetwork, State: runs.PausedState,
		CPU:    workload.CPU{Max: procfs.Some(procfs.CPUMax{Quota: procfs.Unlimited, Period: 100_000})},
		Memory: workload.Memory{Current: n(500), Max: n(procfs.Unlimited), Limit: n(procfs.Unlimited)},
		PIDs:   workload.PIDs{Limit: n(procfs.Unlimited)},
	}
	pod := workload.Workload{
		Target: &workload.Target{
			App: workload.App{Appname: "api", Entrypoint: "app", Orchestrator: "kubernetes"}, ID: "d1", Kind: workload.Container, Cgroup: "/kubepods/d1",
			Namespace: "prod", Pod: "api-0", OwnerKind: "StatefulSet", CPURequest: procfs.Some(0.25), MemoryRequest: procfs.Some[uint64](64 << 20),
			Restarts: procfs.Some[uint64](4), RestartsID: "0f3c.app",
		},
		ReadTime: time.Unix(1000, 0), State: runs.RunningState,
	}
	full := fullWorkload("4f6c")
	full.CPU.LimitGroup, full.Memory.LimitGroup, full.Memory.HeadroomGroup = "/a", "/b", "/c"
	full.Memory.High, full.Memory.Headroom, full.Memory.HeadroomLimit, full.Memory.Stat.HugeTLB = n(101), n(102), n(103), n(104)
	storage := workload.FileSystem{Device: "/dev/sdb1", Size: 9000, Free: 301, Available: 302, Inodes: n(303), FreeInodes: n(304)}
	full.Footprint = &workload.Footprint{Layer: n(305), Log: n(306), Time: time.Unix(307, 0), Volumes: []string{"db"}, Storage: &storage}
	unit.Footprint = &workload.Footprint{}
	groups := []workload.Group{{Cgroup: "/a", MemoryMax: n(procfs.Unlimited)}, {
		Cgroup: "/kubepods/pod1", Namespace: "prod", Pod: "api-0", QuotaCores: f(1.5), WorkingSet: n(110), MemoryMax: n(111), ForksRefused: n(303),
		CPU: procfs.CPUStat{Usage: n(112e6), Periods: n(113), ThrottledPeriods: n(114), ThrottledTime: n(115e6)},
	}}
	for i := range groups {
		groups[i].ReadTime = full.ReadTime
	}
	return &workload.Snapshot{
		Time: time.Now(), Step: time.Hour, Duration: 250 * time.Millisecond, Overruns: 2,
		Node: workload.Node{
			Hostname: "node1.example.com", CPUs: n(8), MemoryBytes: n(2000), MemoryHeadroom: n(1200), CgroupV2: true, Controllers: []string{"cpu", "memory"},
			Disks: []workload.Disk{
				{Source: "/dev/sda", DiskStat: procfs.DiskStat{Read: procfs.DiskFlow{Completed: 230}}},
				{Source: "/dev/sdb1", DiskStat: procfs.DiskStat{
					Read:       procfs.DiskFlow{Completed: 231, Merged: 232, Sectors: 233, Time: 234},
					Write:      procfs.DiskFlow{Completed: 235, Merged: 236, Sectors: 237, Time: 238},
					InProgress: 239, BusyTime: 240, WeightedTime: 241,
				}},
			},
			SwapBytes: n(227), Topology: procfs.Topology{Cores: n(4), Sockets: n(2)},
			Summary: &workload.Summary{Containers: 2, Processes: 1, Throttled: n(3), NearMemoryLimit: n(4), CPU: distribution(4), WorkingSet: distribution(6)},
		},
		Workloads: []workload.Workload{full, unit, pod},
		Parents: []workload.Workload{
			{Target: &workload.Target{Cgroup: "/"}, ReadTime: time.Unix(1000, 0), Devices: []workload.Device{{Name: "/dev/sda", Total: blockIO[uint64](242)}}},
			{Target: &workload.Target{Cgroup: "/kubepods", Namespace: "prod", Pod: "api-0", App: workload.App{Appname: "api-0", Orchestrator: "kubernetes"}}, ReadTime: time.Unix(1000, 0)},
		},
		Apps: []runs.Counters{
			{OOMKills: n(90)}, {AppName: runs.AppName{App: pod.App, Namespace: "prod"}},
			{AppName: runs.AppName{App: pod.App, Namespace: "staging"}, Causes: []runs.CauseCount{{Cause: runs.ErrorCause, Count: 97}}},
			{
				AppName: runs.AppName{App: full.App}, Starts: n(91), Exits: n(92), OOMKills: n(93), CPUTime: procfs.Some(94 * time.Second),
				Causes: []runs.CauseCount{{Cause: runs.CompletedCause, Count: 90}, {Cause: runs.OOMNodeCause, Count: 2}},
				Past: runs.Past{EarlierSuccess: time.Unix(304, 0), LastExit: &runs.Run{
					Started: time.Unix(900, 0), Ended: time.UnixMilli(950_500), MemoryPeak: n(96), Verdict: runs.Verdict{Cause: runs.OOMNodeCause, ExitCode: procfs.Some(137)},
				}},
			},
		},
		Jobs: []workload.Job{
			{Timer: workload.Timer{Target: full.Target, Timer: "a.timer", LastTrigger: time.Unix(305, 0), NextTrigger: time.Unix(306, 0)}, Result: workload.JobFailed},
			{Timer: workload.Timer{Target: full.Target, Timer: "new.timer"}},
		},
		Inactive: []workload.Inactive{{State: runs.FailedState, Footprint: &workload.Footprint{Layer: n(310), Time: time.Unix(311, 0)}, Target: &workload.Target{
			App: workload.App{Appname: "backup", Orchestrator: "systemd"}, ID: "backup.service", Restarts: n(98),
		}}},
		Space: workload.Space{
			Volumes:  []workload.Volume{{Orchestrator: "docker", Name: "db", Bytes: 308, Time: time.Unix(309, 0)}},
			Storages: []workload.Storage{{Orchestrator: "docker", FileSystem: storage}}, FileSystems: []workload.FileSystem{storage},
		},
		Groups:     groups,
		Rest:       []workload.Rest{{Cgroup: "/"}, {Cgroup: "/user.slice", CPUTime: procfs.Some(120 * time.Second), WorkingSet: n(121)}},
		Sources:    []workload.SourceStatus{{Name: "docker", State: workload.SourceUp}, {Name: "podman", State: workload.SourceDown}},
		ReadErrors: []workload.ReadErrors{{Subject: workload.CPUSubject, Count: 5}},
		Refusals:   []workload.Refusal{{Limit: "workloads", Count: 6}},
	}
}

func snapshotOf(count int) *workload.Snapshot {
	s := fullSnapshot()
	s.Workloads = nil
	for i := range count {
		s.Workloads = append(s.Workloads, fullWorkload(fmt.Sprintf("%064x", i)))
	}
	return s
}
