package collector

import (
	"cmp"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/workload"
)

const kubernetes = "kubernetes"

var cadvisorWorkloads = labelledBy(workloads, []string{"id", "image", "name"},
	func(_ *workload.Snapshot, w *workload.Workload) *workload.Target { return w.Target }, cadvisorLabels)

// cadvisorParents has a scope of its own, which no output goes through by item.
var cadvisorParents = labelledBy(
	list[workload.Workload]{scope: "parents", items: func(s *workload.Snapshot) []workload.Workload { return s.Parents }, readTime: workloads.readTime},
	cadvisorWorkloads.identity.names,
	func(_ *workload.Snapshot, w *workload.Workload) parentNames {
		return parentNames{w.App, w.Cgroup, w.Namespace, w.Pod}
	},
	func(common []string, p parentNames) labelSet {
		return cadvisorLabels(common, &workload.Target{App: p.app, Cgroup: p.cgroup, Namespace: p.namespace, Pod: p.pod})
	})

type parentNames struct {
	app                    workload.App
	cgroup, namespace, pod string
}

// cadvisorLabels returns the labels that every workload has, and those that depend on it.
func cadvisorLabels(common []string, t *workload.Target) labelSet {
	// Queries tell containers from the rest by these two.
	var image, name string
	if t.Kind == workload.Container {
		image, name = t.Image, cmp.Or(t.Name, t.ID)
	}
	names, values := slices.Clip(common), []string{t.Cgroup, image, name}

	own := slices.Clone(t.Labels)
	switch t.Orchestrator {
	case kubernetes:
		names, values = append(names, "container", "namespace", "pod"), kubeletLabelValues(t)
	case "compose":
		own = append(own, workload.Label{Key: "com.docker.compose.project", Value: t.Appname}, workload.Label{Key: "com.docker.compose.service", Value: t.Entrypoint})
	}
	// Of keys that clean to one name, the first in this order stays.
	slices.SortStableFunc(own, func(a, b workload.Label) int { return strings.Compare(a.Key, b.Key) })
	for _, label := range own {
		names, values = append(names, "container_label_"+strings.Map(labelNameRune, label.Key)), append(values, label.Value)
	}
	return newLabels(names, values...)
}

// kubeletLabelValues returns id, image, name, container, namespace and pod as the kubelet has them on containerd.
func kubeletLabelValues(t *workload.Target) []string {
	var image, name, container string
	if t.Kind == workload.Container {
		// Queries pick containers by image!="".
		image, name = cmp.Or(t.Image, "unknown"), t.ID
	}
	if !t.Sandbox {
		container = t.Entrypoint
	}
	return []string{t.Cgroup, image, name, container, t.Namespace, t.Pod}
}

func labelNameRune(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
		return r
	}
	return '_'
}
