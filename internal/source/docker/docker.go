// Package docker finds and names Docker's containers.
package docker

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/dockerapi"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

// stopTime is how long a Docker that has closed its event stream may still be shutting down.
const stopTime = 30 * time.Second

const (
	orchestrator = "docker"

	errAsleep         daemon.AsleepError      = "docker.service is stopped, and a call to its socket would start it"
	errPodmanAsDocker daemon.WrongDaemonError = "the socket is Podman's, which belongs in --podman.socket"
)

// Socket is where the daemon listens.
var Socket = &adapter.Setting{Flag: "docker.socket", Help: "Docker's socket.", Default: "/run/docker.sock", Kind: adapter.Socket}

// Runtime claims docker-ID.scope (the systemd cgroup driver) and docker/ID (cgroupfs).
var Runtime = adapter.Runtime{
	Name: orchestrator, Orchestrators: []string{orchestrator, dockerapi.Compose, kubelet.Orchestrator}, Settings: []*adapter.Setting{Socket},
	New: func(e *adapter.Env) adapter.Adapter {
		d := dockerOf(e)
		a := d.known.Adapter()
		a.Match, a.Place = d.match, d.place
		return a
	},
}

// Containers returns Docker's containers, by id.
func Containers(e *adapter.Env) *daemon.Containers {
	return dockerOf(e).known
}

type docker struct {
	env   *adapter.Env
	known *daemon.Containers

	// The inode of docker.service's cgroup in the latest session, and when that session's stream ended.
	service uint64
	ended   time.Time
}

var dockerOf = adapter.OncePerEnv(func(e *adapter.Env) *docker {
	d := &docker{env: e}
	d.known = dockerapi.Follow(e, e.Settings.Get(Socket), dockerapi.Dialect{
		Orchestrator: orchestrator, Slice: "/system.slice", ScopePrefix: "docker-", Dir: "/docker",
		Refine: namePodMember, Accept: refusePodman, Around: d.politeSession,
	})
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
	id, ok := cgrouptree.ContainerID(c.Name, "docker-")
	if !ok {
		if id = c.Name; !text.IsContainerID(id) || c.Parent.Name != "docker" {
			return nil
		}
	}
	return &adapter.Claim{Target: adapter.Unnamed(orchestrator, id), Name: d.known.NewNameLookup(id).Name}
}

// place finds the containers that --cgroup-parent has put where their path says nothing.
func (d *docker) place(c *cgrouptree.Cgroup, claim *adapter.Claim, t *workload.Target) bool {
	if claim.Seals() || !text.IsContainerID(c.Name) {
		return false
	}
	known := d.known.Get(c.Name)
	if known != nil {
		*t = known.Target
	}
	return known != nil
}

// politeSession leaves a stopped Docker stopped. systemd keeps listening on its socket, and starts it for any caller.
func (d *docker) politeSession(ctx context.Context, session func(context.Context) error) error {
	if strings.HasSuffix(d.known.Daemon.Socket, "/run/docker.sock") && d.unitInode("docker.socket") != 0 {
		service := d.unitInode("docker.service")
		if service == 0 || service == d.service && time.Since(d.ended) < stopTime {
			return errAsleep
		}
		d.service = service
	}
	err := session(ctx)
	if errors.Is(err, daemon.ErrStreamEnded) {
		d.ended = time.Now()
	}
	return err
}

// unitInode returns zero for a system unit that has no cgroup.
func (d *docker) unitInode(unit string) uint64 {
	var st unix.Stat_t
	if unix.Stat(d.env.Paths.Cgroup+"/system.slice/"+unit, &st) != nil {
		return 0
	}
	return st.Ino
}
