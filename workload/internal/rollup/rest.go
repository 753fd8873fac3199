package rollup

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
)

const (
	// maxTopLevel is how many top-level cgroups have a rest of their own.
	maxTopLevel = 64
	// maxListed is how many children of one cgroup are looked at.
	maxListed = 4096
)

// AppCPU tells how much CPU time has been put on apps so far. The sums never fall.
type AppCPU interface {
	Named(topLevel string) time.Duration
	NamedTotal() time.Duration
}

// A Remainder has the fields of the public type Rest, which says what they mean.
type Remainder struct {
	Cgroup     string
	CPUTime    procfs.Maybe[time.Duration]
	Cores      procfs.Maybe[float64]
	WorkingSet procfs.Maybe[uint64]
}

// Rest keeps what the node uses beyond its apps, by top-level cgroup. A step calls Begin and then End.
type Rest struct {
	tree *Tree
	apps AppCPU
	// tops are in the order of their paths. root is the node less all of them.
	tops []*topLevel
	root restCounter
	// listedAll says that tops has had every top-level cgroup, so that any other is new.
	listedAll bool
}

type topLevel struct {
	restCounter
	path     string
	inode    uint64
	ancestor *Ancestor
	// unsettled says that a workload's CPU time could not be read in this step, and will go to its app later.
	unsettled bool
	// workingSet is that of its workloads.
	workingSet uint64
}

// NewRest returns a Rest that reads through tree.
func NewRest(tree *Tree, apps AppCPU) *Rest {
	return &Rest{tree: tree, apps: apps}
}

// Begin reads the top-level cgroups. It comes right after the node's own times are read, and before any workload's.
func (r *Rest) Begin() {
	r.tops = slices.DeleteFunc(r.tops, func(top *topLevel) bool {
		r.read(top)
		if top.ancestor.gone() {
			r.root.balance += top.balance
		}
		return top.ancestor.gone()
	})
	cgroups, err := r.tree.reader.FS.Children("/", maxListed)
	if !errors.Is(err, procfs.ErrTooLarge) {
		r.tree.Gaps.Add(gaps.Node, err)
	}
	cgroups = slices.DeleteFunc(cgroups, func(cgroup string) bool { return r.find(cgroup) != nil })
	slices.SortFunc(cgroups, slicesFirst)
	room := min(len(cgroups), maxTopLevel-len(r.tops))
	for _, cgroup := range cgroups[:room] {
		top := &topLevel{path: cgroup}
		if r.listedAll {
			top.used, top.named = procfs.Some[time.Duration](0), r.apps.Named(cgroup)
		}
		r.read(top)
		if !top.ancestor.gone() {
			r.tops = append(r.tops, top)
		}
	}
	slices.SortFunc(r.tops, func(a, b *topLevel) int { return strings.Compare(a.path, b.path) })
	r.listedAll = err == nil && room == len(cgroups)
}

// slicesFirst keeps a place for systemd's slices on a node that has too many top-level cgroups.
func slicesFirst(a, b string) int {
	rank := func(cgroup string) int {
		if strings.HasSuffix(cgroup, ".slice") {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
}

func (r *Rest) read(top *topLevel) {
	a := r.tree.ancestor(top.path)
	r.tree.readAncestor(a)
	if a.failure != nil && !a.gone() {
		r.tree.Gaps.Add(gaps.Cgroup, a.failure)
	}
	if a.inode != 0 && a.inode != top.inode {
		if top.inode != 0 {
			top.used.Value = 0 // Another cgroup has taken its path.
		}
		top.inode = a.inode
	}
	top.ancestor, top.unsettled, top.workingSet = a, false, 0
}

func (r *Rest) find(cgroup string) *topLevel {
	if i := slices.IndexFunc(r.tops, func(top *topLevel) bool { return top.path == cgroup }); i >= 0 {
		return r.tops[i]
	}
	return nil
}

// A Use is what a step has read of one running workload.
type Use struct {
	TopLevel string
	CPUKnown bool
	// WorkingSet is zero unless it has a series.
	WorkingSet uint64
}

// End returns the rest of "/" and of each top-level cgroup. The step must have put its CPU time on the apps.
func (r *Rest) End(workloads []Use) []Remainder {
	node, now := &r.tree.reader.Node, r.tree.reader.Step.Began.Uptime
	rootMemory, rootCPUKnown := node.WorkingSet(), node.Stat.Times.OK
	for _, w := range workloads {
		rootMemory = less(rootMemory, w.WorkingSet)
		if top := r.find(w.TopLevel); top != nil {
			top.workingSet, top.unsettled = top.workingSet+w.WorkingSet, top.unsettled || !w.CPUKnown
		}
	}

	all := make([]Remainder, 1, 1+len(r.tops))
	continued := r.root.used.OK
	r.root.take(busyTime(node.Stat), r.apps.NamedTotal())
	for _, top := range r.tops {
		a := top.ancestor
		used := procfs.Maybe[time.Duration]{Value: time.Duration(a.Values.CPU.Usage.Value) * time.Microsecond, OK: a.Values.CPU.Usage.OK}
		if fresh := top.take(used, r.apps.Named(top.path)); continued {
			r.root.balance -= fresh
		}
		one := Remainder{Cgroup: top.path, WorkingSet: less(read.WorkingSet(a.Values.MemoryCurrent, &a.Values.MemoryStat), top.workingSet)}
		one.CPUTime, one.Cores = top.serve(used.OK && !top.unsettled, now)
		all = append(all, one)

		// What the kernel does not account for a top-level cgroup is the root's. What cannot be read is nobody's.
		rootMemory = less(rootMemory, one.WorkingSet.Value)
		if a.memoryFailed {
			rootMemory = procfs.Maybe[uint64]{}
		}
		rootCPUKnown = rootCPUKnown && (used.OK || !a.cpuFailed)
	}
	all[0] = Remainder{Cgroup: "/", WorkingSet: rootMemory}
	all[0].CPUTime, all[0].Cores = r.root.serve(rootCPUKnown, now)
	return all
}

// less stops at zero, which files that are read one after another can pass.
func less(whole procfs.Maybe[uint64], part uint64) procfs.Maybe[uint64] {
	whole.Value -= min(whole.Value, part)
	return whole
}

// busyTime is all of the node's CPU time but idle, iowait and steal.
func busyTime(stat procfs.Stat) procfs.Maybe[time.Duration] {
	t := stat.Times.Value
	ticks := t.User + t.Nice + t.System + t.IRQ + t.SoftIRQ
	return procfs.Maybe[time.Duration]{Value: time.Duration(ticks) * (time.Second / procfs.TicksPerSecond), OK: stat.Times.OK}
}
