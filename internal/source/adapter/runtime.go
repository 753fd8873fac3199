// Package adapter is the seam between the runtimes and the Finder that puts their answers together. runtime.go is what
// a runtime provides. config.go and env.go are what it is given, and the other files help it to answer.
package adapter

import (
	"context"

	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A Runtime is one kind of thing that runs workloads. The flags, the values of --workload.sources and the statuses all
// come from a list of these.
type Runtime struct {
	// Name is that of its status, as in workload_exporter_source_up.
	Name string
	// Orchestrators are the values of the orchestrator label that its workloads can have.
	Orchestrators []string
	// Settings become flags.
	Settings []*Setting
	// New must touch no file or socket.
	New func(*Env) Adapter
}

// ByPath returns a runtime whose workloads are known by their cgroup paths alone. Its name is their orchestrator.
func ByPath(name string, match func(*cgrouptree.Cgroup) *Claim) Runtime {
	return Runtime{Name: name, Orchestrators: []string{name}, New: func(*Env) Adapter { return Adapter{Match: match} }}
}

// An Adapter is what a runtime can tell. Any of its functions may be nil. A step calls them in the order below, from
// one goroutine, and none may wait for a daemon.
type Adapter struct {
	// Match is called once for each new cgroup, and again if its landmarks change. It returns nil for one that is not the runtime's.
	Match func(c *cgrouptree.Cgroup) *Claim
	// Place is for a runtime that is told where its workloads are, which beats any claim that Match has made. It is
	// called for every cgroup at every step. If c is a workload, it overwrites t and returns true.
	Place func(c *cgrouptree.Cgroup, claim *Claim, t *workload.Target) bool
	// Clients lists what must run beside the steps. A client is started when it is first listed, and is stopped when it
	// no longer is, so a runtime can find daemons as they come and go.
	Clients func() []Client
	// Facts returns what the runtime has to state about runs since the last call.
	Facts func() Facts
	// Amend is given the reports of each runtime after it in the list, and may change them and add to them.
	Amend func([]Report) []Report
	// Inactive lists the workloads that are not running, and none while the runtime is down. Each keeps its pointer for as
	// long as it is unchanged, and an unchanged list its order, so that a thousand of them cost a step next to nothing.
	Inactive func() []*workload.Inactive
	// Timers lists those that start its workloads, and is nil while the runtime is down. An unchanged list is the same slice.
	Timers func() []workload.Timer
	// Status says whether the source of names works. A runtime that needs only paths has none.
	Status func() workload.SourceStatus
	// Stores lists the daemons that are up and can tell disk space.
	Stores func() []Store

	// NamesByCgroup gives its events and inactive workloads the names of their cgroups, which another runtime may claim,
	// as nspawn does a service's.
	NamesByCgroup bool
}

// A Client follows one daemon, in a goroutine of its own. It must be comparable, as a pointer is.
type Client interface {
	// Run returns when ctx ends.
	Run(ctx context.Context)
	// Tried is closed once the daemon has first answered, or failed to.
	Tried() <-chan struct{}
	// Nudge says that a step has passed.
	Nudge()
}

// A Claim makes a cgroup a workload.
type Claim struct {
	// Target is what the path alone tells.
	Target workload.Target
	// Name, if set, adds what the runtime knows to a copy of Target, at every step.
	Name    func(*workload.Target)
	Nesting Nesting
}

// Seals reports whether all that is inside the cgroup belongs to the claimed workload. c may be nil.
func (c *Claim) Seals() bool {
	return c != nil && c.Nesting == HidesInner
}

// Nesting says what happens when a workload holds others.
type Nesting int

// The kinds of nesting.
const (
	HidesInner       Nesting = iota // A container or VM: what is inside is in its totals.
	YieldsToAny                     // A unit.
	YieldsToReported                // The operator's own choice, which filtering out the inner ones brings back.
)

// Facts are a runtime's for one step.
type Facts struct {
	Reports []Report
	Heard   []runs.Heard
}

// A Report is a runtime's word on a run, with what it takes to find its workload among the targets.
type Report struct {
	runs.Report
	// Places are the paths that its cgroup is likely to have, the likeliest first.
	Places []string
}
