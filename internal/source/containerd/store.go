package containerd

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"time"

	containers "github.com/containerd/containerd/api/services/containers/v1"
	introspection "github.com/containerd/containerd/api/services/introspection/v1"
	snapshots "github.com/containerd/containerd/api/services/snapshots/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A store asks one daemon for sizes. It is an adapter.Store.
type store struct {
	follower *follower
}

func (s *store) Name() string { return orchestrator }

func (s *store) Key(id string, t *workload.Target) (string, bool) {
	key := Key(t.Namespace, id)
	if t.Orchestrator == kubelet.Orchestrator {
		key = Key(CRINamespace, id)
	}
	return key, s.follower.known.Get(key) != nil
}

// Inventory is empty, since containerd has no volumes, and each of its snapshotters has a root of its own.
func (s *store) Inventory(context.Context) (adapter.Inventory, error) {
	return adapter.Inventory{}, nil
}

func (s *store) Measure(ctx context.Context, key string) (layer adapter.Layer, _ error) {
	c := s.follower.known.Get(key)
	if c == nil {
		return layer, fs.ErrNotExist
	}
	namespace, id, _ := strings.Cut(key, "/")
	err := s.follower.withConnection(ctx, func(conn grpc.ClientConnInterface) (err error) {
		if c.Orchestrator == kubelet.Orchestrator {
			layer, err = askCRI(ctx, conn, id)
			layer.LogFile = fmt.Sprintf("/var/log/containers/%s_%s_%s-%s.log", c.Appname, c.Namespace, c.Entrypoint, id)
		} else {
			layer, err = askSnapshotter(metadata.AppendToOutgoingContext(ctx, "containerd-namespace", namespace), conn, id)
		}
		if status.Code(err) == codes.NotFound {
			return fs.ErrNotExist
		}
		return err
	})
	return layer, err
}

func askSnapshotter(ctx context.Context, conn grpc.ClientConnInterface, id string) (layer adapter.Layer, _ error) {
	reply, err := containers.NewContainersClient(conn).Get(ctx, &containers.GetContainerRequest{ID: id})
	stored := reply.GetContainer()
	if err != nil || stored.GetSnapshotKey() == "" { // Without one, it runs in a folder of the host.
		return layer, err
	}
	usage, err := snapshots.NewSnapshotsClient(conn).Usage(ctx, &snapshots.UsageRequest{Snapshotter: stored.GetSnapshotter(), Key: stored.GetSnapshotKey()})
	if err != nil {
		return layer, err
	}
	layer = adapter.Layer{Bytes: procfs.Some(uint64(max(usage.GetSize(), 0))), Time: time.Now()}

	filter := fmt.Sprintf(`type==io.containerd.snapshotter.v1,id==%q`, stored.GetSnapshotter())
	plugins, _ := introspection.NewIntrospectionClient(conn).Plugins(ctx, &introspection.PluginsRequest{Filters: []string{filter}}) // The size is worth having alone.
	for _, plugin := range plugins.GetPlugins() {
		layer.Root = plugin.GetExports()["root"]
	}
	return layer, nil
}
