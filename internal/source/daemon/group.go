package daemon

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/workload"
)

// maxSockets bounds the daemons of one runtime.
const maxSockets = 64

// A Group is the daemons of one runtime: the one at its flag's socket and, while that flag has its default, those that
// a search finds. A daemon that was found stays, so that its names survive its restart.
type Group struct {
	open    func(socket string) *Containers
	members []*Containers
	clients []adapter.Client
	// search is nil if the operator has chosen the socket.
	search *filecache.Reader[[]string]
	// searchDue says that the answer to the latest search has not been taken, and started that the daemons are wanted.
	searchDue, started bool
	inactive           []*workload.Inactive
}

// NewGroup calls open for each socket. candidates lists the host paths where others may be, and runs beside the step.
func NewGroup(e *adapter.Env, source string, socket *adapter.Setting, open func(socket string) *Containers, candidates func() []string) *Group {
	g := &Group{open: open}
	chosen := e.Settings.Get(socket)
	g.add(chosen)
	if chosen == e.HostPath(socket.Default) {
		found := &socketSet{env: e, sockets: []string{chosen}}
		g.search, g.searchDue = filecache.NewReader(e, source, "the folders of its sockets", func() ([]string, error) {
			return found.extend(candidates()), nil
		}), true
	}
	return g
}

func (g *Group) add(socket string) {
	member := g.open(socket)
	g.members = append(g.members, member)
	if member.Daemon != nil {
		g.clients = append(g.clients, member.Daemon)
	}
}

// Search looks for more daemons, once a step at most. A new cgroup is the time for it, since a daemon matters only once
// it has a container.
func (g *Group) Search() {
	if g.search == nil || !g.started {
		return
	}
	for sockets := g.search.Latest(); len(g.members) < len(sockets); {
		g.add(sockets[len(g.members)])
	}
	g.searchDue = g.search.Reading()
}

// Adapter returns the parts of an Adapter that are the same for every runtime with such daemons.
func (g *Group) Adapter() adapter.Adapter {
	return adapter.Adapter{Clients: g.listClients, Facts: g.takeFacts, Inactive: g.listInactive, Status: g.status, Stores: g.listStores}
}

func (g *Group) listClients() []adapter.Client {
	g.started = true
	if g.searchDue {
		g.Search()
	}
	return g.clients
}

func (g *Group) takeFacts() (all adapter.Facts) {
	for _, member := range g.members {
		facts := member.TakeFacts()
		all.Reports, all.Heard = append(all.Reports, facts.Reports...), append(all.Heard, facts.Heard...)
	}
	return all
}

func (g *Group) listInactive() []*workload.Inactive {
	g.inactive = g.inactive[:0]
	for _, member := range g.members {
		g.inactive = append(g.inactive, member.Inactive()...)
	}
	return g.inactive
}

func (g *Group) listStores() (stores []adapter.Store) {
	for _, member := range g.members {
		if member.Store != nil && member.Daemon.IsUp() {
			stores = append(stores, member.Store)
		}
	}
	return stores
}

// status is that of a daemon that fails, if there is one. The flag's socket is not missed while another is up.
func (g *Group) status() workload.SourceStatus {
	for _, member := range g.members {
		if status := member.Daemon.Status(false); status.State == workload.SourceDown {
			return status
		}
	}
	if g.IsUp() {
		return adapter.Up
	}
	return g.members[0].Status()
}

// Missed reports whether a workload has gone without a name from the daemons in this step.
func (g *Group) Missed() bool {
	return slices.ContainsFunc(g.members, (*Containers).Missed)
}

// IsUp reports whether any of the daemons is.
func (g *Group) IsUp() bool {
	return slices.ContainsFunc(g.members, func(member *Containers) bool { return member.Daemon.IsUp() })
}

// Follows reports whether a daemon that is up has the container, and so sends its events.
func (g *Group) Follows(key string) bool {
	return slices.ContainsFunc(g.members, func(member *Containers) bool { return member.Daemon.IsUp() && member.Get(key) != nil })
}

// Get is that of Containers, for the first daemon that has the container.
func (g *Group) Get(key string) *Container {
	return g.first(func(member *Containers) *Container { return member.Get(key) })
}

// At is that of Containers, for the first daemon that has a container there.
func (g *Group) At(c *cgrouptree.Cgroup) *Container {
	return g.first(func(member *Containers) *Container { return member.At(c) })
}

func (g *Group) first(find func(*Containers) *Container) *Container {
	for _, member := range g.members {
		if found := find(member); found != nil {
			return found
		}
	}
	return nil
}

// A GroupLookup is a NameLookup that asks every daemon of a Group.
type GroupLookup struct {
	group   *Group
	key     string
	lookups []*NameLookup
}

// NewNameLookup is for a cgroup that has just been found.
func (g *Group) NewNameLookup(key string) *GroupLookup {
	g.Search()
	return &GroupLookup{group: g, key: key}
}

// Name gives t the container's names, or asks for them.
func (l *GroupLookup) Name(t *workload.Target) {
	if !l.Answer(t) {
		l.Ask(t)
	}
}

// Answer overwrites t with a daemon's latest word, if there has been any.
func (l *GroupLookup) Answer(t *workload.Target) bool {
	return slices.ContainsFunc(l.all(), func(lookup *NameLookup) bool { return lookup.Answer(t) })
}

// Ask puts the question to the daemons.
func (l *GroupLookup) Ask(t *workload.Target) {
	for _, lookup := range l.all() {
		lookup.Ask(t)
	}
}

func (l *GroupLookup) all() []*NameLookup {
	for _, member := range l.group.members[len(l.lookups):] {
		l.lookups = append(l.lookups, member.NewNameLookup(l.key))
	}
	return l.lookups
}

// A socketSet has one path for each daemon. Two would count every event twice.
type socketSet struct {
	env     *adapter.Env
	sockets []string
}

// extend adds the candidates that are sockets, or may be but are forbidden. What it has returned never changes.
func (s *socketSet) extend(candidates []string) []string {
	for _, candidate := range candidates {
		socket, err := s.env.Confine(candidate)
		var info fs.FileInfo
		if err == nil {
			info, err = os.Stat(socket)
		} else {
			socket = candidate
		}
		isSocket := err == nil && info.Mode().Type() == fs.ModeSocket
		isSame := func(known string) bool {
			other, err := os.Stat(known)
			return known == socket || err == nil && os.SameFile(info, other)
		}
		if (isSocket || errors.Is(err, fs.ErrPermission)) && !slices.ContainsFunc(s.sockets, isSame) && len(s.sockets) < maxSockets {
			s.sockets = append(s.sockets, socket)
		}
	}
	return slices.Clip(s.sockets)
}
