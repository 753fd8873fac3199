package dockerapi

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	// infoLife spares the daemon a call for which it starts several programs.
	infoLife = time.Hour
	// maxMounts bounds the volumes of one container.
	maxMounts = 256
)

// A store asks one daemon for sizes. It is an adapter.Store.
type store struct {
	client *client
	// owner is set for a user's daemon.
	owner procfs.Maybe[uint32]
	info  atomic.Pointer[storeInfo]
}

type storeInfo struct {
	version string
	// root has the volumes and the logs.
	root, layerRoot string
	asked           time.Time
}

func newStore(cl *client, socket string) *store {
	s := &store{client: cl}
	if match := userSocket.FindStringSubmatch(socket); match != nil {
		uid, _ := strconv.ParseUint(match[1], 10, 32) // One that is too large becomes one that nobody has.
		s.owner = procfs.Some(uint32(uid))
	}
	return s
}

func (s *store) Name() string { return s.client.Orchestrator }

func (s *store) Key(id string, _ *workload.Target) (string, bool) {
	return id, s.client.known.Get(id) != nil
}

func (s *store) getInfo(ctx context.Context) (*storeInfo, error) {
	if info := s.info.Load(); info != nil && time.Since(info.asked) < infoLife {
		return info, nil
	}
	version, err := s.client.negotiate(ctx)
	if err != nil {
		return nil, err
	}
	var reply struct {
		DockerRootDir string
		DriverStatus  [16][2]string
		Containerd    struct{ Address string }
	}
	if err := s.get(ctx, version+"/info", &reply); err != nil {
		return nil, err
	}
	if len(reply.DockerRootDir) > limits.MaxPathBytes {
		return nil, limits.ErrNamesTooLong
	}
	info := &storeInfo{version: version, root: reply.DockerRootDir, layerRoot: reply.DockerRootDir, asked: time.Now()}
	inContainerd := slices.Contains(reply.DriverStatus[:], [2]string{"driver-type", "io.containerd.snapshotter.v1"})
	if inContainerd && s.client.ContainerdRoot != nil && !s.owner.OK {
		// Docker before 27 gives no address. Its packages start it with this one.
		if root, ok := s.client.ContainerdRoot(cmp.Or(reply.Containerd.Address, "/run/containerd/containerd.sock")); ok {
			info.layerRoot = root
		}
	}
	s.info.Store(info)
	return info, nil
}

func (s *store) get(ctx context.Context, target string, into any) error {
	reply, err := s.client.known.Daemon.GetSlow(ctx, target)
	if err != nil {
		return s.explain(ctx, err)
	}
	defer reply.Body.Close()
	return newObjectReader(reply.Body).decode(into)
}

// explain also forgets the daemon's version after a refusal, since it may have been replaced.
func (s *store) explain(ctx context.Context, err error) error {
	if daemon.IsNotFound(err) {
		return fs.ErrNotExist
	}
	if ctx.Err() == nil {
		s.info.Store(nil)
	}
	return err
}

// A sizedInspection is what is needed of a container's record with its size.
type sizedInspection struct {
	// SizeRw is -1 where the daemon could not measure it.
	SizeRw     *int64
	LogPath    string
	HostConfig struct{ LogConfig struct{ Type string } }
	Mounts     [maxMounts]struct{ Type, Name string }
}

// Measure asks for one container. A listing with sizes can block the daemon for minutes.
func (s *store) Measure(ctx context.Context, id string) (layer adapter.Layer, _ error) {
	info, err := s.getInfo(ctx)
	if err != nil {
		return layer, err
	}
	var found sizedInspection
	if err := s.get(ctx, info.version+"/containers/"+id+"/json?size=1", &found); err != nil {
		return layer, err
	}
	layer = adapter.Layer{Time: time.Now(), Root: info.layerRoot, LogFile: found.LogPath, LogOwner: s.owner}
	if found.SizeRw != nil && *found.SizeRw >= 0 {
		layer.Bytes = procfs.Some(uint64(*found.SizeRw))
	}
	if found.HostConfig.LogConfig.Type == "local" { // Docker does not give this driver's path.
		layer.LogFile = path.Join(info.root, "containers", id, "local-logs", "container.log")
	}
	for _, mount := range found.Mounts {
		if name, ok := s.volumeName(mount.Name); ok && mount.Type == "volume" {
			layer.Volumes = append(layer.Volumes, name)
		}
	}
	return layer, nil
}
