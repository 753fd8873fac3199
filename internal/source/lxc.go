package source

import "github.com/workloadexporter/workload_exporter/workload"

// matchLXC claims the lxc.payload.NAME of LXC, LXD and Incus.
func matchLXC(c *cgroup) *claim {
	name, ok := between(c.name, "lxc.payload.", "")
	if !ok {
		return nil
	}
	return &claim{target: machine(byLXC, workload.Container, "lxc-", name)}
}
