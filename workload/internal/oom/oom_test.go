package oom

import (
	"maps"
	"testing"
	"time"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/phasetest"
)

func TestTheWatcherNamesAKillWhoseCgroupIsGoneByTheNextStep(t *testing.T) {
	node, r := phasetest.Node(t, need.Lifecycle)
	node.WriteCgroup("/top", simnode.Cgroup{OOMKills: 3})
	node.WriteCgroup("/top/a", simnode.Cgroup{OOMKills: 3})
	c, count, id := NewCounter(1, 6), &Count{}, func() string { return "a" }
	c.StartWatching(node.Paths(), log.NewNopLogger())
	defer c.StopWatching()
	phasetest.Equal(t, "error", c.Begin(1, r.FS), nil)
	c.Take(count, "/top/a", procfs.Some[uint64](3), id)
	c.Watch(count, "/top/a", phasetest.Open(t, r, "/top/a").Inode())
	c.Finish()
	w, watched := c.watcher, count.watch
	waitFor := func(done func() bool) {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
			w.mu.Lock()
			finished := done()
			w.mu.Unlock()
			if finished {
				return
			}
			if time.Now().After(deadline) {
				t.Fatal("the watcher did not wake")
			}
		}
	}

	// A workload at its limit mutes the watch, and then the emptying of its cgroup is the last chance.
	waitFor(func() bool {
		node.WriteCgroupFile("/top/a", "memory.events", "high 0\nmax 9\noom 0\noom_kill 3\n")
		return watched.onMemory == 0
	})
	node.WriteCgroup("/top/a", simnode.Cgroup{OOMKills: 4, Empty: true})
	waitFor(func() bool { return watched.kills == 4 })
	node.RemoveCgroup("/top/a")
	node.WriteCgroup("/top", simnode.Cgroup{OOMKills: 4})

	phasetest.Equal(t, "error", c.Begin(2, r.FS), nil)
	c.Close(count, "/top/a", id)
	phasetest.Equal(t, "kills", maps.Collect(c.Finish()), map[string]uint64{"": 0, "a": 1})
	waitFor(func() bool { return len(w.watches) == 0 })
}
