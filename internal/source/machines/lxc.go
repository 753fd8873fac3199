// Package machines finds VMs, and containers that hold a whole system. Each file is one runtime.
package machines

import (
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/workload"
)

// LXC claims the lxc.payload.NAME of LXC, LXD and Incus.
var LXC = adapter.ByPath("lxc", matchLXC)

func matchLXC(c *cgrouptree.Cgroup) *adapter.Claim {
	name, ok := cgrouptree.Between(c.Name, "lxc.payload.", "")
	if !ok {
		return nil
	}
	return &adapter.Claim{Target: adapter.Machine("lxc", workload.Container, "lxc-", name)}
}
