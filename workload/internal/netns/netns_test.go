package netns

import (
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/phasetest"
)

func TestTheSandboxOwnsASharedNamespaceAndNobodyTheHosts(t *testing.T) {
	node, r := phasetest.Node(t, need.Network)
	node.WriteNamespace("pod", simnode.NIC{Name: "eth0"})
	var running []*Workload
	for i, one := range []struct{ id, namespace string }{{"main", "pod"}, {"sandbox", "pod"}, {"unit", simnode.HostNamespace}} {
		node.WriteCgroup("/"+one.id, simnode.Cgroup{Procs: []int{50 + i}})
		node.WriteProcess(simnode.Process{PID: 50 + i, Started: uint64(500 + i), Cgroup: "/" + one.id, Namespace: one.namespace})
		w := &Workload{}
		w.Attach(one.id, "/"+one.id, &Attachment{Sandbox: one.id == "sandbox"}, &gaps.List{})
		running = append(running, w)
	}
	phasetest.Step(r)
	NewFinder(r).Read(running)
	var owners []string
	var interfaces []int
	for _, w := range running {
		owners, interfaces = append(owners, w.Owner), append(interfaces, len(w.Interfaces))
	}
	phasetest.Equal(t, "owners", owners, []string{"sandbox", Own, Host})
	phasetest.Equal(t, "interfaces", interfaces, []int{0, 1, 0})
}

func TestOnlyAnotherPlaceMovesTheCounters(t *testing.T) {
	var w Workload
	phasetest.Equal(t, "at first", w.Attach("a", "/a", &Attachment{PID: 5}, nil), false)
	phasetest.Equal(t, "as a sandbox", w.Attach("a", "/a", &Attachment{PID: 5, Sandbox: true}, nil), false)
	phasetest.Equal(t, "with another pid", w.Attach("a", "/a", &Attachment{PID: 6}, nil), true)
}
