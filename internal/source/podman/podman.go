// Package podman finds Podman's containers. podman.go names them through its socket, and storage.go from its files.
// roots.go finds those by config.go, and health.go reads the results of health checks there.
package podman

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/dockerapi"
	"github.com/workloadexporter/workload_exporter/workload"
)

const orchestrator = "podman"

// Socket is where root's Podman listens.
var Socket = &adapter.Setting{Flag: "podman.socket", Help: "Podman's socket.", Default: "/run/podman/podman.sock", Kind: adapter.Socket}

// Runtime claims libpod-ID.scope, libpod-ID and Quadlet's libpod-payload-ID. Each user has a socket, which is
// often off, so the names also come from each user's storage.
var Runtime = adapter.Runtime{
	Name: orchestrator, Orchestrators: []string{orchestrator, dockerapi.Compose}, Settings: []*adapter.Setting{Socket}, New: newAdapter,
}

type podman struct {
	env     *adapter.Env
	engines *dockerapi.Engines
	// storages are by uid.
	storages map[string]*storage
}

func newAdapter(e *adapter.Env) adapter.Adapter {
	p := &podman{env: e, storages: map[string]*storage{}}
	p.engines = dockerapi.NewEngines(e, Socket, dockerapi.Dialect{
		Orchestrator: orchestrator, Source: "Podman", Slice: "/machine.slice", ScopePrefix: "libpod-", Dir: "/libpod_parent", DirPrefix: "libpod-",
		UserSocket: "podman/podman.sock", Libpod: true,
		Refine: func(t *workload.Target, _ map[string]string) { nameHelper(t) },
	})
	a := p.engines.Adapter()
	a.Match, a.Status = p.match, p.status
	return a
}

// helperName is what Podman calls the container that holds a pod's namespaces, and the one that stands for a
// `kube play` service, unless it is told otherwise. The id in front is new for each pod.
var helperName = regexp.MustCompile(`^[0-9a-f]{12}-(infra|service)$`)

func nameHelper(t *workload.Target) {
	t.Sandbox = strings.HasSuffix(t.Name, "-infra")
	if match := helperName.FindStringSubmatch(t.Appname); match != nil {
		t.Appname = match[1]
	}
}

func (p *podman) match(c *cgrouptree.Cgroup) *adapter.Claim {
	id, ok := cgrouptree.ContainerID(c.Name, "libpod-", "libpod-payload-")
	if !ok {
		return nil
	}
	uid := cmp.Or(c.ManagerUID(), c.NumberAbove("user-", ".slice"), dockerapi.RootUID)
	lookup := p.engines.NewLookup(id, uid)
	unnamed := adapter.Unnamed(orchestrator, id)
	// With --cgroups=split, as in a Quadlet, the container is inside the unit that runs it.
	if strings.HasPrefix(c.Name, "libpod-payload-") && strings.HasSuffix(c.Parent.Name, ".service") {
		unnamed.Slot = dockerapi.UnitID(c.ManagerUID(), c.Parent.Name)
	}
	var last *workload.Target
	foundAt := p.env.Step
	return &adapter.Claim{Target: unnamed, Name: func(t *workload.Target) {
		defer func() { t.Slot = cmp.Or(unnamed.Slot, t.Slot) }()
		known := lookup.Answer(t)
		if known != nil && (known.Get(id) == nil || known.Daemon.IsUp()) {
			return
		}
		if known == nil && lookup.OwnIsUp() {
			lookup.Ask(t)
			if t.Pending {
				return
			}
		}
		s := p.storage(uid)
		s.health.want(id)
		files := s.Latest()
		// What the socket said before it went off is richer, and holds until a rename.
		last = cmp.Or(files.target(id), last)
		// The files may be slower than a step can wait, and the container gone by the next.
		t.Pending = t.Pending || last == nil && p.env.Step == foundAt && s.Late()
		if last != nil && last.Name != t.Name {
			source := t.Source
			*t = *last
			t.Source = source
			if uid != dockerapi.RootUID {
				t.Namespace = adapter.UserNamespace(uid)
			}
		}
		s.health.apply(t, files.health)
	}}
}

// status is down if root's socket fails, or a storage that a workload needs. A socket that has never been there is no fault.
func (p *podman) status() workload.SourceStatus {
	maps.DeleteFunc(p.storages, func(_ string, s *storage) bool { return s.IdleSteps() >= keptReads && !s.Reading() })
	needed := slices.DeleteFunc(slices.Sorted(maps.Keys(p.storages)), func(uid string) bool { return !p.storages[uid].Needed() })
	if len(needed) == 0 {
		return p.engines.Status()
	}
	for _, uid := range needed {
		if status := p.storages[uid].Status(); status.State == workload.SourceDown {
			return status
		}
	}
	if socket := p.engines.System.Daemon.Status(false); socket.State == workload.SourceDown {
		return socket
	}
	return adapter.Up
}

func (p *podman) storage(uid string) *storage {
	if p.storages[uid] == nil {
		p.storages[uid] = newStorage(p.env, uid)
	}
	return p.storages[uid]
}
