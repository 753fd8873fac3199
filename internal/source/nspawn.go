package source

import "github.com/workloadexporter/workload_exporter/workload"

// matchNspawn claims a machine run as systemd-nspawn@NAME.service, or started by hand into machine-NAME.scope.
func matchNspawn(c *cgroup) *claim {
	var attachment workload.Attachment
	name, ok := between(c.name, "systemd-nspawn@", ".service")
	if ok {
		// The service also holds nspawn itself, which stays on the host's network.
		attachment.Payload = "payload"
	} else if name, ok = between(c.name, "machine-", ".scope"); !ok {
		return nil
	}
	target := machine(byNspawn, workload.Container, "machine-", unescapeUnit(name))
	target.Attachment = attachment
	return &claim{target: target}
}

// machine returns the target of a container or VM that is known by its name alone.
func machine(orchestrator string, kind workload.Kind, idPrefix, name string) workload.Target {
	return workload.Target{App: workload.App{Appname: name, Orchestrator: orchestrator}, ID: idPrefix + name, Kind: kind, Name: name}
}
