// Package dockerapi follows daemons that speak Docker's API, as Podman also does. engines.go has those of a node,
// client.go is what is kept of one, and session.go is one connection to it.
// A session lists containers through calls.go, takes in replay.go and events.go, and has inspections.go run beside them.
// They fill in a record.go for each container, which names.go, schedulers.go and units.go name, and facts.go states
// what they say about its runs. objects.go bounds what a reply may cost. store.go and volumes.go ask for disk space, apart from the sessions.
package dockerapi

import (
	"context"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A Dialect is what differs between the runtimes that speak the API.
type Dialect struct {
	Orchestrator string
	// Source is what evidence calls the runtime.
	Source string
	// UserSocket is where a user's own daemon listens, below /run/user/UID.
	UserSocket string
	// IsUsedBy, if set, says whether a user whose socket is out of reach has a daemon. OtherSockets, if set, lists where
	// else root's may listen. Both run beside the step.
	IsUsedBy     func(uid string) bool
	OtherSockets func() []string
	// Unless told otherwise, the runtime puts a container in Slice/ScopePrefix+ID.scope with the systemd cgroup driver, and
	// in Dir/DirPrefix+ID with cgroupfs.
	Slice, ScopePrefix, Dir, DirPrefix string
	// Libpod is for Podman, whose listing has no health and whose events may tell neither of a stop nor of an OOM kill.
	Libpod bool
	// Refine, if set, has the last word on a container's names.
	Refine func(t *workload.Target, labels map[string]string)
	// ContainerdRoot, if set, returns the folder of the containerd at an address, unless the daemon runs its own.
	ContainerdRoot func(address string) (string, bool)
	// Accept, if set, can turn down a daemon by the header of its answer to a ping.
	Accept func(http.Header) error
	// Around, if set, is called in place of each session with the system's daemon, and may run it.
	Around func(ctx context.Context, session func(context.Context) error) error
}

// A client is what outlives the sessions with one daemon. Only they use it, but for known.
type client struct {
	Dialect
	env *adapter.Env
	// uid is the daemon's user. Unless that is root, manager is the cgroup of their systemd, and namespace that of the containers.
	uid, manager, namespace string
	// known is what steps see of records, by container id.
	known *daemon.Containers

	// records are of the containers that the daemon has listed. unlisted has those that only events have told of so far,
	// and those that have gone, whose events may still be on their way.
	records  map[string]*record
	unlisted daemon.Recent[*record]
	units    unitMembers
	// hungUp is a time from which all was heard until the daemon hung up. It is zero if the last session ended otherwise.
	hungUp time.Time
	// cgroupfs says that the runtime seems to use that cgroup driver.
	cgroupfs bool
}

func newClient(e *adapter.Env, socket, uid string, dialect Dialect) *client {
	cl := &client{Dialect: dialect, env: e, uid: uid, records: map[string]*record{}, units: unitMembers{}}
	if uid != RootUID {
		cl.manager, cl.namespace = ManagerOf(uid), adapter.UserNamespace(uid)
	}
	session := cl.follow
	if dialect.Around != nil {
		session = func(ctx context.Context) error { return dialect.Around(ctx, cl.follow) }
	}
	cl.known = daemon.NewContainers(e, dialect.Source, daemon.New(e, dialect.Orchestrator, socket, session))
	cl.known.Store = newStore(cl, socket)
	return cl
}

// find returns nil for a container that nothing has told of lately.
func (cl *client) find(id string) *record {
	if r := cl.records[id]; r != nil {
		return r
	}
	r, _ := cl.unlisted.Get(id)
	return r
}

// unlist is for a container that the daemon no longer has.
func (cl *client) unlist(id string) {
	cl.known.Release(id)
	if r := cl.find(id); r != nil && r.nextLook != nil {
		r.nextLook.Stop()
	}
	if r := cl.records[id]; r != nil {
		delete(cl.records, id)
		cl.unlisted.Put(id, r)
		cl.known.Remove(id)
	}
}

// publish shows a record to the steps. One that was never listed has to wait, since events mix up its labels.
func (cl *client) publish(r *record) error {
	if cl.records[r.ID] != r {
		return nil
	}
	return cl.known.Put(r.ID, cl.container(r))
}

// container returns the record as it is now.
func (cl *client) container(r *record) *daemon.Container {
	c := &daemon.Container{Target: r.Target, Places: cl.places(r.ID, r.cgroupParent)}
	c.Source, c.Slot = cl.Source, cl.slotOf(r)
	if state := r.inactivity(); state != "" {
		c.SetInactive(state)
	}
	return c
}

func (cl *client) report(r *record, fact runs.Report) {
	cl.known.Report(cl.container(r), fact)
}

func (cl *client) guessDriver() {
	_, err := os.Lstat(cl.env.Paths.Cgroup + cl.Dir)
	cl.cgroupfs = err == nil
}

// places returns where a container's cgroup is likely to be. parent is its --cgroup-parent, if any.
func (cl *client) places(id, parent string) []string {
	scope := "/" + cl.ScopePrefix + id + ".scope"
	switch {
	case parent == "" && cl.manager != "":
		return []string{cl.manager + "/user.slice" + scope}
	case parent == "":
		places := []string{cl.Slice + scope, cl.Dir + "/" + cl.DirPrefix + id}
		if cl.cgroupfs {
			slices.Reverse(places)
		}
		return places
	case !strings.HasSuffix(parent, ".slice"):
		return []string{path.Join("/", parent, cl.DirPrefix+id)}
	case strings.Contains(parent, "/"):
		return []string{path.Join("/", parent, scope)}
	default:
		return []string{cl.manager + cgrouptree.SlicePath(parent) + scope}
	}
}
