package state

import (
	"fmt"
	"testing"
	"time"

	"github.com/go-kit/log"
	promprocfs "github.com/prometheus/procfs"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A node has busy units, whose runtime reports their starts and exits.
type node struct {
	*simnode.Node
	sampler *workload.Sampler
	targets []*workload.Target
	reports []runs.Report
	steps   uint64
}

func newNode(b *testing.B, units int) *node {
	n := &node{Node: simnode.New(b.TempDir(), func(err error) { must(b, err) })}
	for i := range units {
		name := fmt.Sprint("unit", i, ".service")
		n.targets = append(n.targets, &workload.Target{ID: name, App: runs.App{Appname: name, Orchestrator: "systemd"}, Cgroup: "/system.slice/" + name, Source: "systemd"})
		n.WriteCgroup(n.targets[i].Cgroup, simnode.Cgroup{})
		n.reports = append(n.reports, runs.Report{Who: n.targets[i].Who(), Source: "systemd", Run: fmt.Sprintf("%032x", i), At: time.Now(), Started: time.Now()})
	}
	var err error
	n.sampler, err = workload.NewSampler(workload.Config{
		Paths: n.Paths(), Source: n, Step: time.Minute, Signals: []workload.Signal{workload.LifecycleSignal}, LifecycleRetention: time.Hour,
	})
	must(b, err)
	b.Cleanup(Open(b.TempDir()+"/state", n.sampler.Restore, log.NewNopLogger()).Close)
	for range 3 {
		n.step()
	}
	return n
}

func (n *node) Discover() workload.Discovery {
	found := workload.Discovery{Targets: n.targets, Reports: n.reports, Heard: []runs.Heard{{Source: "systemd", Until: time.Now().Add(time.Second)}}}
	n.reports = nil
	return found
}

// step returns how many bytes it wrote.
func (n *node) step() (written float64) {
	n.steps++
	n.WriteCgroup(n.targets[0].Cgroup, simnode.Cgroup{User: n.steps * 1000})
	self, _ := promprocfs.Self()
	before, _ := self.IO()
	n.sampler.Step()
	after, _ := self.IO()
	return float64(after.WChar - before.WChar)
}

// BenchmarkBytesWritten is what reaches the state file in a quiet step, and in one with an exit.
func BenchmarkBytesWritten(b *testing.B) {
	for _, units := range []int{200, 2000} {
		b.Run(fmt.Sprint(units), func(b *testing.B) {
			n := newNode(b, units)
			var quiet, exits, most float64
			for b.Loop() {
				quiet += n.step()
				gone := n.targets[len(n.targets)-1]
				n.RemoveCgroup(gone.Cgroup)
				n.targets = n.targets[:len(n.targets)-1]
				n.reports = []runs.Report{{Who: gone.Who(), Source: "systemd", Run: fmt.Sprintf("%032x", len(n.targets)), At: time.Now(), Ended: time.Now(), ExitCode: procfs.Some(1)}}
				written := n.step()
				exits, most = exits+written, max(most, written)
				if len(n.targets) == 1 {
					n = newNode(b, units)
				}
			}
			b.ReportMetric(quiet/float64(b.N), "B/quiet-step")
			b.ReportMetric(exits/float64(b.N), "B/exit")
			b.ReportMetric(most, "B/worst-exit")
		})
	}
}
