package dockerapi

import (
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Compose is the orchestrator of the containers that a Compose project has started.
const Compose = "compose"

// name returns a container's id and names.
func (d *Dialect) name(id string, names []string, labels map[string]string) workload.Target {
	t := adapter.Unnamed(d.Orchestrator, id)
	for _, name := range names {
		// A name with a slash inside is another container's link to this one.
		if name = strings.TrimPrefix(name, "/"); name != "" && !strings.Contains(name, "/") {
			t.Name, t.Appname = name, name
			break
		}
	}
	nameApp(&t, labels)
	if d.Refine != nil {
		d.Refine(&t, labels)
	}
	return t
}

// nameApp takes the app from whatever has started the container, whose own name then changes with each replacement.
func nameApp(t *workload.Target, labels map[string]string) {
	if service := labels["com.docker.swarm.service.name"]; service != "" {
		t.Appname = service
		if stack := labels["com.docker.stack.namespace"]; stack != "" {
			t.Appname, t.Entrypoint = stack, strings.TrimPrefix(service, stack+"_")
		}
	} else if family := labels["com.amazonaws.ecs.task-definition-family"]; family != "" {
		t.Appname, t.Entrypoint = family, labels["com.amazonaws.ecs.container-name"]
	} else if allocation := labels["com.hashicorp.nomad.alloc_id"]; allocation != "" {
		t.Appname = strings.TrimSuffix(t.Appname, "-"+allocation)
	} else if app, ok := composeApp(labels); ok {
		t.App = app
	}
}

// composeApp does not take a container for a service only because Compose has built its image. Compose labels such an image
// with the project, the service and its own version, and a container that it starts with more.
func composeApp(labels map[string]string) (workload.App, bool) {
	const prefix = "com.docker.compose."
	app := workload.App{Appname: labels[prefix+"project"], Entrypoint: labels[prefix+"service"], Orchestrator: Compose}
	inherited := labels[prefix+"version"] != "" &&
		labels[prefix+"container-number"] == "" && labels[prefix+"oneoff"] == "" && labels[prefix+"config-hash"] == ""
	return app, app.Appname != "" && app.Entrypoint != "" && !inherited
}

// Health returns the result of a health check, or nothing for any other word.
func Health(word string) string {
	if word == "starting" || word == "healthy" || word == "unhealthy" {
		return word
	}
	return ""
}
