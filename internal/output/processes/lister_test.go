package processes

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	mib = 1 << 20
	web = "/system.slice/web.service"
)

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// A node has one workload, in web.
type node struct {
	*simnode.Node
	snapshot *workload.Snapshot
	listed   map[string]string
}

func newNode(tb testing.TB) *node {
	return &node{
		Node: simnode.New(tb.TempDir(), func(err error) { tb.Fatal(err) }), listed: map[string]string{},
		snapshot: &workload.Snapshot{Workloads: []workload.Workload{{Target: &workload.Target{ID: "web.service", Cgroup: web}}}},
	}
}

func (n *node) start(cgroup string, p simnode.Process) {
	p.Cgroup, p.Namespace = cgroup, simnode.HostNamespace
	n.WriteProcess(p)
	n.list(cgroup, p.PID)
}

func (n *node) list(cgroup string, pid int) {
	n.listed[cgroup] += fmt.Sprintln(pid)
	n.WriteCgroupFile(cgroup, "cgroup.procs", n.listed[cgroup])
}

// lister calls meanwhile between the two censuses of its first round.
func (n *node) lister(meanwhile func()) *Lister {
	censuses := 0
	return NewLister(Config{Paths: n.Paths(), Latest: func() *workload.Snapshot { return n.snapshot }, Refresh: func() {
		censuses++
		if censuses == 2 {
			meanwhile()
		}
	}}, 100)
}

func read(t *testing.T, l *Lister, cgroup string) *Reading {
	t.Helper()
	reading, err := l.Read(t.Context(), cgroup)
	if err != nil {
		t.Fatal(err)
	}
	return reading
}

func summary(r *Reading) (lines []string) {
	for _, p := range r.Processes {
		lines = append(lines, fmt.Sprintf("%d %q %v %d", p.PID, p.Name, p.Cores, p.RSS.Value/mib))
	}
	return lines
}

func TestProcessesThatComeAndGoWhileTheyAreRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t)
		n.start(web, simnode.Process{PID: 10, Name: "a) R 1\n\x1b[2J", RSS: 9 * mib, Started: 250})
		n.start(web+"/child", simnode.Process{PID: 11, Name: "spinner", CPU: 500})
		n.start(web, simnode.Process{PID: 12, Name: "ends"})
		n.start(web, simnode.Process{PID: 13, Name: "old", CPU: 5})
		n.start(web, simnode.Process{PID: 14, Name: "old"})
		reading := read(t, n.lister(func() {
			n.WriteProcessStat(simnode.Process{PID: 11, Name: "spinner", CPU: 598})
			n.RemoveProcess(12)
			n.start(web, simnode.Process{PID: 13, Name: "heir", CPU: 50, Started: 900, RSS: mib})
			n.start("/other.scope", simnode.Process{PID: 14, Name: "stranger", Started: 900})
		}), web)
		expect(t, "processes", summary(reading), []string{`11 "spinner" {0.98 true} 0`, `10 "a) R 1\n\x1b[2J" {0 true} 9`, `13 "heir" {0 false} 1`})
		expect(t, "count", reading.Count, 3)
		expect(t, "start", reading.Processes[1].Started.UnixMilli(), simnode.BootTime*1000+2500)
	})
}

func TestAnIdleGiantIsListedAmongManyThatAreBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t)
		n.start(web, simnode.Process{PID: 10, Name: "giant", RSS: 899 * mib})
		n.Write("proc/10/statm", fmt.Sprintln(1<<30, 900*mib/os.Getpagesize(), 0))
		for pid := 100; pid < 200; pid++ {
			n.start(web, simnode.Process{PID: pid})
		}
		reading := read(t, n.lister(func() {
			for pid := 100; pid < 200; pid++ {
				n.WriteProcessStat(simnode.Process{PID: pid, CPU: uint64(pid - 99)})
			}
		}), web)
		lines := summary(reading)
		expect(t, "count and listed", []int{reading.Count, len(lines)}, []int{101, MaxListed})
		expect(t, "first and last", []string{lines[0], lines[MaxListed-1]}, []string{`199 "app" {1 true} 0`, `10 "giant" {0 true} 900`})
	})
}

func TestTheRestLeavesOutWorkloads(t *testing.T) {
	for _, inContainer := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			n := newNode(t)
			n.snapshot.Rest = []workload.Rest{{Cgroup: "/"}, {Cgroup: "/system.slice"}}
			n.start(web+"/inner", simnode.Process{PID: 10})
			n.start("/system.slice/run-1.scope", simnode.Process{PID: 11})
			if inContainer {
				n.WriteCgroupFile("/system.slice/run-1.scope", "cgroup.procs", "0\n")
				if err := os.Symlink("9999999", n.Paths().Proc+"/self"); err != nil {
					t.Fatal(err)
				}
			}
			l := n.lister(func() {})
			for cgroup, pid := range map[string]int{web: 10, "/system.slice": 11, "/": 1} {
				expect(t, cgroup, summary(read(t, l, cgroup)), []string{fmt.Sprint(pid, ` "app" {0 true} 0`)})
			}
		})
	}
}

func TestAProcessThatCannotBeReadLeavesNoPartialList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t)
		n.start(web, simnode.Process{PID: 10})
		n.start(web, simnode.Process{PID: 11})
		n.Write("proc/11/stat", "garbled")
		if reading := read(t, n.lister(func() {}), web); reading.Err == nil || len(reading.Processes) > 0 {
			t.Errorf("got %+v", reading)
		}
	})
}

func TestAFloodStaysWithinItsShareAndStarvesNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const censusCost, floodFor = 400 * time.Millisecond, 10 * time.Minute
		n := newNode(t)
		n.start(web, simnode.Process{PID: 10})
		l := n.lister(func() {})
		var spent time.Duration
		l.cost = func(work func()) time.Duration {
			work()
			spent += censusCost
			return censusCost
		}
		began := time.Now()
		var flood sync.WaitGroup
		for range 20 {
			flood.Go(func() {
				for ; time.Since(began) < floodFor; time.Sleep(time.Second) {
					if _, err := l.Read(t.Context(), web); err != nil {
						t.Error(err)
					}
				}
			})
		}
		time.Sleep(5 * time.Second)
		_, err := l.Read(t.Context(), "/quiet.scope")
		expect(t, "during the rest", errors.Is(err, ErrBusy), true)
		time.Sleep(20 * time.Second)
		read(t, l, "/quiet.scope")
		flood.Wait()
		time.Sleep(time.Minute)
		synctest.Wait()
		if spent > floodFor/20 || spent < floodFor/40 {
			t.Errorf("spent %v in %v", spent, floodFor)
		}
	})
}

func BenchmarkReadingOf30000(b *testing.B) {
	n := newNode(b)
	var pids []byte
	for pid := 100; pid < 30_100; pid++ {
		n.WriteProcessStat(simnode.Process{PID: pid, RSS: uint64(pid) << 12})
		pids = fmt.Appendln(pids, pid)
	}
	n.WriteCgroupFile(web, "cgroup.procs", string(pids))
	l := n.lister(func() {})
	b.ReportAllocs()
	for b.Loop() {
		readings, cost := l.measure([]string{web})
		if readings[web].Count != 30_000 {
			b.Fatal(readings[web].Count)
		}
		b.ReportMetric(cost.Seconds(), "cpu-s")
	}
}
