package source

import (
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

// criNamespace is where containerd keeps the containers of pods.
const criNamespace = "k8s.io"

// A podMember names a container of a pod.
type podMember struct {
	pod, namespace, container string
	sandbox                   bool
}

// podMemberOf reads the labels that the kubelet sets. The pod is empty for any other container.
func podMemberOf(labels map[string]string) podMember {
	return podMember{
		pod:       labels["io.kubernetes.pod.name"],
		namespace: labels["io.kubernetes.pod.namespace"],
		container: labels["io.kubernetes.container.name"],
		sandbox:   labels["io.cri-containerd.kind"] == "sandbox" || labels["io.kubernetes.docker.type"] == "podsandbox",
	}
}

func (m podMember) name(t *workload.Target) {
	if m.sandbox {
		m.container = "POD"
	}
	t.App = workload.App{Appname: m.pod, Entrypoint: m.container, Orchestrator: byKubernetes}
	t.Name, t.Namespace, t.Sandbox = m.container, m.namespace, m.sandbox
}

// kubernetes claims the containers under kubepods. Their runtime names them, or else the kubelet's log links do.
type kubernetes struct {
	*index[podMember]  // The links, by container id.
	containerd, docker *registry
}

func newKubernetes(e *env, containerd, docker *registry) *kubernetes {
	dir := e.hostPath("/var/log/containers")
	links := &index[podMember]{env: e, source: "kubernetes", dir: dir, read: func() (map[string]podMember, error) {
		names, err := e.listNames(dir)
		members := make(map[string]podMember, len(names))
		for _, name := range names {
			if id, member, ok := parseLogLink(name); ok {
				members[id] = member
			}
		}
		return members, err
	}}
	return &kubernetes{index: links, containerd: containerd, docker: docker}
}

func (k *kubernetes) match(c *cgroup) *claim {
	inPods := func(name string) bool { return strings.Contains(name, "kubepods") }
	// A runtime that manages cgroups itself takes the kubelet's SLICE:cri-containerd:ID for a directory's name.
	slice, id, literal := strings.Cut(c.name, ":cri-containerd:")
	if !literal || !inPods(slice) || !text.IsContainerID(id) {
		var ok bool
		if id, ok = containerID(c.name, "cri-containerd-", "crio-", "docker-", ""); !ok || c.ancestor(inPods) == nil {
			return nil
		}
	}

	var daemons []*inquiry
	if !strings.HasPrefix(c.name, "crio-") && !strings.HasPrefix(c.name, "docker-") {
		daemons = append(daemons, k.containerd.inquire(containerdKey(criNamespace, id)))
	}
	if c.name == id || strings.HasPrefix(c.name, "docker-") {
		daemons = append(daemons, k.docker.inquire(id))
	}
	var linked podMember
	firstStep := k.env.step
	return &claim{target: unnamed(byKubernetes, id), name: func(t *workload.Target) {
		for _, daemon := range daemons {
			if daemon.answer(t) {
				return
			}
		}
		if linked.pod == "" {
			linked, _ = k.get(id)
		}
		if linked.pod != "" {
			linked.name(t)
			return
		}
		if len(daemons) > 0 {
			daemons[0].ask(t) // A bare ID is most likely containerd's, and Docker's come with its events.
		}
		t.Pending = t.Pending || k.last.err == nil && k.env.mayWait(firstStep)
	}}
}

// parseLogLink reads POD_NAMESPACE_CONTAINER-ID.log. None of the names can hold an underscore.
func parseLogLink(name string) (id string, member podMember, ok bool) {
	name, isLog := strings.CutSuffix(name, ".log")
	dash := strings.LastIndexByte(name, '-')
	if !isLog || dash < 0 {
		return "", member, false
	}
	id, parts := name[dash+1:], strings.Split(name[:dash], "_")
	if !text.IsContainerID(id) || len(parts) != 3 || parts[0] == "" {
		return "", member, false
	}
	return id, podMember{pod: parts[0], namespace: parts[1], container: parts[2]}, true
}
