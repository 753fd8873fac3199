// Package dockerapi follows a daemon that speaks Docker's API, as Podman also does. client.go lists its containers,
// events.go keeps the list up to date, and jsonlist.go bounds what a reply may cost.
package dockerapi

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Compose is the orchestrator of the containers that a Compose project has started.
const Compose = "compose"

// A Dialect is what differs between the runtimes that speak the API.
type Dialect struct {
	Orchestrator string
	// Places returns where the runtime puts a container's cgroup unless told otherwise.
	Places func(id string) []string
	// Refine, if set, has the last word on a container's names.
	Refine func(t *workload.Target, labels map[string]string)
	// Accept, if set, can turn down a daemon by the header of its answer to a ping.
	Accept func(http.Header) error
	// Around, if set, is called in place of each session, and may run it.
	Around func(ctx context.Context, session func(context.Context) error) error
}

type client struct {
	Dialect
	env *adapter.Env
	// known is by container id.
	known *daemon.Containers
	// version starts the path of each call.
	version string
}

// Follow returns the containers of the daemon at a socket, by id. They are kept up to date while their Daemon runs.
func Follow(e *adapter.Env, socket string, dialect Dialect) *daemon.Containers {
	return newClient(e, socket, dialect).known
}

func newClient(e *adapter.Env, socket string, dialect Dialect) *client {
	cl := &client{Dialect: dialect, env: e}
	session := cl.session
	if dialect.Around != nil {
		session = func(ctx context.Context) error { return dialect.Around(ctx, cl.session) }
	}
	cl.known = daemon.NewContainers(e, daemon.New(e, dialect.Orchestrator, socket, session))
	return cl
}

func (cl *client) session(ctx context.Context) error {
	if err := cl.negotiate(ctx); err != nil {
		return err
	}
	// Events come first, so that nothing falls between them and the listing.
	stream, err := cl.known.Daemon.Get(ctx, cl.version+"/events?filters="+url.QueryEscape(`{"type":["container"]}`))
	if err != nil {
		return err
	}
	defer stream.Body.Close()
	all, err := cl.list(ctx, "")
	if err != nil {
		return err
	}
	cl.known.Replace(all)
	cl.known.Daemon.SetUp()
	return daemon.Follow(ctx, cl.known, eventDecoder(stream.Body),
		func(e event) error { return cl.handle(ctx, e) },
		func(ids []string) error { return cl.lookUp(ctx, ids...) })
}

// negotiate takes the daemon's own version: no fixed one is accepted by both Docker 20.10 and 29.
func (cl *client) negotiate(ctx context.Context) error {
	reply, err := cl.known.Daemon.Get(ctx, "/_ping")
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if cl.Accept != nil {
		if err := cl.Accept(reply.Header); err != nil {
			return err
		}
	}
	cl.version = ""
	if major, minor, _ := strings.Cut(reply.Header.Get("Api-Version"), "."); cgrouptree.IsNumber(major) && cgrouptree.IsNumber(minor) {
		cl.version = "/v" + major + "." + minor
	}
	return nil
}

// lookUp asks for some containers. The listing is used because, unlike an inspection, it has no environment
// variables in it and waits for no container's lock. One that is slow to start has its cgroup before it counts as
// running, hence all.
func (cl *client) lookUp(ctx context.Context, ids ...string) error {
	const idsPerCall = 64
	for some := range slices.Chunk(ids, idsPerCall) {
		found, err := cl.list(ctx, "?all=1&filters="+url.QueryEscape(`{"id":["`+strings.Join(some, `","`)+`"]}`))
		if err != nil {
			return err
		}
		for id, c := range found {
			if err := cl.known.Put(id, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (cl *client) list(ctx context.Context, query string) (map[string]*daemon.Container, error) {
	ctx, cancel := context.WithTimeout(ctx, cl.env.RequestTimeout)
	defer cancel()
	reply, err := cl.known.Daemon.Get(ctx, cl.version+"/containers/json"+query)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	found, err := cl.decodeList(reply.Body)
	if err != nil {
		return nil, fmt.Errorf("list of containers: %w", daemon.Clip(err))
	}
	return found, nil
}

type listedContainer struct {
	ID            string `json:"Id"`
	Names         []string
	Image, Status string
	Created       int64
	Labels        map[string]string
}

func (cl *client) decodeList(body io.Reader) (map[string]*daemon.Container, error) {
	found := map[string]*daemon.Container{}
	return found, DecodeContainers(&cappedReader{Reader: body, left: limits.MaxListBytes}, func(listed *listedContainer) {
		if !text.IsContainerID(listed.ID) {
			return
		}
		if c := cl.describe(*listed); cl.known.Admits(c) {
			cl.env.SetLabels(&c.Target, listed.Labels)
			found[listed.ID] = c
		}
	})
}

// describe returns a container without its labels.
func (cl *client) describe(listed listedContainer) *daemon.Container {
	c := &daemon.Container{Target: adapter.Unnamed(cl.Orchestrator, listed.ID), Places: cl.Places(listed.ID)}
	t := &c.Target
	t.Image = listed.Image
	if listed.Created > 0 {
		t.Created = time.Unix(listed.Created, 0)
	}
	for _, name := range listed.Names {
		// A name with a slash inside is another container's link to this one.
		if name = strings.TrimPrefix(name, "/"); name != "" && !strings.Contains(name, "/") {
			t.Name, t.Appname = name, name
			break
		}
	}
	// The status reads "Up 2 minutes (healthy)" or "Up 1 second (health: starting)".
	if _, note, ok := strings.Cut(listed.Status, "("); ok {
		t.Health = health(strings.TrimPrefix(strings.TrimSuffix(note, ")"), "health: "))
	}

	project, service := listed.Labels["com.docker.compose.project"], listed.Labels["com.docker.compose.service"]
	if project != "" && service != "" {
		t.App = workload.App{Appname: project, Entrypoint: service, Orchestrator: Compose}
	}
	if cl.Refine != nil {
		cl.Refine(t, listed.Labels)
	}
	return c
}

func health(word string) string {
	if word == "starting" || word == "healthy" || word == "unhealthy" {
		return word
	}
	return ""
}
