package kubernetes

import (
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/text"
)

// containerID returns the id in the name of a pod's child cgroup, and whether the name could be a container's.
func containerID(name string) (string, bool) {
	// A runtime that manages cgroups itself takes the kubelet's SLICE:cri-containerd:ID for a directory's name.
	if _, id, literal := strings.Cut(name, ":cri-containerd:"); literal {
		return id, text.IsContainerID(id)
	}
	// Kata renames the sandbox's cgroup, and runs the whole pod in a VM there.
	return cgrouptree.ContainerID(strings.TrimPrefix(name, "kata_"), "cri-containerd-", "crio-", "docker-", "")
}

func isKubepods(name string) bool {
	return strings.Contains(name, "kubepods")
}

// podUID reads the UID from podUID or kubepods-burstable-podUID.slice, where systemd has underscores for dashes. That
// is the name of the container's parent, or the start of its own.
func podUID(parent, name string) string {
	if slice, _, literal := strings.Cut(name, ":"); literal {
		parent = slice
	}
	if slice, ok := strings.CutSuffix(parent, ".slice"); ok {
		parent = slice[strings.LastIndexByte(slice, '-')+1:]
	}
	if uid, ok := strings.CutPrefix(parent, "pod"); ok {
		return strings.ReplaceAll(uid, "_", "-")
	}
	return ""
}
