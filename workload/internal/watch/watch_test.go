package watch

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/go-kit/log"
	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/phasetest"
)

type fixture struct {
	*Watcher
	*simnode.Node
	t  *testing.T
	fs *procfs.FS
}

func roleOf(cgroup string) Role {
	switch {
	case strings.HasSuffix(cgroup, ".scope"):
		return SealedWorkload
	case strings.HasSuffix(cgroup, ".service"):
		return OpenWorkload
	}
	return NoWorkload
}

// start has taken its first step on a node with the given cgroups.
func start(t *testing.T, cgroups ...string) *fixture {
	node, r := phasetest.Node(t, 0)
	for _, cgroup := range cgroups {
		node.WriteCgroup(cgroup, simnode.Cgroup{})
	}
	f := &fixture{New(node.Paths(), phasetest.Interval, log.NewNopLogger()), node, t, r.FS}
	f.Start()
	t.Cleanup(f.Stop)
	f.harvest()
	return f
}

func (f *fixture) harvest() []Life {
	return f.Harvest(f.fs, roleOf)
}

// await calls done with the watcher locked.
func (f *fixture) await(what string, done func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		f.mu.Lock()
		finished := done()
		f.mu.Unlock()
		if finished {
			return
		}
		if time.Now().After(deadline) {
			f.t.Fatalf("waited in vain for %s", what)
		}
	}
}

func (f *fixture) awaitLife(cgroup string, has func(*Life) bool) {
	f.t.Helper()
	f.await(cgroup, func() bool { return f.living[cgroup] != nil && has(&f.living[cgroup].life) })
}

func (f *fixture) remove(cgroup string) {
	f.t.Helper()
	f.RemoveCgroup(cgroup)
	f.await("the end of "+cgroup, func() bool { return f.living[cgroup] == nil && f.directories[cgroup] == 0 })
}

func (f *fixture) follow(cgroup string) (one *Watch, life Life) {
	f.t.Helper()
	c, err := f.fs.Cgroup(cgroup)
	phasetest.Equal(f.t, "error", err, nil)
	defer c.Close()
	return f.Follow(nil, cgroup, c.Inode(), &Reading{At: time.Now()}, &life), life
}

func (f *fixture) hasWatches(files, directories int) {
	f.t.Helper()
	f.await(fmt.Sprintf("%d watches on files and %d on directories", files, directories), func() bool {
		return len(f.byFile) == files && len(f.byDirectory) == directories
	})
}

func ran(l *Life) bool { return l.Ran }

func TestALifeBetweenTwoStepsIsHarvestedOnceAndLeavesNoWatch(t *testing.T) {
	f := start(t, "/s/old.scope/inside", "/s/old.service")
	f.hasWatches(0, 2)
	const job = "/s/new.slice/job.service"
	f.WriteCgroup(job, simnode.Cgroup{MemoryMax: 64})
	f.awaitLife(job, func(l *Life) bool { return l.Ran && l.MemoryMax.Value == 64 })
	f.WriteCgroupFile(job, "cpu.stat", "usage_usec 700\nuser_usec 700\nsystem_usec 0\n") // No watch tells of this.
	f.awaitLife(job, func(l *Life) bool { return l.CPU.Value == 700 })
	f.WriteCgroup(job, simnode.Cgroup{Empty: true, User: 900, Peak: 64, OOMs: 1, OOMKills: 2})
	f.awaitLife(job, func(l *Life) bool { return l.Empty })
	f.remove(job)
	f.remove(path.Dir(job))

	lives := f.harvest()
	if len(lives) != 1 {
		t.Fatalf("harvested %+v", lives)
	}
	l := lives[0]
	phasetest.Equal(t, "cgroup", l.Cgroup, job)
	phasetest.Equal(t, "CPU, peak and kills", []uint64{l.CPU.Value, l.MemoryPeak.Value, l.Events.OOMKill.Value}, []uint64{900, 64, 2})
	phasetest.Equal(t, "final, with times in order", l.Final() && l.KilledAt.After(l.Born) && !l.Ended.Before(l.KilledAt), true)
	phasetest.Equal(t, "second harvest", len(f.harvest()), 0)
	f.hasWatches(0, 2)
}

func TestACgroupThatAHarvestFindsBeforeItsProcessIsStillWatched(t *testing.T) {
	f := start(t, "/s")
	const job = "/s/no-workload-yet"
	f.WriteCgroup(job, simnode.Cgroup{Empty: true})
	f.awaitLife(job, func(l *Life) bool { return l.Empty })
	f.harvest()
	f.WriteCgroup(job, simnode.Cgroup{})
	f.CatchUp()
	f.remove(job)
	phasetest.Equal(t, "lives", len(f.harvest()), 1)
}

func TestWhatAStepFollowsIsNotHarvested(t *testing.T) {
	f := start(t, "/s")
	f.WriteCgroup("/s/a.scope", simnode.Cgroup{})
	f.WriteCgroup("/s/a.scope/inside", simnode.Cgroup{})
	f.awaitLife("/s/a.scope/inside", ran)
	one, life := f.follow("/s/a.scope")
	phasetest.Equal(t, "born", life.Born.IsZero(), false)
	phasetest.Equal(t, "inner", life.Inner, []string{"/s/a.scope/inside"})
	f.harvest()
	f.hasWatches(2, 2)
	f.remove("/s/a.scope")
	phasetest.Equal(t, "harvest", len(f.harvest()), 0)
	phasetest.Equal(t, "ended", f.Forget(one).Ended.IsZero(), false)
	f.hasWatches(0, 2)
}

func TestANewUnitIsWatchedForAContainerForAWholeStep(t *testing.T) {
	f := start(t, "/s")
	const container = "/s/quadlet.service/payload.scope"
	for _, unit := range []string{"/s/quadlet.service", "/s/plain.service"} {
		f.WriteCgroup(unit, simnode.Cgroup{})
		f.awaitLife(unit, ran)
		f.follow(unit)
	}
	f.harvest()
	f.hasWatches(4, 4)

	f.WriteCgroup(container, simnode.Cgroup{})
	f.awaitLife(container, ran)
	f.remove(container)
	lives := f.harvest()
	if len(lives) != 1 || lives[0].Cgroup != container {
		t.Fatalf("harvested %+v", lives)
	}
	f.hasWatches(4, 3)
}

func TestAWorkloadAtItsLimitIsMutedAndStillShowsItsKill(t *testing.T) {
	f := start(t, "/s/a.service")
	one, _ := f.follow("/s/a.service")
	f.await("the muting", func() bool {
		f.WriteCgroupFile("/s/a.service", "memory.events", "high 0\nmax 9\noom 0\noom_kill 0\n")
		return one.onMemory == 0
	})
	f.WriteCgroupFile("/s/a.service", "memory.events", "high 0\nmax 9\noom 1\noom_kill 1\n")
	f.awaitLife("/s/a.service", func(l *Life) bool { return !l.KilledAt.IsZero() })
	f.Follow(one, "", 0, &Reading{}, &Life{})
	f.hasWatches(2, 2)
	f.await("the end of polling", func() bool { return len(f.polled) == 0 })
}

func TestTheMarkOfSystemdOomdIsSeenOnAllBelowIt(t *testing.T) {
	f := start(t, "/s/u/a.service", "/s/b.service")
	f.follow("/s/u/a.service")
	survivor, _ := f.follow("/s/b.service")
	for _, mark := range [][2]string{{"/s/b.service", "user.invocation_id"}, {"/s/u", "user.oomd_ooms"}} {
		phasetest.Equal(t, "error", unix.Setxattr(f.Paths().Cgroup+mark[0], mark[1], []byte("1"), 0), nil)
	}
	f.awaitLife("/s/u/a.service", func(l *Life) bool { return l.KilledByDaemon })
	phasetest.Equal(t, "the other", f.Forget(survivor).KilledByDaemon, false)
}

func TestAStormOfNewCgroupsIsBoundedAndPasses(t *testing.T) {
	f := start(t, "/s")
	for i := range maxUnfollowed + 50 {
		f.WriteCgroupFile(fmt.Sprintf("/s/%d.scope", i), "cgroup.events", "populated 1\n")
	}
	f.await("the refusals", func() bool { return f.refused >= 50 })
	f.hasWatches(maxUnfollowed, 2+maxUnfollowed)
	f.harvest()
	f.harvest()
	f.hasWatches(0, 2)
	phasetest.Equal(t, "unfollowed", f.unfollowed, 0)
}

func TestTheMarkOnCrunsChildIsTheContainers(t *testing.T) {
	f := start(t, "/s/old.scope/container", "/s/outer.service/inner")
	f.WriteCgroup("/s/new.scope", simnode.Cgroup{})
	f.WriteCgroup("/s/new.scope/container", simnode.Cgroup{})
	f.awaitLife("/s/new.scope/container", ran)
	survivor, _ := f.follow("/s/outer.service")
	f.follow("/s/old.scope")
	f.follow("/s/new.scope")
	f.harvest()
	for _, child := range []string{"/s/outer.service/inner", "/s/old.scope/container", "/s/new.scope/container"} {
		phasetest.Equal(t, "error", unix.Setxattr(f.Paths().Cgroup+child, "user.oomd_ooms", []byte("1"), 0), nil)
	}
	f.awaitLife("/s/old.scope", func(l *Life) bool { return l.KilledByDaemon })
	f.awaitLife("/s/new.scope", func(l *Life) bool { return l.KilledByDaemon })
	phasetest.Equal(t, "a unit that has lost a child", f.Forget(survivor).KilledByDaemon, false)
}

func TestACountFromBeforeTheEndRulesOutNoKill(t *testing.T) {
	var life Life
	none := procfs.MemoryEvents{OOMKill: procfs.Some[uint64](0)}
	life.take(&Reading{At: time.Unix(1, 0), Events: none}, true)
	life.take(&Reading{At: time.Unix(2, 0), Empty: true}, true)
	phasetest.Equal(t, "final, by a reading that was cut short", life.KillsAreFinal(), false)
	life.take(&Reading{At: time.Unix(3, 0), Empty: true, Events: none}, true)
	phasetest.Equal(t, "final, by a whole reading", life.KillsAreFinal(), true)
}
