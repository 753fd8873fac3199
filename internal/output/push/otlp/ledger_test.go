package otlp

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

const step = 15 * time.Second

func snapshotOf(workloads ...workload.Workload) *workload.Snapshot {
	return &workload.Snapshot{
		Time: time.Now(), Step: step, Workloads: workloads,
		Node: workload.Node{Hostname: "node1.example.com", CgroupV2: true, CPUs: procfs.Some[uint64](4)},
	}
}

// A reading is the one workload at one step.
type reading struct {
	inode uint64 // Zero: it is not there.
	cpu   float64
	age   time.Duration // Zero: unknown.

	noCPU, noMemory bool
}

func (r reading) snapshot() *workload.Snapshot {
	if r.inode == 0 {
		return snapshotOf()
	}
	w := workload.Workload{Target: &workload.Target{ID: "w"}, Inode: r.inode}
	w.CPU.Usage = procfs.Maybe[uint64]{Value: uint64(r.cpu * 1e6), OK: !r.noCPU}
	w.Memory.WorkingSet = procfs.Maybe[uint64]{Value: 100, OK: !r.noMemory}
	w.StartTime = procfs.Maybe[float64]{Value: float64(time.Now().Add(-r.age).Unix()), OK: r.age > 0}
	return snapshotOf(w)
}

func TestLedger(t *testing.T) {
	type steps = []reading
	type want struct {
		cpu           float64
		live, skipped uint64
	}
	const young, old = 10 * time.Second, time.Hour
	gone, unread := reading{}, reading{inode: 1, noCPU: true}
	at := func(cpu float64) reading { return reading{inode: 1, cpu: cpu} }

	for name, c := range map[string]struct {
		intervals []steps
		want      []want
	}{
		"intervals meet": {[]steps{{at(100), at(101), at(103)}, {at(107)}}, []want{{3, 1, 0}, {4, 1, 0}}},
		"idle":           {[]steps{{at(100), at(100)}}, []want{{0, 1, 0}}},
		"no new step":    {[]steps{{at(1), at(2)}, {}}, []want{{1, 1, 0}, {0, 1, 0}}},
		"died":           {[]steps{{at(1), at(3), gone}, {gone}}, []want{{2, 0, 0}, {}}},
		"lived one step": {[]steps{{gone, {inode: 1, cpu: 5, age: young}, gone}}, []want{{5, 0, 0}}},

		"young at the first step":       {[]steps{{{inode: 1, cpu: 5, age: young}, at(6)}}, []want{{1, 1, 0}}},
		"old but found late":            {[]steps{{gone, {inode: 1, cpu: 5, age: old}, at(6)}}, []want{{1, 1, 0}}},
		"of unknown age":                {[]steps{{gone, at(5), at(6)}}, []want{{1, 1, 0}}},
		"new process in an old cgroup":  {[]steps{{gone, {inode: 1, cpu: 500, age: young}, at(501)}}, []want{{1, 1, 0}}},
		"emptied and filled again":      {[]steps{{at(5), gone, {inode: 1, cpu: 7, age: young}}}, []want{{2, 1, 0}}},
		"recreated, with a higher time": {[]steps{{at(1), at(2), {inode: 2, cpu: 8, age: young}}}, []want{{9, 1, 0}}},
		"counter fell":                  {[]steps{{at(50), at(52), at(3), at(4)}}, []want{{3, 1, 0}}},

		"gap inside an interval":   {[]steps{{at(1), unread, at(4)}}, []want{{3, 1, 0}}},
		"gap across two intervals": {[]steps{{at(1), at(2), unread}, {at(9), at(10)}, {at(12)}}, []want{{0, 1, 1}, {0, 1, 1}, {2, 1, 0}}},
		"no memory":                {[]steps{{at(1), {inode: 1, cpu: 2, noMemory: true}}}, []want{{1, 0, 1}}},
		"neither":                  {[]steps{{{inode: 1, noCPU: true, noMemory: true}}}, []want{{0, 0, 1}}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var l ledger
				for i, readings := range c.intervals {
					for _, r := range readings {
						time.Sleep(step)
						l.record(r.snapshot())
					}
					in := l.settle()
					got := want{in.cpu.Sum(), in.memory.Count(), in.skipped}
					if got != c.want[i] || in.cpu.Count() != uint64(min(1, got.cpu)) {
						t.Errorf("interval %d: got %+v in %d observations, want %+v", i, got, in.cpu.Count(), c.want[i])
					}
					if len(l.accounts) != len(in.snapshot.Workloads) {
						t.Errorf("interval %d: %d accounts are kept", i, len(l.accounts))
					}
				}
			})
		})
	}
}

func TestTimeWhileStaleGoesToNoInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		l.record(reading{inode: 1, cpu: 1}.snapshot())
		time.Sleep(time.Hour)
		if in := l.settle(); in.snapshot != nil {
			t.Error("a stale snapshot is exported")
		}
		l.record(reading{inode: 1, cpu: 3000}.snapshot())
		time.Sleep(step)
		l.record(reading{inode: 1, cpu: 3002}.snapshot())
		if got := l.settle().cpu.Sum(); got != 2 {
			t.Errorf("got %v s", got)
		}
	})
}
