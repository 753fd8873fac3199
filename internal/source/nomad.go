package source

import (
	"strings"

	"github.com/workloadexporter/workload_exporter/workload"
)

// matchNomad claims ALLOC.TASK.scope: in nomad.slice itself before Nomad 1.7, and in its share or reserve slice since.
func matchNomad(c *cgroup) *claim {
	const uuidLength = 36
	id, isScope := between(c.name, "", ".scope")
	alloc, task, _ := strings.Cut(id, ".")
	if !isScope || len(alloc) != uuidLength || task == "" || c.ancestor(func(name string) bool { return name == "nomad.slice" }) == nil {
		return nil
	}
	return &claim{nesting: yieldsToAny, target: workload.Target{
		App: workload.App{Appname: task, Orchestrator: byNomad}, ID: id, Kind: workload.Process,
	}}
}
