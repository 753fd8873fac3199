package rollup

import (
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
)

// A Tree holds the ancestors of the workloads.
type Tree struct {
	// Gaps has what went wrong in this step and leaves no workload's value unknown.
	Gaps gaps.List

	reader    *read.Reader
	ancestors map[string]*Ancestor
	// ordered has them by path. It is nil when one has come or gone.
	ordered []*Ancestor
}

// An Ancestor is a cgroup above some workloads, or a top-level one.
type Ancestor struct {
	Path string
	// Namespace and Pod are set for a pod's own cgroup, once a container in it has its names.
	Namespace, Pod string
	// Group says that it is a pod's, or has a limit on CPU, memory or tasks.
	Group bool
	// Own are the limits in its own files.
	Own Limits
	// Values has what readUse has read in this step, and Earlier the CPU time of the step before.
	Values  read.Values
	Earlier CPUReading
	// RefusedHere counts the forks that its own limit has refused.
	RefusedHere procfs.Maybe[uint64]

	parent *Ancestor
	handle read.Handle
	inode  uint64
	isPod  bool
	// empty says that no process was in it or below it.
	empty bool

	// readAt is the last step in which it was read, and heldAt the last in which it held a running workload.
	readAt, heldAt uint64
	// effective is the least at and above it, and missing what went wrong on the way.
	effective  Limits
	protection read.Protection
	missing    gaps.List
	disabled   procfs.Disabled
	// cpuFailed and memoryFailed tell a file that cannot be read from one that the kernel does not offer.
	cpuFailed, memoryFailed bool
	// failure is why none of its files could be read in this step.
	failure   error
	forgotten bool
}

// A CPUReading is a cpu.stat, and the uptime at which it was read.
type CPUReading struct {
	At procfs.Maybe[time.Duration]
	procfs.CPUStat
}

// aboveRoot stands in for the root's parent. The root has limits too, when the node is itself a container.
var aboveRoot = &Ancestor{effective: noLimits}

// NewTree returns a Tree without ancestors.
func NewTree(reader *read.Reader) *Tree {
	return &Tree{reader: reader, ancestors: map[string]*Ancestor{}}
}

func (t *Tree) ancestor(cgroup string) *Ancestor {
	a := t.ancestors[cgroup]
	if a == nil {
		a = &Ancestor{Path: cgroup, isPod: isPod(cgroup)}
		if above := path.Dir(cgroup); above != cgroup {
			a.parent = t.ancestor(above)
		}
		t.ancestors[cgroup], t.ordered = a, nil
	}
	return a
}

func (t *Tree) readAncestor(a *Ancestor) {
	r := t.reader
	if a.readAt == r.Step.Number {
		return
	}
	r.Yield()
	a.readAt, a.Earlier = r.Step.Number, CPUReading{a.Values.At, a.Values.CPU}
	above := aboveRoot
	if a.parent != nil {
		above = a.parent
		t.readAncestor(above)
	}
	before := t.Gaps.Len()
	err := a.handle.Use(
		func() (*procfs.Cgroup, error) { return r.FS.Cgroup(a.Path) },
		func(c *procfs.Cgroup) error {
			t.Gaps.Truncate(before)
			t.readFiles(a, above, c)
			if a.parent == nil {
				return nil // The root has no cgroup.events.
			}
			populated, err := c.Populated()
			a.empty = err == nil && !populated
			if errors.Is(err, procfs.ErrGone) {
				return err
			}
			return nil
		})
	a.failure = err
	if err != nil {
		t.Gaps.Truncate(before)
		a.forgetStep()
		a.cpuFailed, a.memoryFailed = true, true
		a.missing.Add(gaps.Cgroup, err)
	}
	a.missing.AddAll(&above.missing)
}

func (a *Ancestor) forgetStep() {
	a.Own, a.effective, a.disabled = Limits{}, Limits{}, procfs.Disabled{}
	a.cpuFailed, a.memoryFailed, a.empty, a.RefusedHere = false, false, false, procfs.Maybe[uint64]{}
	a.Values.Reset()
	a.missing.Reset()
}

func (t *Tree) readFiles(a, above *Ancestor, c *procfs.Cgroup) {
	a.forgetStep()
	if a.inode != c.Inode() {
		a.inode, a.Earlier = c.Inode(), CPUReading{}
	}
	c.Skip(above.disabled)
	a.Values.MemoryMin = t.memoryMin(above, a.Path, c, need.Parents, &t.Gaps)
	a.Own, a.disabled = effectiveFiles.read(c, t.reader.On, &a.missing), c.DisabledBelow()
	// A limit that cannot be read does not end a group.
	a.Group = a.isPod || HasQuota(a.Own.CPUMax) || isLimit(a.Own.Memory) || isLimit(a.Own.PIDs) ||
		a.Group && (!a.Own.CPUMax.OK || !a.Own.Memory.OK || !a.Own.PIDs.OK)
	if t.reader.On.Any(need.Groups) && isLimit(a.Own.PIDs) {
		var err error
		a.RefusedHere, err = c.PIDsRefusedHere()
		noteFailure(&t.Gaps, gaps.PIDs, err)
	}
	if t.reader.On.Any(need.Parents) {
		t.readWhole(a, c)
	} else {
		t.readUse(a, c)
	}
	if !HasQuota(a.Own.CPUMax) {
		setThrottling(&a.Values.CPU, procfs.CPUStat{})
	}
	a.Own.swapLeft = t.swapLeft(c, &a.Values, &a.missing)
	a.effective = a.Own.ownedBy(a.Path).under(above.effective)
	t.readProtection(a)
}

// readUse fills in as much of a.Values as the collectors need of this ancestor.
func (t *Tree) readUse(a *Ancestor, c *procfs.Cgroup) {
	r, v := t.reader, &a.Values
	reported := r.On.Any(need.Groups) && a.Group || r.On.Any(need.Rest) && isTopLevel(a.Path)
	if reported {
		var err error
		v.At = r.Timed(func() { v.CPU, err = c.CPUStat() })
		v.Time, a.cpuFailed = r.Clock.Date(r.Step, v.At), noteFailure(&t.Gaps, gaps.CPU, err)
	}
	switch {
	case r.On.Any(need.Memory) && isLimit(a.Own.Memory):
		err := read.MemoryUse(c, v)
		a.memoryFailed = err != nil
		a.missing.Add(gaps.Memory, err) // The headroom of each workload below depends on it.
	case reported:
		a.memoryFailed = noteFailure(&t.Gaps, gaps.Memory, read.MemoryUse(c, v))
	}
}

// noteFailure takes an absent file for no failure: its controller is off, which the workloads' gaps explain.
func noteFailure(list *gaps.List, subject gaps.Subject, err error) (failed bool) {
	if err == nil || gaps.Absent(err) {
		return false
	}
	list.Add(subject, err)
	return true
}

func (a *Ancestor) gone() bool {
	return errors.Is(a.failure, procfs.ErrGone)
}

func isTopLevel(cgroup string) bool {
	return len(cgroup) > 1 && strings.LastIndexByte(cgroup, '/') == 0
}

// Ancestors returns every cgroup above a workload that Hold was called for in this step, in the order of their paths.
func (t *Tree) Ancestors() []*Ancestor {
	if t.ordered == nil {
		for _, a := range t.ancestors {
			t.ordered = append(t.ordered, a)
		}
		slices.SortFunc(t.ordered, func(a, b *Ancestor) int { return strings.Compare(a.Path, b.Path) })
	}
	return slices.DeleteFunc(slices.Clone(t.ordered), func(a *Ancestor) bool { return a.heldAt != t.reader.Step.Number })
}

// EndStep forgets the ancestors that nothing has asked for in this step.
func (t *Tree) EndStep() {
	for cgroup, a := range t.ancestors {
		if a.readAt != t.reader.Step.Number {
			a.close()
			a.forgotten, t.ordered = true, nil
			delete(t.ancestors, cgroup)
		}
	}
}

// Close closes the files that are held between steps.
func (t *Tree) Close() {
	for _, a := range t.ancestors {
		a.close()
	}
	t.reader.Node.Protection.Clear()
}

func (a *Ancestor) close() {
	a.handle.Close()
	a.protection.Clear()
}
