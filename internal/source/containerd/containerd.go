// Package containerd finds and names containerd's containers. containerd.go describes one, places.go works out where its
// cgroup is, and state.go whether it runs. sockets.go finds the daemons, session.go lists the containers of one, and
// events.go keeps the list up to date. facts.go states what both say about runs. store.go asks for disk space, and cri.go does so for pods.
package containerd

import (
	"cmp"
	"encoding/json"
	"path"
	"strings"
	"time"

	containers "github.com/containerd/containerd/api/services/containers/v1"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/eru"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/workload"
)

const orchestrator = "containerd"

// CRINamespace is where containerd keeps the containers of pods.
const CRINamespace = "k8s.io"

// Socket is where the daemon listens.
var Socket = &adapter.Setting{
	Flag: "containerd.socket", Help: "containerd's socket. With the default, those of its config file, k3s, RKE2, k0s and MicroK8s are found too.", Default: "/run/containerd/containerd.sock",
	Kind: adapter.Socket, ConfigKey: "runtimes.containerd.socket",
}

// Runtime places the containers of every namespace but Docker's. Without the daemon it knows only Eru's and
// nerdctl's by their paths.
var Runtime = adapter.Runtime{
	Name: orchestrator, Orchestrators: []string{orchestrator, eru.Orchestrator, kubelet.Orchestrator}, Settings: []*adapter.Setting{Socket},
	New: func(e *adapter.Env) adapter.Adapter {
		d := containerdOf(e)
		a := d.known.Adapter()
		a.Match, a.Place = d.match, d.place
		return a
	},
}

// Containers returns the containers of every containerd, by Key.
func Containers(e *adapter.Env) *daemon.Group {
	return containerdOf(e).known
}

// Key tells a container from its namesakes in other namespaces.
func Key(namespace, id string) string {
	return namespace + "/" + id
}

type containerd struct {
	env          *adapter.Env
	eruNamespace string
	known        *daemon.Group
}

var containerdOf = adapter.OncePerEnv(func(e *adapter.Env) *containerd {
	d := &containerd{env: e, eruNamespace: e.Settings.Get(eru.Namespace)}
	d.known = daemon.NewGroup(e, orchestrator, Socket, d.follow, (&configFiles{env: e}).candidates)
	return d
})

func (d *containerd) match(c *cgrouptree.Cgroup) *adapter.Claim {
	d.known.Search()
	if namespace := d.eruNamespace; namespace != "" && c.Parent.Path == "/"+namespace {
		target := workload.Target{App: eru.App(c.Name), ID: c.Name, Kind: workload.Container, Name: c.Name, Namespace: namespace}
		return &adapter.Claim{Target: target, Name: d.known.NewNameLookup(Key(namespace, c.Name)).Name}
	}
	if id, ok := cgrouptree.ContainerID(c.Name, "nerdctl-"); ok {
		// The path does not tell the namespace, so the answer comes through place.
		return &adapter.Claim{Target: adapter.Unnamed(orchestrator, id), Name: d.known.NewNameLookup(Key("", id)).Name}
	}
	return nil
}

func (d *containerd) place(c *cgrouptree.Cgroup, claim *adapter.Claim, t *workload.Target) bool {
	known := d.known.At(c)
	if known == nil {
		return false
	}
	// Kubernetes asks for the names of those that it has claimed, and adds what the kubelet tells.
	if claim != nil && claim.Target.Orchestrator == kubelet.Orchestrator && known.Orchestrator == kubelet.Orchestrator {
		return false
	}
	*t = known.Target
	return true
}

// ociSpec is what is needed of a container's runtime spec. The rest holds secrets.
type ociSpec struct {
	Linux struct {
		CgroupsPath string
		Resources   struct{ CPU struct{ Shares uint64 } }
	}
	Annotations struct {
		Pod       string `json:"io.kubernetes.cri.sandbox-name"`
		Namespace string `json:"io.kubernetes.cri.sandbox-namespace"`
		Container string `json:"io.kubernetes.cri.container-name"`
	}
}

// describe returns a container with no places if its spec does not say where its cgroup is.
func (d *containerd) describe(namespace string, stored *containers.Container) *daemon.Container {
	var spec ociSpec
	_ = json.Unmarshal(stored.GetSpec().GetValue(), &spec) // Its task can still tell the place.

	id, labels := stored.GetID(), stored.GetLabels()
	name := cmp.Or(labels["nerdctl/name"], id)
	t := workload.Target{
		App: workload.App{Appname: name, Orchestrator: orchestrator},
		ID:  id, Kind: workload.Container, Name: name, Image: stored.GetImage(), Namespace: namespace,
		Created: timeOf(stored.GetCreatedAt()), CPUShares: spec.Linux.Resources.CPU.Shares,
	}
	member := kubelet.MemberOf(labels)
	if member.Pod == "" {
		// The pod was not made by a kubelet.
		member.Pod, member.Namespace, member.Container = spec.Annotations.Pod, spec.Annotations.Namespace, spec.Annotations.Container
	}
	setLabels := d.env.SetLabels
	if namespace == d.eruNamespace && labels["ERU"] == "1" {
		t.App, setLabels = eru.App(id), d.env.SetEruLabels
	} else if member.Pod != "" && namespace == CRINamespace { // Elsewhere, such labels have come with the image.
		member.Name(&t)
		t.Run = id // The kubelet makes a new container for each run.
	}
	setLabels(&t, labels)
	places := placesOf(spec.Linux.CgroupsPath)
	if len(places) == 1 && strings.Contains(stored.GetRuntime().GetName(), "kata") {
		dir, name := path.Split(places[0])
		places = []string{dir + "kata_" + name, places[0]}
	}
	return &daemon.Container{Target: t, Places: places}
}

// timeOf returns zero for a time that is not set.
func timeOf(stamp *timestamppb.Timestamp) time.Time {
	if stamp.GetSeconds() <= 0 {
		return time.Time{}
	}
	return stamp.AsTime()
}
