package netns

import (
	"path"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/cgrouppath"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
)

// recheckEvery is the longest wait before work is repeated that will most likely give the same result.
const recheckEvery = 2 * time.Minute

// presence is what is known of a running workload's processes.
type presence struct {
	own   process
	given givenProcess
	// started is that of the oldest process first seen, in ticks since boot, and startTime the same as a date.
	started   procfs.Maybe[uint64]
	startTime procfs.Maybe[float64]
	// misses counts the steps in a row at which no process was found.
	misses int
	// recheck spaces out the checks of a process in the host's namespace, and rescan the searches for a lost one.
	recheck, rescan backOff
}

// A process stands for a network namespace. Its start time tells it from a later one with the same pid.
type process struct {
	pid       int
	started   procfs.Maybe[uint64]
	namespace uint64
}

// A givenProcess is the one that the source named, as it was when first seen.
type givenProcess struct {
	process
	recorded time.Time
}

// A backOff lets ever fewer steps pass.
type backOff struct {
	next, wait uint64
}

func (b *backOff) due(step uint64, interval time.Duration) bool {
	if step < b.next {
		return false
	}
	b.wait = max(1, min(4*b.wait, uint64(recheckEvery/interval)))
	b.next = step + b.wait
	return true
}

// readProcess gives the zero process for one that has ended. A zombie has no namespace.
func (f *Finder) readProcess(pid int) process {
	namespace, err := f.reader.FS.Namespace(pid)
	if err != nil {
		return process{}
	}
	// Read second, so that it vouches for the namespace too.
	started, _ := f.reader.FS.ProcessStart(pid)
	return process{pid: pid, started: started, namespace: namespace}
}

// findProcesses makes sure that each running workload that needs a process of its own has one, with at most one
// pass over all processes.
func (f *Finder) findProcesses(running []*Workload) {
	var lost []*Workload
	var cgroups []string
	for _, w := range running {
		f.reader.Yield()
		if !f.needsProcess(w) || f.keepsProcess(w) {
			continue
		}
		cgroup := path.Join(w.cgroup, w.attachment.Payload)
		f.choose(w, f.reader.FS.Processes(cgroup))
		if w.presence.own.pid != 0 {
			continue
		}
		w.presence.misses++
		if w.presence.rescan.due(f.reader.Step.Number, f.reader.Interval) {
			lost, cgroups = append(lost, w), append(cgroups, cgroup)
		}
	}
	if len(lost) == 0 {
		return
	}
	found, err := f.reader.FS.ScanProcesses(cgroups)
	for i, w := range lost {
		w.missing.Add(gaps.Network, err)
		f.choose(w, found[cgroups[i]])
	}
}

func (f *Finder) needsProcess(w *Workload) bool {
	a := w.attachment
	return f.reader.On.Any(need.StartTime) && !w.presence.started.OK && w.presence.own.pid == 0 ||
		f.reader.On.Any(need.Namespace) && a.PID == 0 && len(a.Interfaces) == 0 && !a.Unbooted
}

func (f *Finder) keepsProcess(w *Workload) bool {
	own := w.presence.own
	if own.pid == 0 {
		return false
	}
	// Most units are in the host's namespace, where nothing is reported. Whether the pid has passed to another process
	// there matters little, and is seldom asked.
	if own.namespace == f.reader.Node.HostNamespace.Value && !w.presence.recheck.due(f.reader.Step.Number, f.reader.Interval) {
		namespace, err := f.reader.FS.Namespace(own.pid)
		return err == nil && namespace == own.namespace
	}
	return f.readAhead(w) || f.readProcess(own.pid) == own
}

// choose takes the oldest of the pids, as the one most likely to last and to be in the workload's main namespace.
func (f *Finder) choose(w *Workload, pids []int) {
	var oldest process
	for _, pid := range pids {
		if p := f.readProcess(pid); p.pid != 0 && (oldest.pid == 0 || earlier(p.started, oldest.started)) {
			oldest = p
		}
	}
	p := &w.presence
	p.own = oldest
	if oldest.pid != 0 {
		p.misses, p.rescan = 0, backOff{}
	}
	if !p.started.OK {
		p.started = oldest.started
	}
}

// earlier orders start times, with unknown ones last.
func earlier(a, b procfs.Maybe[uint64]) bool {
	return a.OK && (!b.OK || a.Value < b.Value)
}

// givenProcess returns the process that the source named, or none if that pid has passed to another.
func (f *Finder) givenProcess(w *Workload) process {
	const clockSlack = 2 // seconds: the boot time is rounded
	given, a := &w.presence.given, w.attachment
	now := f.readProcess(a.PID)
	if now.pid == 0 {
		return now
	}
	if given.pid != 0 && given.started == now.started {
		return now
	}
	// A stranger is one that replaced the process first seen, or started after the pid was recorded.
	date := f.startDate(now.started)
	stranger := given.pid != 0 && given.recorded.Equal(a.PIDTime) ||
		date.OK && !a.PIDTime.IsZero() && date.Value > float64(a.PIDTime.Unix()+clockSlack)
	if stranger && !f.isMember(a.PID, w.cgroup) {
		return process{}
	}
	*given = givenProcess{process: now, recorded: a.PIDTime}
	return now
}

func (f *Finder) isMember(pid int, cgroup string) bool {
	at, _ := f.reader.FS.ProcessCgroup(pid)
	return cgrouppath.Within(at, cgroup)
}

// startDate turns ticks since boot into seconds since 1970.
func (f *Finder) startDate(started procfs.Maybe[uint64]) procfs.Maybe[float64] {
	boot := f.reader.Node.Stat.BootTime
	if !started.OK || !boot.OK {
		return procfs.Maybe[float64]{}
	}
	return procfs.Some(float64(boot.Value*procfs.TicksPerSecond+started.Value) / procfs.TicksPerSecond)
}
