package source

import (
	"context"
	"errors"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

// stopTime is how long a Docker that has closed its event stream may still be shutting down.
const stopTime = 30 * time.Second

var (
	errAsleep         = errors.New("docker.service is stopped, and a call to its socket would start it")
	errPodmanAsDocker = errors.New("the socket is Podman's, which belongs in --podman.socket")
)

// docker claims docker-ID.scope (the systemd cgroup driver) and docker/ID (cgroupfs).
type docker struct {
	engine

	// The inode of docker.service's cgroup in the latest session, and when that session's stream ended.
	service uint64
	ended   time.Time
}

func newDocker(e *env) *docker {
	d := &docker{engine: engine{orchestrator: byDocker, places: func(id string) []string {
		return []string{"/system.slice/docker-" + id + ".scope", "/docker/" + id}
	}}}
	d.known = newRegistry(e, newDaemon(e, "docker", e.DockerSocket, d.politeSession))
	return d
}

func (d *docker) connection() *daemon           { return d.known.daemon }
func (d *docker) status() workload.SourceStatus { return d.known.status() }

func (d *docker) match(c *cgroup) *claim {
	id, ok := containerID(c.name, "docker-")
	if !ok {
		if id = c.name; !text.IsContainerID(id) || c.parent.name != "docker" {
			return nil
		}
	}
	return &claim{target: unnamed(byDocker, id), name: d.known.inquire(id).name}
}

// place finds the containers that --cgroup-parent has put where their path says nothing.
func (d *docker) place(c *cgroup, t *workload.Target) bool {
	if c.claim != nil && c.claim.nesting == hidesInner || !text.IsContainerID(c.name) {
		return false
	}
	known := d.known.get(c.name)
	if known != nil {
		*t = known.Target
	}
	return known != nil
}

// politeSession leaves a stopped Docker stopped. systemd keeps listening on its socket, and starts it for any caller.
func (d *docker) politeSession(ctx context.Context) error {
	if strings.HasSuffix(d.known.daemon.socket, "/run/docker.sock") && d.unitInode("docker.socket") != 0 {
		service := d.unitInode("docker.service")
		if service == 0 || service == d.service && time.Since(d.ended) < stopTime {
			return errAsleep
		}
		d.service = service
	}
	err := d.session(ctx)
	if errors.Is(err, errStreamEnded) {
		d.ended = time.Now()
	}
	return err
}

// unitInode returns zero for a system unit that has no cgroup.
func (d *docker) unitInode(unit string) uint64 {
	var st unix.Stat_t
	if unix.Stat(d.known.env.Paths.Cgroup+"/system.slice/"+unit, &st) != nil {
		return 0
	}
	return st.Ino
}
