package workload

import (
	"errors"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/cgrouppath"
	"github.com/workloadexporter/workload_exporter/workload/internal/cputime"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/netns"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
	"github.com/workloadexporter/workload_exporter/workload/internal/rollup"
	"github.com/workloadexporter/workload_exporter/workload/internal/stats"
	"github.com/workloadexporter/workload_exporter/workload/internal/watch"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A track is what the sampler remembers of one target between steps: its cgroup, and each phase's part.
type track struct {
	target *Target
	// listedAt is the last step at which the source listed it.
	listedAt uint64
	cgroup   read.Handle
	// inode is that of the cgroup now at the target's path, or zero.
	inode                  uint64
	running, empty, frozen bool
	// watch is nil until the cgroup has been read. witnessed says that the watcher saw it being made, and unused that it
	// had never had a process at the last step.
	watch             *watch.Watch
	witnessed, unused bool

	// life is as it was last stated, and zero unless the workload runs. refilled says that its cgroup has had an earlier one.
	life     runs.Life
	refilled bool
	// spent is the CPU time that it has used since its app last took some over. lostCPU says that a crash has lost count.
	spent   procfs.Maybe[time.Duration]
	lostCPU bool

	values  read.Values
	limits  rollup.Workload
	network netns.Workload
	stats   stats.Workload
	cpu     cputime.Account
	missing gaps.List
	gaps    []Gap
}

// parts returns one phase's part of each track.
func parts[T any](tracks []*track, part func(*track) *T) []*T {
	all := make([]*T, len(tracks))
	for i, t := range tracks {
		all[i] = part(t)
	}
	return all
}

// retarget follows a change of names or attachment.
func (t *track) retarget(target *Target) {
	if t.target == target {
		return
	}
	t.target = target
	if t.network.Attach(target.ID, target.Cgroup, (*netns.Attachment)(&target.Attachment), &t.missing) {
		t.stats.InterruptNetwork()
	}
}

func (t *track) closeFiles() {
	t.cgroup.Close()
	t.limits.Close()
}

// counters are what this step has read that rates come from.
func (t *track) counters(node *read.Node) stats.Counters {
	v, n := &t.values, &t.network
	return stats.Counters{
		At: v.At, CPU: v.CPU, HeldBack: v.CPUHeldBack, Devices: v.Devices,
		Stalls:    [...]procfs.Maybe[uint64]{v.CPUPressure.Some, v.MemoryPressure.Some, v.IOPressure.Some},
		NetworkAt: n.At, Namespace: n.Namespace, Interfaces: n.Interfaces,
		NodeAt: node.StatAt, Node: node.Stat,
	}
}

// readTrack reads a track's cgroup, and settles whether it runs.
func (s *Sampler) readTrack(t *track) {
	var populated bool
	t.forgetStep()
	err := s.useCgroup(t, func(c *procfs.Cgroup) (err error) {
		s.adopt(t, c)
		populated, err = s.readFiles(t, c)
		return err
	})
	switch {
	case errors.Is(err, procfs.ErrGone):
		s.retire(t)
		t.forgetStep()
		return
	case err != nil:
		// Not knowing is no reason to think that it has started or ended. Its other files still count.
		populated = !t.empty
		if t.cgroup.Cgroup == nil {
			t.forgetStep()
		}
		t.missing.Add(gaps.Cgroup, err)
	}
	s.follow(t, populated && !t.target.Stopped)
}

func (s *Sampler) useCgroup(t *track, use func(*procfs.Cgroup) error) error {
	return t.cgroup.Use(func() (*procfs.Cgroup, error) { return s.reader.FS.Cgroup(t.target.Cgroup) }, use)
}

func (t *track) forgetStep() {
	t.missing.Reset()
	t.values.Reset()
	t.limits.Bounds = rollup.Bounds{}
}

// adopt retires what the track knew of another cgroup at the same path.
func (s *Sampler) adopt(t *track, c *procfs.Cgroup) {
	if t.inode != c.Inode() {
		open := t.cgroup
		t.cgroup = read.Handle{}
		s.retire(t)
		t.cgroup, t.inode = open, c.Inode()
	}
}

func (s *Sampler) readFiles(t *track, c *procfs.Cgroup) (populated bool, err error) {
	t.forgetStep()
	c.Skip(s.tree.ReadAncestors(&t.limits, t.target.Cgroup))
	if t.stillEmpty(c) {
		if s.reader.On.Any(need.Lifecycle) {
			t.values.MemoryEvents, _ = c.MemoryEvents() // An empty cgroup has no series to explain.
		}
		return false, nil
	}
	s.reader.ReadWorkload(c, &t.values, &t.missing)
	s.tree.ReadLimits(&t.limits, c, limitChild(t.target), &t.values, &t.missing)
	// Last, so that a cgroup which was removed meanwhile leaves no half sample.
	events, err := c.Events()
	if err == nil {
		t.empty, t.frozen = !events.Populated, events.Frozen
	}
	return events.Populated, err
}

// limitChild names the child of a target's cgroup to which its runtime may have written its limits.
func limitChild(target *Target) string {
	switch {
	case target.Orchestrator == "libvirt":
		return cgrouppath.LibvirtChild
	case target.Payload != "":
		return target.Payload
	case target.Kind == Container:
		return cgrouppath.CrunChild
	}
	return ""
}

// stillEmpty saves reading all the files of a cgroup that was empty at the last step and still is.
func (t *track) stillEmpty(c *procfs.Cgroup) bool {
	if !t.empty {
		return false
	}
	populated, err := c.Populated()
	return err == nil && !populated
}

// setRunning notes a start or an exit.
func (s *Sampler) setRunning(t *track, running bool, seen *watch.Life) {
	switch {
	case t.running == running:
		return
	case running:
		t.life = s.lifecycle.lifeOf(t.target, t.inode, seen)
	default:
		s.handOverCPU(t)
		s.lifecycle.end(t.life, t.target, seen, t.refilled)
		t.life, t.refilled = runs.Life{}, true
		t.stats.Interrupt()
		t.network.Stopped()
	}
	t.running = running
}

// retire ends the cgroup that a track has been reading.
func (s *Sampler) retire(t *track) {
	seen := s.watcher.Forget(t.watch)
	t.spend(s.cpu.Close(&t.cpu, t.target.Cgroup, seen.CPU))
	if t.inode != 0 {
		s.lifecycle.noteGone(t.target, t.inode, &seen)
	}
	if t.unused && seen.Ran {
		s.setRunning(t, true, &seen)
	}
	s.setRunning(t, false, &seen)
	s.handOverCPU(t)
	t.closeFiles()
	t.inode, t.empty, t.frozen, t.watch, t.witnessed, t.unused, t.refilled = 0, false, false, nil, false, false, false
}
