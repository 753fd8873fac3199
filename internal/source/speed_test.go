package source_test

import (
	"fmt"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source/docker"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
)

func TestSteadyWalkAllocatesNothingPerWorkload(t *testing.T) {
	allocations := func(services int) float64 {
		n := sourcetest.NewNode(t)
		n.AddMany("/s.slice/w%d.service", services)
		n.SetDescendants("/s.slice", services)
		n.Step()
		return testing.AllocsPerRun(20, func() { n.Discover() })
	}
	if few, many := allocations(20), allocations(400); many > few+20 {
		t.Errorf("%v allocations at 20 services, and %v at 400", few, many)
	}
}

func BenchmarkDiscover(b *testing.B) {
	for _, size := range []int{200, 2000} {
		for name, fill := range map[string]func(*sourcetest.Node){
			"services": func(n *sourcetest.Node) {
				n.AddMany("/s.slice/w%d.service", size)
				n.SetDescendants("/s.slice", size)
			},
			"services_beside_10000_children": func(n *sourcetest.Node) {
				n.AddMany("/s.slice/w%d.service", size)
				n.AddMany("/s.slice/w0.service/c%d", 10000)
				n.SetDescendants("/s.slice", size+10000)
				n.SetDescendants("/s.slice/w0.service", 10000)
			},
			"docker": func(n *sourcetest.Node) {
				d := n.ServeEngine(n.Setting(docker.Socket))
				for i := range size {
					id := fmt.Sprintf("%064x", i)
					d.Set(sourcetest.EngineContainer{ID: id, Names: []string{fmt.Sprint("/web-", i)}, Labels: map[string]string{"team": "pay"}})
					n.Mkdir("/docker/" + id)
				}
				n.Start()
			},
			"meta_files": func(n *sourcetest.Node) {
				n.AddMany("/s.slice/w%d.service", size)
				for i := range size {
					n.WriteFile(fmt.Sprintf("/run/eru/workloads/%d.json", i), fmt.Sprintf(`{"id": "%d", "kind": "process", "cgroup": "/sys/fs/cgroup/s.slice/w%[1]d.service"}`, i))
				}
			},
		} {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				n := sourcetest.NewNode(b)
				fill(n)
				sourcetest.Equal(b, "targets", len(n.Step().Targets), size)
				for b.Loop() {
					n.Discover()
				}
			})
		}
	}
}
