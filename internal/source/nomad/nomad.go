// Package nomad finds the tasks that Nomad runs without a container runtime.
package nomad

import (
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Runtime claims ALLOC.TASK.scope: in nomad.slice itself before Nomad 1.7, and in its share or reserve slice since.
var Runtime = adapter.ByPath("nomad", match)

func match(c *cgrouptree.Cgroup) *adapter.Claim {
	const uuidLength = 36
	id, isScope := cgrouptree.Between(c.Name, "", ".scope")
	alloc, task, _ := strings.Cut(id, ".")
	if !isScope || len(alloc) != uuidLength || task == "" || c.Ancestor(func(name string) bool { return name == "nomad.slice" }) == nil {
		return nil
	}
	return &adapter.Claim{Nesting: adapter.YieldsToAny, Target: workload.Target{
		App: workload.App{Appname: task, Orchestrator: "nomad"}, ID: id, Kind: workload.Process,
	}}
}
