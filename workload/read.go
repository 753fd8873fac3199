package workload

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// readCgroup reads a track's cgroup into t.workload and t.current, and settles whether it runs.
func (s *Sampler) readCgroup(t *track) {
	var populated bool
	t.problems.reset()
	err := t.cgroup.read(
		func() (*procfs.Cgroup, error) { return s.fs.Cgroup(t.target.Cgroup) },
		func(c *procfs.Cgroup) (err error) {
			s.adopt(t, c)
			populated, err = s.readFiles(t, c)
			return err
		})
	switch {
	case errors.Is(err, procfs.ErrGone):
		s.retire(t)
		return
	case err != nil:
		// Not knowing is no reason to think that it has started or ended. Its other files still count.
		t.problems.add(CgroupSubject, err)
		populated = !t.empty
		if t.cgroup.Cgroup == nil {
			t.workload, t.current = Workload{Target: t.target, Inode: t.inode}, reading{}
		}
	}
	s.setRunning(t, populated && !t.target.Stopped)
	if !s.needs.has(needLifecycle) {
		return
	}
	s.lifecycle.countKills(t, t.workload.Memory.Events.OOMKill)
	if t.cgroup.Cgroup != nil {
		t.kills.watch = s.watcher.renew(t.kills.watch, t.target.Cgroup, t.inode)
	}
}

// adopt retires what the track knew of another cgroup at the same path.
func (s *Sampler) adopt(t *track, c *procfs.Cgroup) {
	if t.inode != c.Inode() {
		open := t.cgroup
		t.cgroup = handle{}
		s.retire(t)
		t.cgroup, t.inode = open, c.Inode()
	}
}

func (s *Sampler) readFiles(t *track, c *procfs.Cgroup) (populated bool, err error) {
	t.problems.reset()
	t.workload, t.current = Workload{Target: t.target, Inode: t.inode}, reading{}
	c.Skip(s.readParent(t).disabled)
	if t.stillEmpty(c) {
		if s.needs.has(needLifecycle) {
			t.workload.Memory.Events, _ = c.MemoryEvents() // An empty cgroup has no series to explain.
		}
		return false, nil
	}
	s.readCounters(t, c)
	s.readMemory(t, c)
	if s.needs.has(needPIDs) {
		t.workload.PIDs.Current = note(&t.problems, PIDsSubject, c.PIDsCurrent)
	}
	s.readLimits(t, c)
	// Last, so that a cgroup which was removed meanwhile leaves no half sample.
	if populated, err = c.Populated(); err == nil {
		t.empty = !populated
	}
	return populated, err
}

// stillEmpty saves reading all the files of a cgroup that was empty at the last step and still is.
func (t *track) stillEmpty(c *procfs.Cgroup) bool {
	if !t.empty {
		return false
	}
	populated, err := c.Populated()
	return err == nil && !populated
}

// readCounters reads the files that rates come from.
func (s *Sampler) readCounters(t *track, c *procfs.Cgroup) {
	w := &t.workload
	before := t.problems.count()
	at := s.clock.timed(s.config.Step, func() {
		t.problems.truncate(before)
		if s.needs.has(needCPUTime) {
			w.CPU.CPUStat = note(&t.problems, CPUSubject, c.CPUStat)
		}
		if s.needs.has(needIO) {
			s.ioBuf = note(&t.problems, IOSubject, func() ([]procfs.IOStat, error) { return c.IOStat(s.ioBuf) })
		}
		if s.needs.has(needPressure) {
			w.Pressure = Pressure{
				CPU:    note(&t.problems, PressureSubject, c.CPUPressure),
				Memory: note(&t.problems, PressureSubject, c.MemoryPressure),
				IO:     note(&t.problems, PressureSubject, c.IOPressure),
			}
		}
	})
	w.Devices = s.devices(s.ioBuf)
	w.ReadTime = s.wallTime(at)
	t.current = reading{at: at, node: s.node.stat, nodeAt: s.node.statAt}
}

func (s *Sampler) devices(stats []procfs.IOStat) []Device {
	if len(stats) == 0 {
		return nil
	}
	devices := make([]Device, 0, len(stats))
	for _, stat := range stats {
		described := s.fs.Device(stat.Device, s.began.wall)
		devices = append(devices, Device{Name: described.Name, Stacked: described.Stacked, Total: stat.IO})
	}
	// A cached name can have passed to another number.
	slices.SortStableFunc(devices, func(a, b Device) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(devices, func(a, b Device) bool { return a.Name == b.Name })
}

func (s *Sampler) readMemory(t *track, c *procfs.Cgroup) {
	m, p := &t.workload.Memory, &t.problems
	if s.needs.has(needMemoryUse) {
		m.Current, m.Stat = note(p, MemorySubject, c.MemoryCurrent), note(p, MemorySubject, c.MemoryStat)
		m.WorkingSet = workingSet(m.Current, m.Stat)
		if m.Stat.Anon.OK && !m.Stat.Kernel.OK {
			p.add(MemorySubject, noKernelMemory)
		}
	}
	if s.needs.has(needMemoryPeak) {
		m.Peak = note(p, MemorySubject, c.MemoryPeak)
	}
	if s.needs.has(needSwap) {
		m.Swap = note(p, MemorySubject, c.SwapCurrent)
	}
	if s.needs.has(needMemoryEvents) {
		m.Events = note(p, MemorySubject, c.MemoryEvents)
	}
}

func workingSet(current procfs.Maybe[uint64], stat procfs.MemoryStat) procfs.Maybe[uint64] {
	if !current.OK || !stat.InactiveFile.OK {
		return procfs.Maybe[uint64]{}
	}
	return procfs.Some(current.Value - min(current.Value, stat.InactiveFile.Value))
}

func absent(err error) bool {
	return err != nil && errors.Is(err, fs.ErrNotExist)
}
