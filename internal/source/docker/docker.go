// Package docker finds and names Docker's containers. sockets.go says where its daemons listen, and units.go when the
// system's must not be called.
package docker

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/containerd"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/dockerapi"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/internal/source/systemd"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	orchestrator = "docker"

	errPodmanAsDocker daemon.WrongDaemonError = "the socket is Podman's, which belongs in --podman.socket"
)

// Socket is where the daemon listens.
var Socket = &adapter.Setting{Flag: "docker.socket", Help: "Docker's socket.", Default: "/run/docker.sock", Kind: adapter.Socket}

// Runtime claims docker-ID.scope (the systemd cgroup driver) and docker/ID (cgroupfs).
var Runtime = adapter.Runtime{
	Name: orchestrator, Orchestrators: []string{orchestrator, dockerapi.Compose, kubelet.Orchestrator}, Settings: []*adapter.Setting{Socket},
	New: func(e *adapter.Env) adapter.Adapter {
		d := dockerOf(e)
		a := d.engines.Adapter()
		a.Match, a.Place = d.match, d.place
		return a
	},
}

// Containers returns the containers of the Docker at --docker.socket, by id.
func Containers(e *adapter.Env) *daemon.Containers {
	return dockerOf(e).engines.System
}

type docker struct {
	engines *dockerapi.Engines
	units   units
}

var dockerOf = adapter.OncePerEnv(func(e *adapter.Env) *docker {
	d, others := &docker{units: units{cgroupRoot: e.Paths.Cgroup, hasStopped: systemd.WatchStop(e, serviceUnit)}}, &sockets{env: e}
	dialect := dockerapi.Dialect{
		Orchestrator: orchestrator, Source: "Docker", Slice: "/system.slice", ScopePrefix: "docker-", Dir: "/docker",
		UserSocket: "docker.sock", IsUsedBy: others.isUsedBy, OtherSockets: others.configured,
		Refine: namePodMember, Accept: refusePodman,
		ContainerdRoot: func(address string) (string, bool) { return containerd.RootAt(e, address) },
	}
	if strings.HasSuffix(e.Settings.Get(Socket), Socket.Default) {
		dialect.Around = d.units.politely
	}
	d.engines = dockerapi.NewEngines(e, Socket, dialect)
	if dialect.Around != nil {
		d.engines.System.Daemon.CheckAwake = d.units.checkAwake
	}
	return d
})

func namePodMember(t *workload.Target, labels map[string]string) {
	if member := kubelet.MemberOf(labels); member.Pod != "" {
		member.Name(t)
	}
}

// refusePodman is for the podman-docker package, which links Docker's socket to Podman's. Every event would come twice.
func refusePodman(ping http.Header) error {
	if ping.Get("Libpod-Api-Version") != "" {
		return errPodmanAsDocker
	}
	return nil
}

func (d *docker) match(c *cgrouptree.Cgroup) *adapter.Claim {
	if c.Name == serviceUnit || c.Name == socketUnit {
		d.engines.Search()
		if c.ManagerUID() == "" {
			d.units.cgroups.Store(c.Name, c.Path)
		}
		return nil
	}
	id, ok := cgrouptree.ContainerID(c.Name, "docker-")
	if !ok {
		id = c.Name
		if !text.IsContainerID(id) || c.Parent.Name != "docker" {
			return nil
		}
	}
	return &adapter.Claim{Target: adapter.Unnamed(orchestrator, id), Name: d.engines.NewLookup(id, cmp.Or(c.ManagerUID(), dockerapi.RootUID)).Name}
}

// place finds the containers that --cgroup-parent has put where their path says nothing.
func (d *docker) place(c *cgrouptree.Cgroup, claim *adapter.Claim, t *workload.Target) bool {
	if claim.Seals() || !text.IsContainerID(c.Name) {
		return false
	}
	known := d.engines.Root(c.Name)
	if known != nil {
		*t = known.Target
	}
	return known != nil
}
