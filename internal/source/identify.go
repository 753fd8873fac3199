package source

import (
	"cmp"
	"slices"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

type cgroup = cgrouptree.Node[notes]

// notes are what is remembered of a cgroup from step to step.
type notes struct {
	matched, placed, filtered bool
	claim                     *adapter.Claim
	claimant                  *runtime
	// held is what the cgroup held when it was matched.
	held cgrouptree.Landmarks
	// user is the uid of whoever has been delegated the subtree, or empty for the system's.
	user string
	// used says that it has held a process. Until then, it is no workload.
	used bool
	// target is nil for a cgroup that is no workload.
	target *workload.Target

	assigned assignedID
	// dropped says that a filter or the limit has kept it out of the latest selection.
	dropped bool
}

// awaitsProcess reports whether the cgroup would be a workload, had it ever held a process.
func (n *notes) awaitsProcess() bool {
	return !n.used && (n.placed || n.claim != nil)
}

// An identifier asks the runtimes what each cgroup is.
type identifier struct {
	env               *adapter.Env
	matchers, placers []*runtime
	files             *procfs.FS
	// lastParent is the latest answer of parentIsUsed, which holds for the siblings that the walk visits next.
	lastParent parentUse
	// draft is where a target is put together, so that an unchanged one costs no allocation.
	draft workload.Target
}

func newIdentifier(e *adapter.Env, runtimes []*runtime) identifier {
	id := identifier{env: e, files: procfs.New(e.Paths, 0)}
	for _, r := range runtimes {
		if r.Match != nil {
			id.matchers = append(id.matchers, r)
		}
		if r.Place != nil {
			id.placers = append(id.placers, r)
		}
	}
	return id
}

// identify brings c's target up to date, and reports whether it changed.
func (id *identifier) identify(c *cgroup) bool {
	n := &c.Notes
	outdated := n.placed || n.held != c.Holds
	if !n.matched || n.held != c.Holds {
		id.match(c)
	}
	n.placed = id.place(c)
	c.Unit, c.Sealed = n.claim != nil, n.placed || n.claim.Seals() || n.claim != nil && c.HoldsSystem()
	if n.awaitsProcess() {
		n.used = id.parentIsUsed(c) && id.hasHeldProcess(c.Path)
	}
	switch {
	case !n.used:
		return false
	case n.placed:
		return id.setTarget(c)
	case n.claim == nil:
		n.target = nil
		return outdated
	case n.claim.Name != nil && n.claimant.wanted && !n.filtered:
		id.draft = n.claim.Target
		n.claimant.guard(func() { n.claim.Name(&id.draft) })
	case n.target == nil || outdated:
		id.draft = n.claim.Target
	default:
		return false
	}
	return id.setTarget(c) || outdated
}

type parentUse struct {
	parent *cgrouptree.Cgroup
	step   uint64
	used   bool
}

// parentIsUsed saves a look at each of a folder's thousands of empty cgroups.
func (id *identifier) parentIsUsed(c *cgroup) bool {
	if c.Inode == 0 { // It is not of the walk, and may be newer than the answer.
		return true
	}
	if last := &id.lastParent; last.parent != c.Parent || last.step != id.env.Step {
		*last = parentUse{parent: c.Parent, step: id.env.Step, used: id.hasHeldProcess(c.Parent.Path)}
	}
	return id.lastParent.used
}

// hasHeldProcess is also true where the files do not say, as for a cgroup that is gone.
func (id *identifier) hasHeldProcess(path string) bool {
	c, err := id.files.Cgroup(path)
	if err != nil {
		return true
	}
	defer c.Close()
	if populated, err := c.Populated(); populated || err != nil {
		return true
	}
	stat, _ := c.CPUStat() // The sampler says what is wrong with it.
	return stat.Usage != procfs.Some[uint64](0)
}

func (id *identifier) match(c *cgroup) {
	n := &c.Notes
	n.matched, n.held, n.filtered = true, c.Holds, !id.env.Passes(c.Path)
	n.user = c.ManagerUID()
	for _, r := range id.matchers {
		r.guard(func() { n.claim = r.Match(&c.Cgroup) })
		if n.claim != nil {
			n.claimant = r
			if t := &n.claim.Target; t.Namespace == "" && t.Orchestrator != kubelet.Orchestrator {
				t.Namespace = adapter.UserNamespace(n.user)
			}
			return
		}
	}
}

func (id *identifier) place(c *cgroup) (placed bool) {
	for _, r := range id.placers {
		r.guard(func() { placed = r.Place(&c.Cgroup, c.Notes.claim, &id.draft) })
		if placed {
			return true
		}
	}
	return false
}

// setTarget keeps the old pointer unless the draft differs from it.
func (id *identifier) setTarget(c *cgroup) (changed bool) {
	id.draft.Cgroup = c.Path
	id.draft.Appname = cmp.Or(id.draft.Appname, id.draft.ID)
	if c.Notes.target != nil && sameTarget(c.Notes.target, &id.draft) {
		return false
	}
	c.Notes.target = new(id.draft)
	return true
}

// sameTarget is written out because it runs for most workloads at every step. A test fails if it misses a field.
func sameTarget(a, b *workload.Target) bool {
	return a.App == b.App && a.ID == b.ID && a.Kind == b.Kind && a.Cgroup == b.Cgroup &&
		a.Name == b.Name && a.Image == b.Image && a.Namespace == b.Namespace && slices.Equal(a.Labels, b.Labels) &&
		a.Created.Equal(b.Created) && a.Health == b.Health && a.HealthGap == b.HealthGap && a.Restarts == b.Restarts && a.Pending == b.Pending && a.Stopped == b.Stopped &&
		a.RestartsID == b.RestartsID && a.Pod == b.Pod && a.OwnerKind == b.OwnerKind && a.Provisional == b.Provisional && a.CPURequest == b.CPURequest && a.MemoryRequest == b.MemoryRequest &&
		a.Paused == b.Paused && a.Source == b.Source && a.Run == b.Run && a.Slot == b.Slot && a.CPUShares == b.CPUShares &&
		a.PID == b.PID && a.PIDTime.Equal(b.PIDTime) && a.Payload == b.Payload && slices.Equal(a.Interfaces, b.Interfaces) &&
		a.Mirrored == b.Mirrored && slices.Equal(a.Macvtaps, b.Macvtaps) && a.Sandbox == b.Sandbox && a.Unbooted == b.Unbooted
}
