// Package source finds the workloads of a node. The cgroup tree says what exists; runtimes only add names.
package source

import (
	"regexp"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// DefaultLabelExclude matches the label keys that tools set for themselves. Traefik's can hold password hashes.
const DefaultLabelExclude = `^(com\.docker\.|desktop\.docker\.io/|io\.(kubernetes|cri-containerd|containerd|podman|containers|buildah|openshift)\.|` +
	`annotation\.|containerd\.io/|nerdctl/|org\.(opencontainers|label-schema)\.|com\.redhat\.|traefik\.|caddy([._]|$)|PODMAN_SYSTEMD_UNIT$)`

// Config is what a Finder needs.
type Config struct {
	Paths procfs.Paths
	// RootFS is the prefix of the runtimes' state files. The meta directory and the sockets are used as they are.
	RootFS       string
	EruMetaDir   string
	EruNamespace string
	// An empty socket is not used.
	ContainerdSocket, DockerSocket, PodmanSocket, CocoonSocket string

	// Sources are the Orchestrators to report. Empty: all.
	Sources []string
	// Cgroups are globs, relative to the root, for workloads that no runtime knows.
	Cgroups []string
	// Include and Exclude match cgroup paths, LabelExclude label keys. Each may be nil.
	Include, Exclude, LabelExclude *regexp.Regexp
	// Limit caps the workloads, and LabelBytes the labels of each. Zero: no cap.
	Limit, LabelBytes int
	// Logger may be nil.
	Logger log.Logger
}

// The values of the orchestrator label.
const (
	byEru        = "ERU"
	byDocker     = "docker"
	byCompose    = "compose"
	byPodman     = "podman"
	byContainerd = "containerd"
	byKubernetes = "kubernetes"
	bySystemd    = "systemd"
	byLibvirt    = "libvirt"
	byProxmox    = "proxmox"
	byLXC        = "lxc"
	byNspawn     = "nspawn"
	byNomad      = "nomad"
	byGlob       = "cgroup"
)

// Orchestrators returns the values that Config.Sources may hold.
func Orchestrators() []string {
	return []string{
		"eru", byDocker, byCompose, byPodman, byContainerd, byKubernetes, bySystemd,
		byLibvirt, byProxmox, byLXC, byNspawn, byNomad, byGlob,
	}
}
