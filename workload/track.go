package workload

import (
	"errors"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// A track is what the sampler remembers of one target between steps.
type track struct {
	target *Target
	// listedAt is the last step at which the source listed it.
	listedAt uint64
	parent   *ancestor

	// inode is that of the cgroup now at the target's path, or zero.
	inode uint64
	// inner is the child in which crun keeps a container's limits and processes.
	cgroup, inner  handle
	running, empty bool

	workload          Workload
	previous, current reading
	problems          problems

	presence presence
	network  location
	kills    killCount
	app      *app

	// These outlive a restart of the workload, so that a peak which ended it stays in view.
	cpuMarks, memoryMarks extremes
	lastUsage             timedUsage
	histogram             *Histogram
}

// retarget follows a change of names or attachment.
func (t *track) retarget(target *Target) {
	if t.target == target {
		return
	}
	if t.target != nil && !sameCounters(&t.target.Attachment, &target.Attachment) {
		t.presence.own, t.presence.given = process{}, givenProcess{}
		t.previous.network.at = procfs.Maybe[time.Duration]{}
	}
	t.target, t.app = target, nil
}

func sameCounters(a, b *Attachment) bool {
	return a.PID == b.PID && a.Payload == b.Payload && a.Mirrored == b.Mirrored &&
		(len(a.Interfaces) == 0) == (len(b.Interfaces) == 0)
}

// setRunning notes a start or an exit.
func (s *Sampler) setRunning(t *track, running bool) {
	if t.running != running && s.needs.has(needLifecycle) {
		s.lifecycle.saw(t.target, running)
	}
	t.running = running
	if !running {
		t.previous, t.presence, t.lastUsage = reading{}, presence{}, timedUsage{}
	}
}

// retire ends the cgroup that a track has been reading.
func (s *Sampler) retire(t *track) {
	if s.needs.has(needLifecycle) {
		s.lifecycle.closeKills(t, s.watcher.forget(t.kills.watch))
	}
	s.setRunning(t, false)
	t.cgroup.close()
	t.inner.close()
	t.inode, t.empty, t.kills = 0, false, killCount{}
}

// A handle is a cgroup that may not be open.
type handle struct {
	*procfs.Cgroup
}

func (h *handle) close() {
	if h.Cgroup != nil {
		h.Close()
		h.Cgroup = nil
	}
}

// read opens the cgroup if need be, and calls use, whose last read must tell whether the cgroup is gone. If one
// from an earlier step is, use is called again for its successor.
func (h *handle) read(open func() (*procfs.Cgroup, error), use func(*procfs.Cgroup) error) error {
	for {
		fresh := h.Cgroup == nil
		if fresh {
			var err error
			if h.Cgroup, err = open(); err != nil {
				return err
			}
		}
		err := use(h.Cgroup)
		if !errors.Is(err, procfs.ErrGone) {
			h.Rest()
			return err
		}
		if h.close(); fresh {
			return err
		}
	}
}
