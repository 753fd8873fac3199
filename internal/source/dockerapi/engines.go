package dockerapi

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/workload"
)

// RootUID owns the containers of the system's daemon.
const RootUID = "0"

var userSocket = regexp.MustCompile(`/run/user/(\d+)/`)

// Engines are the daemons of one runtime: the one that its flag names, and those of users who run their own.
type Engines struct {
	// System is the daemon at the flag's socket. Its containers are by id.
	System *daemon.Containers

	env     *adapter.Env
	dialect Dialect
	group   *daemon.Group
	// found are the others, by uid. Each names only the cgroups of its own user.
	found map[string]*daemon.Containers
}

// NewEngines touches no file or socket.
func NewEngines(e *adapter.Env, socket *adapter.Setting, dialect Dialect) *Engines {
	es := &Engines{env: e, dialect: dialect, found: map[string]*daemon.Containers{}}
	es.group = daemon.NewGroup(e, dialect.Orchestrator, socket, es.open, es.candidates)
	return es
}

func (es *Engines) open(socket string) *daemon.Containers {
	uid := RootUID
	if match := userSocket.FindStringSubmatch(socket); match != nil {
		uid = match[1]
	}
	if es.System == nil {
		es.System = newClient(es.env, socket, uid, es.dialect).known
		return es.System
	}
	dialect := es.dialect
	dialect.Around, dialect.Source = nil, dialect.Source+":"+socket
	es.found[uid] = newClient(es.env, socket, uid, dialect).known
	return es.found[uid]
}

// ManagerOf returns the cgroup of a user's systemd.
func ManagerOf(uid string) string {
	return "/user.slice/user-" + uid + ".slice/user@" + uid + ".service"
}

// candidates takes no link for a user's socket, since that could lead to anyone's.
func (es *Engines) candidates() (sockets []string) {
	if es.dialect.OtherSockets != nil {
		sockets = es.dialect.OtherSockets()
	}
	uids, _ := filecache.ListNames(es.env, es.env.HostPath("/run/user")) // Without it there are no users' daemons.
	for _, uid := range uids {
		if !cgrouptree.IsNumber(uid) || uid == RootUID {
			continue
		}
		own := "/run/user/" + uid + "/" + es.dialect.UserSocket
		socket := es.env.HostPath(own)
		confined, _ := es.env.Confine(socket)
		info, err := os.Lstat(socket)
		isSocket := err == nil && info.Mode().Type() == os.ModeSocket && strings.HasSuffix(confined, own)
		if isSocket || os.IsPermission(err) && es.dialect.IsUsedBy != nil && es.dialect.IsUsedBy(uid) {
			sockets = append(sockets, socket)
		}
	}
	return sockets
}

// Search looks for daemons that have appeared.
func (es *Engines) Search() {
	es.group.Search()
}

// Adapter returns the parts of an Adapter that are the same for all runtimes that speak the API.
func (es *Engines) Adapter() adapter.Adapter {
	a := es.group.Adapter()
	a.Status = es.Status
	return a
}

// Status does not miss a user's daemon unless a container lacks its name: it ends whenever the user logs out.
func (es *Engines) Status() workload.SourceStatus {
	var failing string
	for uid, known := range es.found {
		if (known.Missed() || uid == RootUID) && known.Status().State == workload.SourceDown {
			failing = min(cmp.Or(failing, uid), uid)
		}
	}
	if failing != "" {
		return es.found[failing].Status()
	}
	status := es.System.Status()
	if status.State == workload.SourceAbsent && es.group.IsUp() {
		return adapter.Up
	}
	return status
}

// Root returns the container that root's daemon has under an id, if any.
func (es *Engines) Root(id string) *daemon.Container {
	c := es.System.Get(id)
	if other := es.found[RootUID]; c == nil && other != nil {
		return other.Get(id)
	}
	return c
}

// A Lookup gets the names of one cgroup from the system's daemon, which may in truth be a user's, or else from its user's.
type Lookup struct {
	engines *Engines
	id, uid string
	// own is nil until the user's daemon is found.
	system, own *daemon.NameLookup
}

// NewLookup is for a cgroup that has just been found.
func (es *Engines) NewLookup(id, uid string) *Lookup {
	es.Search()
	return &Lookup{engines: es, id: id, uid: uid, system: es.System.NewNameLookup(id)}
}

// Name gives t the container's names, or asks for them.
func (l *Lookup) Name(t *workload.Target) {
	if l.Answer(t) == nil {
		l.Ask(t)
	}
}

// Answer overwrites t with a daemon's latest word, and returns that daemon. It returns nil if there has been no word.
func (l *Lookup) Answer(t *workload.Target) *daemon.Containers {
	if l.system.Answer(t) {
		return l.engines.System
	}
	if l.own == nil && l.uid != RootUID {
		l.engines.Search() // A user's socket can appear with no new cgroup.
	}
	known := l.engines.found[l.uid]
	if l.own == nil && known != nil {
		l.own = known.NewNameLookup(l.id)
	}
	if l.own != nil && l.own.Answer(t) {
		return known
	}
	return nil
}

// Ask puts the question to the daemons that may have the container. It follows an Answer that gave nil.
func (l *Lookup) Ask(t *workload.Target) {
	if l.own != nil {
		l.own.Ask(t)
	}
	if l.own == nil || l.engines.System.Daemon.IsUp() {
		l.system.Ask(t)
	}
	if l.own == nil && l.uid != RootUID {
		t.Source = "" // The system's daemon seldom has a user's container, so nobody should wait for its word.
	}
}

// OwnIsUp reports whether the daemon of the container's user is.
func (l *Lookup) OwnIsUp() bool {
	known := l.engines.found[l.uid]
	return known != nil && known.Daemon.IsUp() || l.uid == RootUID && l.engines.System.Daemon.IsUp()
}
