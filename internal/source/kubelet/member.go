// Package kubelet names the containers of pods, whichever runtime runs them.
package kubelet

import (
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// Orchestrator marks the containers of pods.
const Orchestrator = "kubernetes"

// A Member names a container of a pod.
type Member struct {
	Pod, Namespace, Container string
	Sandbox                   bool
}

// MemberOf reads the labels that the kubelet sets. The pod is empty for any other container.
func MemberOf(labels map[string]string) Member {
	return Member{
		Pod:       labels["io.kubernetes.pod.name"],
		Namespace: labels["io.kubernetes.pod.namespace"],
		Container: labels["io.kubernetes.container.name"],
		Sandbox:   labels["io.cri-containerd.kind"] == "sandbox" || labels["io.kubernetes.docker.type"] == "podsandbox",
	}
}

// Name gives t the member's names.
func (m Member) Name(t *workload.Target) {
	if m.Sandbox {
		m.Container = runs.SandboxEntrypoint
	}
	t.App = workload.App{Appname: m.Pod, Entrypoint: m.Container, Orchestrator: Orchestrator}
	t.Name, t.Namespace, t.Pod, t.Sandbox = m.Container, m.Namespace, m.Pod, m.Sandbox
}
