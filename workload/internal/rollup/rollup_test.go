package rollup

import (
	"reflect"
	"slices"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/phasetest"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
)

func TestTheLeastLimitIsEffectiveAndUnusedAncestorsGo(t *testing.T) {
	node, r := phasetest.Node(t, need.Memory)
	node.WriteCgroup("/top", simnode.Cgroup{MemoryMax: 100})
	node.WriteCgroup("/top/a", simnode.Cgroup{MemoryMax: 200})
	phasetest.Step(r)
	tree, w := NewTree(r), &Workload{}
	tree.ReadAncestors(w, "/top/a")
	tree.ReadLimits(w, phasetest.Open(t, r, "/top/a"), "", &read.Values{}, &gaps.List{})
	tree.EndStep()
	phasetest.Equal(t, "own and effective", []uint64{w.MemoryMax.Value, w.Memory.Value}, []uint64{200, 100})
	phasetest.Equal(t, "ancestors in use", len(tree.ancestors), 2)

	phasetest.Step(r)
	tree.EndStep()
	phasetest.Equal(t, "ancestors kept", len(tree.ancestors), 0)
}

func TestWithoutAQuotaOnlyTheThrottlingIsUnknown(t *testing.T) {
	node, r := phasetest.Node(t, need.CPU)
	node.WriteCgroup("/a", simnode.Cgroup{})
	phasetest.Step(r)
	var v read.Values
	for _, field := range reflect.ValueOf(&v.CPU).Elem().Fields() {
		field.Set(reflect.ValueOf(procfs.Some[uint64](1)))
	}
	tree, w := NewTree(r), &Workload{}
	tree.ReadAncestors(w, "/a")
	tree.ReadLimits(w, phasetest.Open(t, r, "/a"), "", &v, &gaps.List{})
	for field, value := range reflect.ValueOf(v.CPU).Fields() {
		throttling := slices.Contains([]string{"Periods", "ThrottledPeriods", "ThrottledTime", "Bursts", "BurstTime"}, field.Name)
		phasetest.Equal(t, field.Name+" is unknown", value.IsZero(), throttling)
	}
}
