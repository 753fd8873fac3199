// Package systemd finds the services of the system's and the users' systemd.
package systemd

import (
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Runtime claims NAME.service and NAME@INSTANCE.service.
var Runtime = adapter.ByPath("systemd", matchService)

func matchService(c *cgrouptree.Cgroup) *adapter.Claim {
	// systemd puts an underscore before a name that could clash with a kernel file, such as cpu.service.
	unit := strings.TrimPrefix(c.Name, "_")
	full, ok := cgrouptree.Between(unit, "", ".service")
	if !ok {
		return nil
	}
	if uid := c.ManagerUID(); uid != "" {
		unit = uid + "/" + unit
	}
	name, instance, _ := strings.Cut(full, "@")
	return &adapter.Claim{Nesting: adapter.YieldsToAny, Target: workload.Target{
		App: workload.App{Appname: cgrouptree.UnescapeUnit(name), Entrypoint: cgrouptree.UnescapeUnit(instance), Orchestrator: "systemd"},
		ID:  unit, Kind: workload.Process,
	}}
}
