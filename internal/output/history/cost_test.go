package history

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/collector"
	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/workload"
)

type fixedSource []*workload.Target

func (s fixedSource) Discover() workload.Discovery { return workload.Discovery{Targets: s} }

// BenchmarkShareOfAStep records real steps over 1000 containers, and compares the CPU time of the two.
func BenchmarkShareOfAStep(b *testing.B) {
	node := simnode.New(b.TempDir(), func(err error) { b.Fatal(err) })
	node.WriteDevice(8, 0, "sda")
	targets := make(fixedSource, 1000)
	for i := range targets {
		id := fmt.Sprintf("%064d", i)
		targets[i] = &workload.Target{ID: id, Kind: workload.Container, Cgroup: "/system.slice/docker-" + id + ".scope"}
		node.WriteNamespace(id, simnode.NIC{Name: "lo"}, simnode.NIC{Name: "eth0"})
		node.WriteProcess(simnode.Process{PID: 100 + i, Started: 500, Cgroup: targets[i].Cgroup, Namespace: id})
		node.WriteCgroup(targets[i].Cgroup, simnode.Cgroup{Procs: []int{100 + i}, Anon: 1 << 20, MemoryMax: 1 << 30, Disks: []simnode.Disk{{Major: 8}}})
	}
	config := workload.Config{Paths: node.Paths(), Source: targets, Step: step}
	for _, group := range collector.Groups() {
		if group.Default {
			config.Signals = append(config.Signals, group.Signal)
		}
	}
	sampler, err := workload.NewSampler(config)
	if err != nil {
		b.Fatal(err)
	}
	defer sampler.Close()
	store := New(30 * time.Minute)
	store.Record(sampler.Step())

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var stepping, recording int64
	for b.Loop() {
		began := threadNanoseconds(b)
		snapshot := sampler.Step()
		stepped := threadNanoseconds(b)
		store.Record(snapshot)
		stepping, recording = stepping+stepped-began, recording+threadNanoseconds(b)-stepped
	}
	b.ReportMetric(100*float64(recording)/float64(stepping), "%-of-a-step")
	b.ReportMetric(float64(recording)/float64(b.N*len(targets)), "ns/workload")
}

func threadNanoseconds(b *testing.B) int64 {
	var used unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &used); err != nil {
		b.Fatal(err)
	}
	return used.Nano()
}
