package dockerapi

import (
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/workload"
)

// name returns a container's id and names.
func (cl *client) name(id string, names []string, labels map[string]string) workload.Target {
	t := adapter.Unnamed(cl.Orchestrator, id)
	t.Namespace = cl.namespace
	for _, name := range names {
		// A name with a slash inside is another container's link to this one.
		name = strings.TrimPrefix(name, "/")
		if name != "" && !strings.Contains(name, "/") {
			t.Name, t.Appname = name, name
			break
		}
	}
	for _, nameApp := range schedulers {
		if nameApp(&t, labels) {
			break
		}
	}
	if cl.Refine != nil {
		cl.Refine(&t, labels)
	}
	if t.Orchestrator == kubelet.Orchestrator {
		t.Run = id // The kubelet makes a new container for each run.
	}
	return t
}
