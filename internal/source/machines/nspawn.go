package machines

import (
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Nspawn claims a machine run as systemd-nspawn@NAME.service, or started by hand into machine-NAME.scope.
var Nspawn = adapter.ByPath("nspawn", matchNspawn)

func matchNspawn(c *cgrouptree.Cgroup) *adapter.Claim {
	var attachment workload.Attachment
	name, ok := cgrouptree.Between(c.Name, "systemd-nspawn@", ".service")
	if ok {
		// The service also holds nspawn itself, which stays on the host's network.
		attachment.Payload = "payload"
	} else if name, ok = cgrouptree.Between(c.Name, "machine-", ".scope"); !ok {
		return nil
	}
	target := adapter.Machine("nspawn", workload.Container, "machine-", cgrouptree.UnescapeUnit(name))
	target.Attachment = attachment
	return &adapter.Claim{Target: target}
}
