// Package kubernetes finds the containers of pods.
package kubernetes

import (
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/containerd"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/docker"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Runtime claims the containers under kubepods. Their runtime names them, or else the kubelet's log links do.
var Runtime = adapter.Runtime{Name: "kubernetes", Orchestrators: []string{kubelet.Orchestrator}, New: newAdapter}

type kubernetes struct {
	env *adapter.Env
	// links are by container id.
	links              *filecache.Cache[kubelet.Member]
	containerd, docker *daemon.Containers
}

func newAdapter(e *adapter.Env) adapter.Adapter {
	dir := e.HostPath("/var/log/containers")
	links := filecache.New(e, "kubernetes", dir, func() (map[string]kubelet.Member, error) {
		names, err := filecache.ListNames(e, dir)
		members := make(map[string]kubelet.Member, len(names))
		for _, name := range names {
			if id, member, ok := parseLogLink(name); ok {
				members[id] = member
			}
		}
		return members, err
	})
	k := &kubernetes{env: e, links: links, containerd: containerd.Containers(e), docker: docker.Containers(e)}
	return adapter.Adapter{Match: k.match, Status: links.Status}
}

func (k *kubernetes) match(c *cgrouptree.Cgroup) *adapter.Claim {
	inPods := func(name string) bool { return strings.Contains(name, "kubepods") }
	// A runtime that manages cgroups itself takes the kubelet's SLICE:cri-containerd:ID for a directory's name.
	slice, id, literal := strings.Cut(c.Name, ":cri-containerd:")
	if !literal || !inPods(slice) || !text.IsContainerID(id) {
		var ok bool
		if id, ok = cgrouptree.ContainerID(c.Name, "cri-containerd-", "crio-", "docker-", ""); !ok || c.Ancestor(inPods) == nil {
			return nil
		}
	}

	var lookups []*daemon.NameLookup
	if !strings.HasPrefix(c.Name, "crio-") && !strings.HasPrefix(c.Name, "docker-") {
		lookups = append(lookups, k.containerd.NewNameLookup(containerd.Key(containerd.CRINamespace, id)))
	}
	if c.Name == id || strings.HasPrefix(c.Name, "docker-") {
		lookups = append(lookups, k.docker.NewNameLookup(id))
	}
	var linked kubelet.Member
	firstStep := k.env.Step
	return &adapter.Claim{Target: adapter.Unnamed(kubelet.Orchestrator, id), Name: func(t *workload.Target) {
		for _, lookup := range lookups {
			if lookup.Answer(t) {
				return
			}
		}
		if linked.Pod == "" {
			linked, _ = k.links.Get(id)
		}
		if linked.Pod != "" {
			linked.Name(t)
			return
		}
		if len(lookups) > 0 {
			lookups[0].Ask(t) // A bare ID is most likely containerd's, and Docker's come with its events.
		}
		t.Pending = t.Pending || k.links.Err() == nil && k.env.MayWait(firstStep)
	}}
}

// parseLogLink reads POD_NAMESPACE_CONTAINER-ID.log. None of the names can hold an underscore.
func parseLogLink(name string) (id string, member kubelet.Member, ok bool) {
	name, isLog := strings.CutSuffix(name, ".log")
	dash := strings.LastIndexByte(name, '-')
	if !isLog || dash < 0 {
		return "", member, false
	}
	id, parts := name[dash+1:], strings.Split(name[:dash], "_")
	if !text.IsContainerID(id) || len(parts) != 3 || parts[0] == "" {
		return "", member, false
	}
	return id, kubelet.Member{Pod: parts[0], Namespace: parts[1], Container: parts[2]}, true
}
