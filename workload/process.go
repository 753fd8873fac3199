package workload

import (
	"path"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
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
func (s *Sampler) readProcess(pid int) process {
	namespace, err := s.fs.Namespace(pid)
	if err != nil {
		return process{}
	}
	// Read second, so that it vouches for the namespace too.
	started, _ := s.fs.ProcessStart(pid)
	return process{pid: pid, started: started, namespace: namespace}
}

// findProcesses makes sure that each running workload that needs a process of its own has one, with at most one
// pass over all processes.
func (s *Sampler) findProcesses() {
	var lost []*track
	var cgroups []string
	for _, t := range s.running {
		if !s.needsProcess(t) || s.keepsProcess(t) {
			continue
		}
		cgroup := path.Join(t.target.Cgroup, t.target.Payload)
		if s.choose(t, s.fs.Processes(cgroup)); t.presence.own.pid != 0 {
			continue
		}
		t.presence.misses++
		if t.presence.rescan.due(s.step, s.config.Step) {
			lost, cgroups = append(lost, t), append(cgroups, cgroup)
		}
	}
	if len(lost) == 0 {
		return
	}
	found, err := s.fs.ScanProcesses(cgroups)
	for i, t := range lost {
		t.problems.add(NetworkSubject, err)
		s.choose(t, found[cgroups[i]])
	}
}

func (s *Sampler) needsProcess(t *track) bool {
	a := &t.target.Attachment
	return s.needs.has(needStartTime) && !t.presence.started.OK && t.presence.own.pid == 0 ||
		s.needs.has(needNamespace) && a.PID == 0 && len(a.Interfaces) == 0 && !a.Unbooted
}

func (s *Sampler) keepsProcess(t *track) bool {
	own := t.presence.own
	if own.pid == 0 {
		return false
	}
	// Most units are in the host's namespace, where nothing is reported and so nothing can be wrong. A young
	// process is checked more often, since it joins its cgroup before it leaves the host's namespace.
	if own.namespace == s.node.hostNamespace.Value && !t.presence.recheck.due(s.step, s.config.Step) {
		return true
	}
	return s.readProcess(own.pid) == own
}

// choose takes the oldest of the pids, as the one most likely to last and to be in the workload's main namespace.
func (s *Sampler) choose(t *track, pids []int) {
	var oldest process
	for _, pid := range pids {
		if p := s.readProcess(pid); p.pid != 0 && (oldest.pid == 0 || earlier(p.started, oldest.started)) {
			oldest = p
		}
	}
	p := &t.presence
	if p.own = oldest; oldest.pid != 0 {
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
func (s *Sampler) givenProcess(t *track) process {
	const clockSlack = 2 // seconds: the boot time is rounded
	given, a := &t.presence.given, &t.target.Attachment
	now := s.readProcess(a.PID)
	if now.pid == 0 {
		return now
	}
	if given.pid != 0 && given.started == now.started {
		return now
	}
	// A stranger is one that replaced the process first seen, or started after the pid was recorded.
	date := s.startDate(now.started)
	stranger := given.pid != 0 && given.recorded.Equal(a.PIDTime) ||
		date.OK && !a.PIDTime.IsZero() && date.Value > float64(a.PIDTime.Unix()+clockSlack)
	if stranger && !s.isMember(a.PID, t.target.Cgroup) {
		return process{}
	}
	*given = givenProcess{process: now, recorded: a.PIDTime}
	return now
}

func (s *Sampler) isMember(pid int, cgroup string) bool {
	at, _ := s.fs.ProcessCgroup(pid)
	for len(at) > len(cgroup) {
		at = path.Dir(at)
	}
	return at == cgroup
}

// startDate turns ticks since boot into seconds since 1970.
func (s *Sampler) startDate(started procfs.Maybe[uint64]) procfs.Maybe[float64] {
	boot := s.node.stat.BootTime
	if !started.OK || !boot.OK {
		return procfs.Maybe[float64]{}
	}
	return procfs.Some(float64(boot.Value*procfs.TicksPerSecond+started.Value) / procfs.TicksPerSecond)
}
