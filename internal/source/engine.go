package source

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

// engine follows a daemon that speaks Docker's API, as Podman also does. Its registry is by container id.
type engine struct {
	known        *registry
	orchestrator string
	// places returns where the runtime puts a container's cgroup unless told otherwise.
	places func(id string) []string
	// version starts the path of each call.
	version string
}

func (g *engine) session(ctx context.Context) error {
	if err := g.negotiate(ctx); err != nil {
		return err
	}
	// Events come first, so that nothing falls between them and the listing.
	stream, err := g.known.daemon.get(ctx, g.version+"/events?filters="+url.QueryEscape(`{"type":["container"]}`))
	if err != nil {
		return err
	}
	defer stream.Body.Close()
	all, err := g.list(ctx, "")
	if err != nil {
		return err
	}
	g.known.replace(all)
	g.known.daemon.setUp()
	return follow(ctx, g.known, engineEvents(stream.Body),
		func(e engineEvent) error { return g.handle(ctx, e) },
		func(ids []string) error { return g.lookUp(ctx, ids...) })
}

// negotiate takes the daemon's own version: no fixed one is accepted by both Docker 20.10 and 29.
func (g *engine) negotiate(ctx context.Context) error {
	reply, err := g.known.daemon.get(ctx, "/_ping")
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	// The podman-docker package links Docker's socket to Podman's, which would give every event twice.
	if g.orchestrator == byDocker && reply.Header.Get("Libpod-Api-Version") != "" {
		return errPodmanAsDocker
	}
	g.version = ""
	if major, minor, _ := strings.Cut(reply.Header.Get("Api-Version"), "."); isNumber(major) && isNumber(minor) {
		g.version = "/v" + major + "." + minor
	}
	return nil
}

// lookUp asks for some containers. The listing is used because, unlike an inspection, it has no environment
// variables in it and waits for no container's lock. One that is slow to start has its cgroup before it counts as
// running, hence all.
func (g *engine) lookUp(ctx context.Context, ids ...string) error {
	const idsPerCall = 64
	for some := range slices.Chunk(ids, idsPerCall) {
		found, err := g.list(ctx, "?all=1&filters="+url.QueryEscape(`{"id":["`+strings.Join(some, `","`)+`"]}`))
		if err != nil {
			return err
		}
		for id, c := range found {
			if err := g.known.put(id, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *engine) list(ctx context.Context, query string) (map[string]*container, error) {
	ctx, cancel := context.WithTimeout(ctx, g.known.env.requestTimeout)
	defer cancel()
	reply, err := g.known.daemon.get(ctx, g.version+"/containers/json"+query)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	found, err := g.decodeList(reply.Body)
	if err != nil {
		return nil, fmt.Errorf("list of containers: %w", clipped{err})
	}
	return found, nil
}

type engineContainer struct {
	ID            string `json:"Id"`
	Names         []string
	Image, Status string
	Labels        map[string]string
}

func (g *engine) decodeList(body io.Reader) (map[string]*container, error) {
	found := map[string]*container{}
	return found, decodeContainers(&cappedReader{Reader: body, left: maxListBytes}, func(listed *engineContainer) {
		if !text.IsContainerID(listed.ID) {
			return
		}
		if c := g.describe(*listed); g.known.admits(c) {
			g.known.env.setLabels(&c.Target, listed.Labels)
			found[listed.ID] = c
		}
	})
}

// describe returns a container without its labels.
func (g *engine) describe(listed engineContainer) *container {
	t := unnamed(g.orchestrator, listed.ID)
	t.Image = listed.Image
	for _, name := range listed.Names {
		// A name with a slash inside is another container's link to this one.
		if name = strings.TrimPrefix(name, "/"); name != "" && !strings.Contains(name, "/") {
			t.Name, t.Appname = name, name
			break
		}
	}
	t.Sandbox = g.orchestrator == byPodman && isPodmanInfra(t.Name)
	// The status reads "Up 2 minutes (healthy)" or "Up 1 second (health: starting)".
	if _, note, ok := strings.Cut(listed.Status, "("); ok {
		t.Health = health(strings.TrimPrefix(strings.TrimSuffix(note, ")"), "health: "))
	}

	project, service := listed.Labels["com.docker.compose.project"], listed.Labels["com.docker.compose.service"]
	if member := podMemberOf(listed.Labels); member.pod != "" && g.orchestrator == byDocker {
		member.name(&t)
	} else if project != "" && service != "" {
		t.App = workload.App{Appname: project, Entrypoint: service, Orchestrator: byCompose}
	}
	return &container{Target: t, places: g.places(listed.ID)}
}

func health(word string) string {
	if word == "starting" || word == "healthy" || word == "unhealthy" {
		return word
	}
	return ""
}
