package processes

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	step  = 15 * time.Second
	limit = 100 * mib
)

// A watchedNode has a worker with the pid 10 among six small processes.
type watchedNode struct {
	*node
	*Lookout
	kills, hits uint64
	looks       int
	duringLook  func()
}

func withLookout(t *testing.T, test func(t *testing.T, n *watchedNode)) {
	synctest.Test(t, func(t *testing.T) {
		n := &watchedNode{node: newNode(t), duringLook: func() {}}
		for pid := 10; pid < 17; pid++ {
			n.start(web, simnode.Process{PID: pid, RSS: uint64(pid-10) * mib})
		}
		n.Lookout = NewLookout(Config{Paths: n.Paths(), Refresh: func() {
			n.looks++
			n.duringLook()
		}})
		test(t, n)
	})
}

func (n *watchedNode) writeEvents() {
	n.WriteCgroupFile(web, "memory.events", fmt.Sprintf("high 0\nmax %d\noom 0\noom_kill %d\n", n.hits, n.kills))
}

// stepAt takes a step at which the workload uses so many MiB, and waits for half of the time to the next.
func (n *watchedNode) stepAt(used uint64) {
	time.Sleep(step / 2)
	if n.kills == 0 {
		n.WriteProcessStat(simnode.Process{PID: 10, Name: "worker", RSS: used * mib})
	}
	n.writeEvents()
	cgroup, _ := procfs.New(n.Paths(), 0).Cgroup(web)
	defer cgroup.Close()
	w := n.snapshot.Workloads[0]
	w.Inode, w.ReadTime = cgroup.Inode(), time.Now()
	w.Memory = workload.Memory{WorkingSet: procfs.Some(used * mib), Headroom: procfs.Some(limit - used*mib), HeadroomLimit: procfs.Some[uint64](limit)}
	w.Memory.Events, _ = cgroup.MemoryEvents()
	n.Record(&workload.Snapshot{Time: time.Now(), Step: step, Workloads: []workload.Workload{w}})
	synctest.Wait()
	time.Sleep(step / 2)
}

func (n *watchedNode) kill() time.Time {
	n.kills, n.hits = n.kills+1, n.hits+1
	n.RemoveProcess(10)
	n.writeEvents()
	return time.Now()
}

func (n *watchedNode) largestBefore(at time.Time) (largest []string) {
	if look := n.Before("web.service", at); look != nil {
		for _, p := range look.Largest {
			largest = append(largest, fmt.Sprint(p.Name, " ", p.RSS/mib, " ", p.Gone))
		}
	}
	return largest
}

func TestWhichWorkloadsAreLookedAt(t *testing.T) {
	withLookout(t, func(t *testing.T, n *watchedNode) {
		for _, used := range []uint64{50, 60, 70, 75, 80, 85, 88, 40} {
			n.stepAt(used)
		}
		expect(t, "looks while there is room", n.looks, 0)
		n.hits++
		n.stepAt(40)
		expect(t, "looks once the limit is met", n.looks, 1)
		n.stepAt(70)
		expect(t, "looks after a leap", n.looks, 2)
		n.stepAt(91)
		n.stepAt(91)
		expect(t, "looks near the limit", n.looks, 4)
	})
}

func TestAWorkerThatGrowsForAMinuteIsTheLargestAndGone(t *testing.T) {
	withLookout(t, func(t *testing.T, n *watchedNode) {
		for _, used := range []uint64{10, 35, 60, 85} {
			n.stepAt(used)
		}
		killed := n.kill()
		n.start(web, simnode.Process{PID: 10, Name: "heir", Started: 900})
		n.stepAt(10)
		want := []string{"worker 85 true", "app 6 false", "app 5 false", "app 4 false", "app 3 false"}
		expect(t, "the largest", n.largestBefore(killed), want)
		for range 5 {
			n.stepAt(10)
		}
		sudden := n.kill()
		n.stepAt(10)
		expect(t, "before a later kill that came without warning", n.largestBefore(sudden), nil)
		expect(t, "for a verdict that comes late", n.largestBefore(killed), want)
	})
}

func TestCostlyLooksGrowRareButAreKeptWhileTheRiskLasts(t *testing.T) {
	withLookout(t, func(t *testing.T, n *watchedNode) {
		n.cost = func(work func()) time.Duration {
			work()
			return 2 * time.Second
		}
		n.due = time.Now().Add(maxAdvance) // Others have used up the share.
		for range 12 {
			n.stepAt(95)
		}
		killed := n.kill()
		n.stepAt(10)
		expect(t, "looks", n.looks, 1)
		expect(t, "the largest", n.largestBefore(killed)[0], "worker 95 true")
	})
}

func TestALookThatAKillHasOvertakenIsDropped(t *testing.T) {
	withLookout(t, func(t *testing.T, n *watchedNode) {
		n.stepAt(92)
		n.duringLook = func() { n.kill() }
		n.stepAt(99)
		noticed := time.Now()
		n.stepAt(10)
		expect(t, "the largest", n.largestBefore(noticed)[0], "worker 92 true")
	})
}

func TestAWorkloadThatEndsKeepsItsLastLook(t *testing.T) {
	withLookout(t, func(t *testing.T, n *watchedNode) {
		n.stepAt(95)
		killed := n.kill()
		time.Sleep(step / 2)
		n.Record(&workload.Snapshot{Time: time.Now(), Step: step})
		expect(t, "the largest", n.largestBefore(killed)[0], "worker 95 true")
		expect(t, "for a later run", n.largestBefore(killed.Add(time.Minute)), nil)
	})
}
