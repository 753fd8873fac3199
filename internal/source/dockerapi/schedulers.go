package dockerapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/workload"
)

// Compose is the orchestrator of the containers that a Compose project has started.
const Compose = "compose"

// schedulers take the app from whatever has started a container, whose own name changes with each deployment. Each
// reports whether the container is its own. One that deploys through another comes before it.
var schedulers = []func(t *workload.Target, labels map[string]string) bool{
	nameCoolify, nameSwarm, nameECS, nameNomad, nameCompose, nameDokku, nameKamal, nameBalena, nameGitLabJob,
}

// nameCoolify knows that Compose's project is the resource's random id. So is the service, with the time of the
// deployment behind it, unless the resource has a Compose file of its own.
func nameCoolify(t *workload.Target, labels map[string]string) bool {
	resource := labels["coolify.resourceName"]
	if resource == "" {
		return false
	}
	if !nameCompose(t, labels) || strings.HasPrefix(t.Entrypoint, t.Appname) {
		t.Entrypoint = ""
	}
	var environment, preview string
	if name := labels["coolify.environmentName"]; name != "production" {
		environment = name
	}
	if number := labels["coolify.pullRequestId"]; number != "" && number != "0" {
		preview, t.Entrypoint = "preview", strings.TrimSuffix(t.Entrypoint, "-pr-"+number)
	}
	t.Appname = dashed(labels["coolify.projectName"], resource, environment, preview)
	return true
}

func nameSwarm(t *workload.Target, labels map[string]string) bool {
	service := labels["com.docker.swarm.service.name"]
	if service == "" {
		return false
	}
	t.Appname = service
	if stack := labels["com.docker.stack.namespace"]; stack != "" {
		t.Appname, t.Entrypoint = stack, strings.TrimPrefix(service, stack+"_")
	}
	return true
}

func nameECS(t *workload.Target, labels map[string]string) bool {
	family := labels["com.amazonaws.ecs.task-definition-family"]
	if family == "" {
		return false
	}
	t.Appname, t.Entrypoint = family, labels["com.amazonaws.ecs.container-name"]
	t.Sandbox = t.Entrypoint == "~internal~ecs~pause"
	return true
}

func nameNomad(t *workload.Target, labels map[string]string) bool {
	const sandbox = "nomad_init"
	allocation := labels["com.hashicorp.nomad.alloc_id"]
	if allocation == "" {
		return false
	}
	t.Appname = strings.TrimSuffix(t.Appname, "-"+allocation)
	if t.Name == sandbox+"_"+allocation {
		t.Appname, t.Sandbox = sandbox, true
	}
	return true
}

// nameCompose does not take a container for a service only because Compose has built its image. Compose labels such an
// image with the project, the service and its own version, and a container that it starts with more.
func nameCompose(t *workload.Target, labels map[string]string) bool {
	const prefix = "com.docker.compose."
	app := workload.App{Appname: labels[prefix+"project"], Entrypoint: labels[prefix+"service"], Orchestrator: Compose}
	inherited := labels[prefix+"version"] != "" &&
		labels[prefix+"container-number"] == "" && labels[prefix+"oneoff"] == "" && labels[prefix+"config-hash"] == ""
	if app.Appname == "" || app.Entrypoint == "" || inherited {
		return false
	}
	if labels[prefix+"oneoff"] == "True" { // The failure of a `docker compose run` is none of the service's.
		app.Entrypoint += "-run"
	}
	t.App = app
	return true
}

func nameDokku(t *workload.Target, labels map[string]string) bool {
	app, purpose := labels["com.dokku.app-name"], labels["com.dokku.container-type"]
	if purpose == "deploy" {
		purpose = ""
	}
	purpose = cmp.Or(purpose, labels["com.dokku.process-type"])
	if app == "" || purpose == "" {
		return false
	}
	t.Appname, t.Entrypoint = app, purpose
	return true
}

// nameKamal also goes by the name, which ends in the version, since anyone may use Kamal's keys.
func nameKamal(t *workload.Target, labels map[string]string) bool {
	service, role := labels["service"], labels["role"]
	destination, hasDestination := labels["destination"] // It is empty without one.
	if service == "" || role == "" || !hasDestination || !strings.HasPrefix(t.Name, dashed(service, role, destination)+"-") {
		return false
	}
	t.Appname, t.Entrypoint = dashed(service, destination), role
	return true
}

func nameBalena(t *workload.Target, labels map[string]string) bool {
	service := labels["io.balena.service-name"]
	t.Appname = cmp.Or(service, t.Appname)
	return service != ""
}

func nameGitLabJob(t *workload.Target, labels map[string]string) bool {
	purpose := labels["com.gitlab.gitlab-runner.type"]
	if purpose == "" {
		return false
	}
	t.Appname, t.Entrypoint = "gitlab-job", purpose
	return true
}

// dashed joins the words that are not empty.
func dashed(words ...string) string {
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), "-")
}
