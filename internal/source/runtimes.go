package source

import (
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/containerd"
	"github.com/workloadexporter/workload_exporter/internal/source/docker"
	"github.com/workloadexporter/workload_exporter/internal/source/eru"
	"github.com/workloadexporter/workload_exporter/internal/source/glob"
	"github.com/workloadexporter/workload_exporter/internal/source/kubernetes"
	"github.com/workloadexporter/workload_exporter/internal/source/machines"
	"github.com/workloadexporter/workload_exporter/internal/source/nomad"
	"github.com/workloadexporter/workload_exporter/internal/source/podman"
	"github.com/workloadexporter/workload_exporter/internal/source/systemd"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Runtimes lists every runtime. The first to claim a cgroup has it.
func Runtimes() []adapter.Runtime {
	return []adapter.Runtime{
		eru.Runtime,
		eru.Cocoon,
		kubernetes.Runtime,
		kubernetes.API,
		besideDocker(containerd.Runtime),
		docker.Runtime,
		podman.Runtime,
		machines.Libvirt,
		machines.Proxmox,
		machines.LXC,
		machines.Nspawn,
		nomad.Runtime,
		systemd.Runtime,
		glob.Runtime,
	}
}

// besideDocker does not miss a containerd that is closed to the exporter while it serves only Docker. To open its
// socket takes root, and would add no name.
func besideDocker(r adapter.Runtime) adapter.Runtime {
	newAdapter := r.New
	r.New = func(e *adapter.Env) adapter.Adapter {
		a := newAdapter(e)
		ownStatus, own, dockerd := a.Status, containerd.Containers(e), docker.Containers(e).Daemon
		a.Status = func() workload.SourceStatus {
			status := ownStatus()
			if adapter.IsForbidden(status) && dockerd.IsUp() && !own.Missed() {
				return adapter.Absent("only Docker is seen to use it")
			}
			return status
		}
		return a
	}
	return r
}

// Orchestrators returns the values that --workload.sources may hold, sorted.
func Orchestrators() []string {
	var names []string
	for _, r := range Runtimes() {
		for _, orchestrator := range r.Orchestrators {
			names = append(names, strings.ToLower(orchestrator))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
