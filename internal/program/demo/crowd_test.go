package demo

import (
	"testing"
	"time"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/workload"
)

func TestALargeDemoFitsItsNodeAndHasAPod(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	node, err := New(200, log.NewNopLogger())
	if err != nil {
		t.Fatal(err)
	}
	defer node.Close()
	sampler, err := workload.NewSampler(workload.Config{Paths: node.Paths(), Source: node.Source(), Step: time.Minute,
		Signals: []workload.Signal{workload.MemorySignal, workload.GroupsSignal}})
	if err != nil {
		t.Fatal(err)
	}
	defer sampler.Close()
	snapshot := sampler.Step()
	var memory uint64
	for _, w := range snapshot.Workloads {
		memory += w.Memory.Current.Value
	}
	if n := len(snapshot.Workloads); n < 200 || n > 210 || memory > snapshot.Node.MemoryBytes.Value {
		t.Errorf("%d workloads use %d of %d bytes", n, memory, snapshot.Node.MemoryBytes.Value)
	}
	for _, group := range snapshot.Groups {
		if group.Cgroup == podSlice {
			return
		}
	}
	t.Errorf("the pod is not among the groups %+v", snapshot.Groups)
}
