// Package kubernetes finds the containers of pods. cgroups.go reads their paths, and kubernetes.go asks their runtime
// for names. The rest does without a runtime: links.go reads the kubelet's log links, pods.go remembers them,
// container.go names a cgroup by them, and events.go tells of the starts that only they show.
package kubernetes

import (
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/containerd"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/docker"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Runtime claims the containers under kubepods. Their runtime names them, or else the kubelet's log links do.
var Runtime = adapter.Runtime{Name: kubelet.Orchestrator, Orchestrators: []string{kubelet.Orchestrator}, New: newAdapter}

type kubernetes struct {
	env        *adapter.Env
	pods       *pods
	containerd *daemon.Group
	docker     *daemon.Containers
	// firstSteps has the step in which each of the latest containers was first asked about.
	firstSteps daemon.Recent[uint64]
	// linksNeededAt is the latest step in which a container had no name from a daemon, and none to wait for.
	linksNeededAt uint64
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
	k := &kubernetes{env: e, pods: newPods(e), containerd: containerd.Containers(e), docker: docker.Containers(e)}
	return adapter.Adapter{Match: k.match, Events: k.events, Status: k.status}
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
	questions := k.questions(strings.TrimPrefix(c.Name, "kata_"), id)
	return &adapter.Claim{Target: adapter.Unnamed(kubelet.Orchestrator, id), Name: func(t *workload.Target) {
		k.pods.lookUp(found)
		if !k.nameByDaemon(t, found, questions) {
			k.nameByLinks(t, found, questions, k.env.MayWait(firstStep))
		}
		if found.restarts.OK {
			t.Restarts = found.restarts
		}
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
			if c.pod != nil && q.isUp() {
				c.pod.followedAt = k.env.Step
			}
			return true
		}
	}
	return false
}

func (k *kubernetes) nameByLinks(t *workload.Target, c *container, questions []question, mayWait bool) {
	if c.member.Pod != "" {
		c.member.Name(t)
	}
	readable := k.pods.folder.Err() == nil
	// While the links do the job, a daemon that is not there is not missed.
	if !c.linked && len(questions) > 0 && (!readable || questions[0].isUp()) {
		questions[0].Ask(t)
	}
	// A link comes a moment after its cgroup, and until then a container looks like a sandbox.
	if t.Pending = t.Pending || !c.linked && readable && mayWait; !t.Pending {
		k.linksNeededAt = k.env.Step
	}
}

// isFollowed reports whether a daemon's own events tell of a container.
func (k *kubernetes) isFollowed(id string) bool {
	return k.containerd.Follows(containerd.Key(containerd.CRINamespace, id)) || k.docker.Daemon.IsUp() && k.docker.Get(id) != nil
}

// status is up while either the links or the daemons name the pods.
func (k *kubernetes) status() workload.SourceStatus {
	if k.pods.folder.Needed() && k.linksNeededAt != k.env.Step {
		return adapter.Up
	}
	return k.pods.folder.Status()
}
