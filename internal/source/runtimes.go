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
)

// Runtimes lists every runtime. The first to claim a cgroup has it.
func Runtimes() []adapter.Runtime {
	return []adapter.Runtime{
		eru.Runtime,
		eru.Cocoon,
		kubernetes.Runtime,
		containerd.Runtime,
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
