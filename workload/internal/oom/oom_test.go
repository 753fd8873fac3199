package oom

import (
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/phasetest"
	"github.com/workloadexporter/workload_exporter/workload/internal/watch"
)

func TestAKillSaysWhereMemoryRanOut(t *testing.T) {
	const top, group, victim = "/top", "/top/group", "/top/group/a"
	type files = simnode.Cgroup
	below := files{OOMs: 1, OOMsBelow: 1}
	for name, test := range map[string]struct {
		// own is what the watcher read of the victim before its cgroup went, and nil for nothing.
		own        *files
		group, top files
		groupGone  bool
		want       Shortage
		limit      uint64
		at         string
	}{
		"its own limit":              {&files{OOMs: 1, MemoryMax: 64}, below, below, false, AtOwnLimit, 64, victim},
		"an equal limit above":       {&files{MemoryMax: 64}, files{OOMs: 1, MemoryMax: 64}, below, false, AtOwnLimit, 64, group},
		"a lower limit above":        {&files{MemoryMax: 64}, files{OOMs: 1, MemoryMax: 50}, below, false, AtParentLimit, 50, group},
		"a limit two levels up":      {&files{}, files{}, files{OOMs: 1, MemoryMax: 90}, false, AtParentLimit, 90, top},
		"two limits above":           {&files{}, files{OOMs: 1, MemoryMax: 50}, files{OOMs: 2, OOMsBelow: 1, MemoryMax: 90}, false, AtParentLimit, 0, ""},
		"no limit":                   {&files{MemoryMax: 64}, files{}, files{}, false, OnNode, 0, ""},
		"no limit but a sibling's":   {&files{MemoryMax: 64}, below, below, false, OnNode, 0, ""},
		"a parent that has gone too": {&files{}, files{}, below, true, UnknownShortage, 0, ""},
		"unread, a limit below":      {nil, below, below, false, AtOwnLimit, 0, ""},
		"unread, no limit":           {nil, files{}, files{}, false, OnNode, 0, ""},
		"unread, a limit above":      {nil, files{OOMs: 1, MemoryMax: 50}, below, false, UnknownShortage, 0, ""},
	} {
		t.Run(name, func(t *testing.T) {
			node, r := phasetest.Node(t, need.Lifecycle)
			c := NewCounter(1, 6)
			step := func(during func()) []Kill {
				phasetest.Step(r)
				phasetest.Equal(t, "error", c.Begin(r.Step.Number, r.FS), nil)
				during()
				return c.Finish(0)
			}
			// Old hits must not pass for new ones.
			write := func(cgroup string, f files, kills uint64) {
				f.OOMs, f.OOMsBelow, f.OOMKills, f.OOMKillsBelow = f.OOMs+7, f.OOMsBelow+3, 5+kills, 5+kills
				if cgroup == top {
					f.OOMs, f.OOMsBelow = f.OOMs+4, f.OOMsBelow+4
				}
				node.WriteCgroup(cgroup, f)
			}
			write(top, files{}, 0)
			write(group, files{}, 0)
			for range 3 {
				step(func() {})
			}
			write(top, test.top, 1)
			if write(group, test.group, 1); test.groupGone {
				node.RemoveCgroup(group)
			}
			kills := step(func() {
				if test.own == nil {
					c.Exited("a", victim, ByOOMKiller)
					return
				}
				life := watch.Life{Cgroup: victim}
				life.Events = procfs.MemoryEvents{OOM: procfs.Some(test.own.OOMs), OOMKill: procfs.Some[uint64](1)}
				if life.MemoryMax = procfs.Some(test.own.MemoryMax); test.own.MemoryMax == 0 {
					life.MemoryMax.Value = procfs.Unlimited
				}
				c.Lived("a", &life, false)
			})
			if len(kills) != 1 || kills[0].ID != "a" || kills[0].Count != 1 {
				t.Fatalf("the kills are %+v", kills)
			}
			phasetest.Equal(t, "shortage", kills[0].Shortage, test.want)
			phasetest.Equal(t, "limit", kills[0].Limit.Value, test.limit)
			phasetest.Equal(t, "its cgroup", kills[0].LimitCgroup, test.at)
			phasetest.Equal(t, "later kills", len(step(func() {}))+len(step(func() {})), 0)
		})
	}
}

func TestALimitThatWasNotReadIsNotTakenForTheNodes(t *testing.T) {
	for kills, want := range map[uint64]Shortage{1: AtOwnLimit, 2: UnknownShortage} {
		node, r := phasetest.Node(t, need.Lifecycle)
		c := NewCounter(1, 6)
		begin := func(top simnode.Cgroup) {
			node.WriteCgroup("/top", top)
			phasetest.Step(r)
			phasetest.Equal(t, "error", c.Begin(r.Step.Number, r.FS), nil)
		}
		for range 3 {
			begin(simnode.Cgroup{})
			c.Finish(0)
		}
		begin(simnode.Cgroup{OOMs: 1, OOMsBelow: 1, OOMKills: kills, OOMKillsBelow: kills})
		c.Locate("a", "/top/a", procfs.Some[uint64](procfs.Unlimited))
		c.Exited("a", "/top/a", ByOOMKiller)
		kill := c.Finish(0)[0]
		phasetest.Equal(t, "shortage", kill.Shortage, want)
		phasetest.Equal(t, "limit known", kill.Limit.OK, false)
	}
}
