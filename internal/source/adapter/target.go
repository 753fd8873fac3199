package adapter

import (
	"strings"

	"github.com/workloadexporter/workload_exporter/workload"
)

// Unnamed returns the target of a container that only its cgroup tells of.
func Unnamed(orchestrator, id string) workload.Target {
	const shortID = 12
	return workload.Target{App: workload.App{Appname: id[:shortID], Orchestrator: orchestrator}, ID: id, Kind: workload.Container}
}

// Machine returns the target of a container or VM that is known by its name alone.
func Machine(orchestrator string, kind workload.Kind, idPrefix, name string) workload.Target {
	return workload.Target{App: workload.App{Appname: name, Orchestrator: orchestrator}, ID: idPrefix + name, Kind: kind, Name: name}
}

// UserNamespace keeps a user's workloads apart from the system's of the same names. It is empty for no user.
func UserNamespace(uid string) string {
	if uid == "" {
		return ""
	}
	return "user-" + uid
}

// IsInterfaceName keeps out what would be another path under /sys/class/net.
func IsInterfaceName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}
