package processes

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// MaxListed is how many processes a Reading names. Half of the places go to the largest in memory.
const MaxListed = 50

// Cure is what an operator can do about a Reading's error.
const Cure = "Where /proc has hidepid, let the exporter join the group of its gid option. In a container, add -v /proc:/hostProc:ro"

// A Reading is what was found in one cgroup. It never changes.
type Reading struct {
	Time time.Time
	// Count includes those that are not listed.
	Count int
	// Processes are in the order of their CPU use, and then of their memory.
	Processes []Process
	// Err says why there are none.
	Err error
}

type identity struct {
	pid   int
	start uint64
}

type cpuSample struct {
	ticks uint64
	at    time.Time
}

// cpuSamples keeps only what the second census needs of the first.
func cpuSamples(found map[string][]Process) map[identity]cpuSample {
	samples := map[identity]cpuSample{}
	for _, processes := range found {
		for i := range processes {
			p := &processes[i]
			samples[identity{p.PID, p.Start}] = cpuSample{p.CPU, p.readAt}
		}
	}
	return samples
}

// newReading makes a cgroup's Reading from its second census.
func newReading(files *procfs.FS, cgroup string, processes []Process, before map[identity]cpuSample, boot procfs.Maybe[uint64]) *Reading {
	for i := range processes {
		p := &processes[i]
		if sample, seen := before[identity{p.PID, p.Start}]; seen && p.CPU >= sample.ticks {
			ticksPerSecond := float64(p.CPU-sample.ticks) / p.readAt.Sub(sample.at).Seconds()
			p.Cores = procfs.Some(math.Round(ticksPerSecond) / procfs.TicksPerSecond)
		}
		if boot.OK {
			p.Started = time.Unix(int64(boot.Value), 0).Add(time.Duration(p.Start) * (time.Second / procfs.TicksPerSecond))
		}
	}
	listed := heaviest(processes)
	// One that was there in both censuses is the cgroup's. A new one may be a stranger that has inherited a listed pid.
	members := slices.DeleteFunc(listed, func(p Process) bool { return !p.Cores.OK && !isIn(files, p.PID, cgroup) })
	for i := range members {
		if exact, _ := files.ProcessRSS(members[i].PID); exact.OK {
			members[i].RSS = exact
		}
	}
	slices.SortFunc(members, byCPU)
	return &Reading{Time: time.Now(), Count: len(processes) - len(listed) + len(members), Processes: members}
}

// heaviest reorders processes, and returns a copy of those to list.
func heaviest(processes []Process) []Process {
	slices.SortFunc(processes, byMemory)
	slices.SortFunc(processes[min(len(processes), MaxListed/2):], byCPU)
	return slices.Clone(processes[:min(len(processes), MaxListed)])
}

func isIn(files *procfs.FS, pid int, cgroup string) bool {
	own, err := files.ProcessCgroup(pid)
	return err == nil && strings.HasPrefix(own+"/", strings.TrimSuffix(cgroup, "/")+"/")
}
