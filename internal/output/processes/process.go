// Package processes says which processes a workload has. It reads their stat and statm files alone, and never a command line, an
// environment or a user, since those hold secrets.
//
// A Lister (lister.go) answers requests with readings (reading.go), beside the step and within a share of a core (pace.go).
// A Lookout (lookout.go) keeps the largest processes from before an OOM kill.
package processes

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Config says where processes are read.
type Config struct {
	Paths procfs.Paths
	// Latest is for a Lister.
	Latest func() *workload.Snapshot
	// Refresh, unless it is nil, brings a simulated node's processes up to the present.
	Refresh func()
}

// A Process is one process at one moment.
type Process struct {
	PID int
	procfs.ProcessStat
	// Cores is unknown for a process that came during the reading, and Started is zero if the time of boot is.
	Cores   procfs.Maybe[float64]
	Started time.Time

	readAt time.Time
}

// StateName returns the state as a word.
func (p *Process) StateName() string {
	switch p.State {
	case 'R':
		return "running"
	case 'S':
		return "sleeping"
	case 'D':
		return "uninterruptible"
	case 'T', 't':
		return "stopped"
	case 'Z', 'X':
		return "zombie"
	case 'I', 'P':
		return "idle"
	}
	return "unknown"
}

func byMemory(a, b Process) int {
	return cmp.Or(cmp.Compare(b.RSS.Value, a.RSS.Value), cmp.Compare(a.PID, b.PID))
}

func byCPU(a, b Process) int {
	return cmp.Or(cmp.Compare(b.Cores.Value, a.Cores.Value), byMemory(a, b))
}

// census reads the processes of each cgroup, less those of the workloads and parts of the rest below it.
func (c Config) census(files *procfs.FS, cgroups []string, snapshot *workload.Snapshot) (map[string][]Process, error) {
	if c.Refresh != nil {
		c.Refresh()
	}
	apart := make(map[string]bool, len(snapshot.Workloads))
	for i := range snapshot.Workloads {
		apart[snapshot.Workloads[i].Cgroup] = true
	}
	for i := range snapshot.Rest {
		apart[snapshot.Rest[i].Cgroup] = true
	}
	listed, err := files.ListProcesses(cgroups, func(cgroup string) bool { return apart[cgroup] })
	if err != nil {
		return nil, fmt.Errorf("the node's processes cannot be seen: %w", err)
	}
	found := make(map[string][]Process, len(listed))
	for cgroup, pids := range listed {
		processes := make([]Process, 0, len(pids))
		for _, pid := range pids {
			stat, err := files.ProcessStat(pid)
			switch {
			case errors.Is(err, fs.ErrNotExist), stat.Ending:
			case err != nil:
				// A list that lacks a process would put the blame on another.
				return nil, fmt.Errorf("a process cannot be read: %w", err)
			default:
				processes = append(processes, Process{PID: pid, ProcessStat: stat, readAt: time.Now()})
			}
		}
		found[cgroup] = processes
	}
	return found, nil
}
