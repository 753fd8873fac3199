package machines

import (
	"path"
	"regexp"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Nspawn claims a machine run as systemd-nspawn@NAME.service, started by hand into a scope, or booted in another unit.
var Nspawn = adapter.ByPath("nspawn", matchNspawn)

// payload has the machine's processes. nspawn itself runs beside it, and stays on the host's network.
const payload = "payload"

// nixOSTemplate starts the units of NixOS's containers. machined knows them by what follows it.
const nixOSTemplate = "container@"

// ephemeralSuffix is what --ephemeral adds to the name, anew at each start.
var ephemeralSuffix = regexp.MustCompile(`-[0-9a-f]{16}$`)

func matchNspawn(c *cgrouptree.Cgroup) *adapter.Claim {
	if name, ok := cgrouptree.Between(c.Name, "systemd-nspawn@", ".service"); ok {
		return claimMachine(name, payload)
	}
	if name, ok := cgrouptree.Between(c.Name, "machine-", ".scope"); ok {
		return claimMachine(name, "")
	}
	if name, ok := cgrouptree.Between(c.Name, "", ".scope"); ok && c.Holds.Has(cgrouptree.Payload) &&
		(c.Holds.Has(cgrouptree.Supervisor) || c.Parent.Name == "machine.slice") {
		return claimMachine(name, payload)
	}
	// Any service may use nspawn's two names, so only a whole system gives a machine away there.
	if c.Name == payload && c.Parent.Holds.Has(cgrouptree.Supervisor) && c.HoldsSystem() {
		unit := strings.TrimSuffix(c.Parent.Name, path.Ext(c.Parent.Name))
		return claimMachine(strings.TrimPrefix(unit, nixOSTemplate), "")
	}
	return nil
}

func claimMachine(escapedName, payload string) *adapter.Claim {
	target := adapter.Machine("nspawn", workload.Container, "machine-", cgrouptree.UnescapeUnit(escapedName))
	target.Appname, target.Payload = ephemeralSuffix.ReplaceAllString(target.Name, ""), payload
	return &adapter.Claim{Target: target}
}
