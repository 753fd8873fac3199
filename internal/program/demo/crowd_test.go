package demo

import (
	"slices"
	"testing"
	"testing/synctest"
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

// A slowSource lets a varying time pass between writing the files and their being read, as on a busy machine.
type slowSource struct {
	*Node
	delay time.Duration
}

func (s *slowSource) Discover() workload.Discovery {
	found := s.Node.Discover()
	s.delay = (s.delay + 700*time.Millisecond) % time.Second
	time.Sleep(s.delay)
	return found
}

func TestNoQuotaIsPassedWhenReadingsComeLate(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		node, err := New(0, log.NewNopLogger())
		if err != nil {
			t.Fatal(err)
		}
		defer node.Close()
		sampler, err := workload.NewSampler(workload.Config{Paths: node.Paths(), Source: &slowSource{Node: node}, FilesWritten: node.Written,
			Step: time.Second, Signals: []workload.Signal{workload.GroupsSignal}})
		if err != nil {
			t.Fatal(err)
		}
		defer sampler.Close()
		sampler.Step()
		for range 4 {
			time.Sleep(time.Second)
			groups := sampler.Step().Groups
			queue := groups[slices.IndexFunc(groups, func(g workload.Group) bool { return g.Cgroup == queueSlice })]
			if cores := queue.Cores.Value; cores < 0.29 || cores > queue.QuotaCores.Value {
				t.Errorf("the slice uses %g of its %g cores", cores, queue.QuotaCores.Value)
			}
		}
	})
}
