// Package podman finds Podman's containers. podman.go names them through its socket, and storage.go from its files.
package podman

import (
	"cmp"
	"maps"
	"slices"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/dockerapi"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	orchestrator = "podman"
	rootUID      = "0"
)

// Socket is where root's Podman listens.
var Socket = &adapter.Setting{Flag: "podman.socket", Help: "Podman's socket.", Default: "/run/podman/podman.sock", Kind: adapter.Socket}

// Runtime claims libpod-ID.scope, libpod-ID and Quadlet's libpod-payload-ID. Its socket is often off and knows one
// user's containers only, so the names also come from each user's storage.
var Runtime = adapter.Runtime{
	Name: orchestrator, Orchestrators: []string{orchestrator, dockerapi.Compose}, Settings: []*adapter.Setting{Socket}, New: newAdapter,
}

type podman struct {
	env   *adapter.Env
	known *daemon.Containers
	// storages are by uid, and their entries by container id.
	storages map[string]*filecache.TargetCache
}

func newAdapter(e *adapter.Env) adapter.Adapter {
	p := &podman{env: e, storages: map[string]*filecache.TargetCache{}}
	p.known = dockerapi.Follow(e, e.Settings.Get(Socket), dockerapi.Dialect{
		Orchestrator: orchestrator,
		Slice:        "/machine.slice", ScopePrefix: "libpod-", Dir: "/libpod_parent", DirPrefix: "libpod-", Libpod: true,
		Refine: func(t *workload.Target, _ map[string]string) { t.Sandbox = isInfra(t.Name) },
	})
	a := p.known.Adapter()
	a.Match, a.Status = p.match, p.status
	return a
}

func (p *podman) match(c *cgrouptree.Cgroup) *adapter.Claim {
	id, ok := cgrouptree.ContainerID(c.Name, "libpod-", "libpod-payload-")
	if !ok {
		return nil
	}
	uid := cmp.Or(c.ManagerUID(), c.NumberAbove("user-", ".slice"), rootUID)
	lookup := p.known.NewNameLookup(id)
	var stored workload.Target
	return &adapter.Claim{Target: adapter.Unnamed(orchestrator, id), Name: func(t *workload.Target) {
		if lookup.Answer(t) && (p.known.Get(id) == nil || p.known.Daemon.IsUp()) {
			return
		}
		if uid == rootUID && p.known.Daemon.IsUp() {
			if lookup.Ask(t); t.Pending {
				return
			}
		}
		if found, ok := p.storage(uid).Get(id); ok {
			stored = *found
		}
		// What the socket said before it went off is richer, and holds until a rename.
		if stored.ID != "" && stored.Name != t.Name {
			*t = stored
		}
	}}
}

// status is down if the socket fails, or a storage that a workload needs. A socket that has never been there is no fault.
func (p *podman) status() workload.SourceStatus {
	maps.DeleteFunc(p.storages, func(_ string, s *filecache.TargetCache) bool { return !s.Needed() && !s.Reading() })
	if len(p.storages) == 0 {
		return p.known.Status()
	}
	for _, uid := range slices.Sorted(maps.Keys(p.storages)) {
		if status := p.storages[uid].Status(); status.State == workload.SourceDown {
			return status
		}
	}
	if socket := p.known.Daemon.Status(false); socket.State == workload.SourceDown {
		return socket
	}
	return adapter.Up
}

func (p *podman) storage(uid string) *filecache.TargetCache {
	if p.storages[uid] == nil {
		p.storages[uid] = newStorage(p.env, uid)
	}
	return p.storages[uid]
}
