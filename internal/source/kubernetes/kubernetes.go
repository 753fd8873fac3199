// Package kubernetes finds the containers of pods. cgroups.go reads their paths, and kubernetes.go asks their runtime
// for names. The rest does without a runtime: links.go reads the kubelet's log links, pods.go puts them together with
// what the API server says, and container.go names a cgroup by both. facts.go reports on runs, daemons.go adds to
// the reports of a runtime, and inactive.go lists the containers that are not running.
package kubernetes

import (
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/containerd"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/docker"
	"github.com/workloadexporter/workload_exporter/internal/source/kubeapi"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Runtime claims the containers under kubepods. Their runtime names them, or else the kubelet's log links do.
var Runtime = adapter.Runtime{Name: kubelet.Orchestrator, Orchestrators: []string{kubelet.Orchestrator}, New: newAdapter}

// API has the API server's settings and status. Runtime makes use of what it says.
var API = adapter.Runtime{
	Name: "kubernetes-api", Orchestrators: Runtime.Orchestrators,
	Settings: []*adapter.Setting{kubeapi.Node, kubeapi.Address, kubeapi.Credentials}, New: newAPIAdapter,
}

func newAPIAdapter(e *adapter.Env) adapter.Adapter {
	p := podsOf(e)
	if p.api != nil {
		clients := []adapter.Client{p.api}
		return adapter.Adapter{Clients: func() []adapter.Client { return clients }, Status: p.api.Status}
	}
	return adapter.Adapter{Status: func() workload.SourceStatus {
		status := adapter.Absent("--kubernetes.node is not set")
		if len(p.byUID) > 0 {
			status.Cure = "Set it to name apps after their owners, to get requests, and to tell a rollout or an eviction from a crash."
		}
		return status
	}}
}

type kubernetes struct {
	env        *adapter.Env
	pods       *pods
	containerd *daemon.Group
	docker     *daemon.Containers
	// firstSteps has the step in which each of the latest containers was first asked about.
	firstSteps daemon.Recent[uint64]
	// linksNeededAt is the latest step in which a container had no name from a daemon, and none to wait for.
	linksNeededAt uint64
	inactive      inactiveList
	openEnds      []*openEnd
}

// A question is put to one daemon that may have a container.
type question struct {
	nameLookup
	isUp func() bool
}

type nameLookup interface {
	Answer(*workload.Target) bool
	Ask(*workload.Target)
}

func newAdapter(e *adapter.Env) adapter.Adapter {
	k := &kubernetes{env: e, pods: podsOf(e), containerd: containerd.Containers(e), docker: docker.Containers(e)}
	return adapter.Adapter{Match: k.match, Facts: k.facts, Amend: k.amend, Inactive: k.listInactive, Status: k.status}
}

func (k *kubernetes) match(c *cgrouptree.Cgroup) *adapter.Claim {
	id, ok := containerID(c.Name)
	if !ok || !isKubepods(c.Name) && c.Ancestor(isKubepods) == nil {
		return nil
	}
	firstStep, known := k.firstSteps.Get(id)
	if !known {
		firstStep = k.env.Step
		k.firstSteps.Put(id, firstStep)
	}
	found := &container{cgroup: c, id: id, podUID: podUID(c.Parent.Name, c.Name)}
	one := k.pods.pod(found.podUID, true)
	one.memberPath, one.memberID, one.inVM = c.Path, id, one.inVM || strings.HasPrefix(c.Name, "kata_")
	questions, unnamed := k.questions(strings.TrimPrefix(c.Name, "kata_"), id), adapter.Unnamed(kubelet.Orchestrator, id)
	unnamed.Run = id
	return &adapter.Claim{Target: unnamed, Name: func(t *workload.Target) {
		k.pods.lookUp(found)
		if !k.nameByDaemon(t, found, questions) {
			k.nameByLinks(t, found, questions, k.env.MayWait(firstStep))
		}
		t.Run, t.Restarts, t.RestartsID = id, found.restarts, found.restartsID
		k.pods.addAPI(t, found.pod)
	}}
}

// questions are in the order of their chances. A bare id is most likely containerd's.
func (k *kubernetes) questions(name, id string) (questions []question) {
	if !strings.HasPrefix(name, "crio-") && !strings.HasPrefix(name, "docker-") {
		questions = append(questions, question{k.containerd.NewNameLookup(containerd.Key(containerd.CRINamespace, id)), k.containerd.IsUp})
	}
	if name == id || strings.HasPrefix(name, "docker-") {
		questions = append(questions, question{k.docker.NewNameLookup(id), k.docker.Daemon.IsUp})
	}
	return questions
}

func (k *kubernetes) nameByDaemon(t *workload.Target, c *container, questions []question) bool {
	for _, q := range questions {
		if q.Answer(t) {
			if c.pod.name == "" {
				c.pod.name, c.pod.namespace = t.Pod, t.Namespace
			}
			if q.isUp() {
				c.pod.followedAt = k.env.Step
			}
			return true
		}
	}
	return false
}

func (k *kubernetes) nameByLinks(t *workload.Target, c *container, questions []question, mayWait bool) {
	t.Sandbox = c.member.Sandbox
	if c.member.Pod != "" {
		c.member.Name(t)
	}
	t.Provisional = t.Entrypoint == ""
	readable := k.pods.folder.Err() == nil || c.pod.api != nil
	// While the links do the job, a daemon that is not there is not missed.
	if c.run == nil && len(questions) > 0 && (!readable || questions[0].isUp()) {
		questions[0].Ask(t)
	}
	// A link comes a moment after its cgroup, and until then a container looks like a sandbox.
	t.Pending = t.Pending || c.run == nil && readable && mayWait
	if !t.Pending && c.pod.api == nil {
		k.linksNeededAt = k.env.Step
	}
}

// isFollowed reports whether a daemon's own events tell of a container.
func (k *kubernetes) isFollowed(id string) bool {
	return k.containerd.Follows(containerd.Key(containerd.CRINamespace, id)) || k.docker.Daemon.IsUp() && k.docker.Get(id) != nil
}

// status is up while the links, the API or the daemons name the pods.
func (k *kubernetes) status() workload.SourceStatus {
	if k.pods.folder.Needed() && k.linksNeededAt != k.env.Step {
		return adapter.Up
	}
	return k.pods.folder.Status()
}
