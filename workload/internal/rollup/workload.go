package rollup

import (
	"errors"
	"path"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
)

// A Workload is what the Tree keeps of one between steps.
type Workload struct {
	Bounds
	cgroup string
	parent *Ancestor
	// inner is the child in which the runtime keeps the workload's limits and processes.
	inner read.Handle
}

// Bounds are a workload's limits as of this step. What no collector needs is unknown.
type Bounds struct {
	// CPUMax, MemoryMax and PIDsMax are its own.
	CPUMax             procfs.Maybe[procfs.CPUMax]
	MemoryMax, PIDsMax procfs.Maybe[uint64]
	// Cores, Memory, MemoryHigh and PIDs are the effective ones.
	Cores                    procfs.Maybe[float64]
	Memory, MemoryHigh, PIDs procfs.Maybe[uint64]
	// CPUGroup and MemoryGroup are the ancestors that Cores and Memory come from, if any.
	CPUGroup, MemoryGroup string
	Headroom              Headroom
	// IO has the effective limits. A device may have several entries, of which each figure's least holds.
	IO []procfs.IOLimit
}

// Close closes the files that are held between steps.
func (w *Workload) Close() {
	w.inner.Close()
}

// ReadAncestors comes before any read of the workload's own cgroup. It returns the controllers that are off there.
func (t *Tree) ReadAncestors(w *Workload, cgroup string) procfs.Disabled {
	if w.parent == nil || w.parent.forgotten {
		w.cgroup, w.parent = cgroup, t.ancestor(path.Dir(cgroup))
	}
	t.readAncestor(w.parent)
	return w.parent.disabled
}

// ReadLimits sets w.Bounds, and leaves in v only the throttling that is by a quota of the workload's own. child
// names the cgroup below c that may have its limits, or is empty.
func (t *Tree) ReadLimits(w *Workload, c *procfs.Cgroup, child string, v *read.Values, missing *gaps.List) {
	on, files := t.reader.On, ownFiles
	files.memory = 0
	if len(v.Devices) == 0 {
		files.io = 0 // It has limits only for the devices that it uses.
	}
	own := files.read(c, on, missing)
	v.MemoryMin = t.memoryMin(w.parent, w.cgroup, c, need.CAdvisor, missing)
	if on.Any(ownFiles.memory) {
		// Unlike an ancestor's, the workload's own file must be there: without it, its memory is not accounted.
		own.Memory = gaps.Note(missing, gaps.Memory, c.MemoryMax)
	}
	if child != "" && on.Any(ownFiles.all()) {
		own = t.readInner(w, c, child, own.CPUMax, v, missing).under(own)
	}
	if !HasQuota(own.CPUMax) {
		// The kernel prints zeros, though a quota further up may well be throttling the workload.
		setThrottling(&v.CPU, procfs.CPUStat{})
	}
	w.Bounds = Bounds{}
	if on.Any(ownFiles.cpuMax) {
		w.CPUMax = own.CPUMax
	}
	if on.Any(ownFiles.memory) {
		w.MemoryMax = own.Memory
	}
	if v.PIDs.OK {
		w.PIDsMax = own.PIDs
	}
	if !on.Any(effectiveFiles.all()) {
		return
	}

	effective := own.under(w.parent.effective)
	missing.AddAll(&w.parent.missing)
	if effective.io.OK {
		w.IO = effective.io.Value
	}
	if cpus := t.reader.Node.Stat.CPUs; on.Any(effectiveFiles.cpuMax) && effective.CPUMax.OK && effective.CPUSet.OK && cpus.OK {
		w.Cores = procfs.Some(min(QuotaCores(effective.CPUMax.Value), float64(effective.CPUSet.Value), float64(cpus.Value)))
		if w.Cores.Value == QuotaCores(effective.CPUMax.Value) {
			w.CPUGroup = effective.cpuGroup
		}
	}
	if on.Any(effectiveFiles.memory) {
		w.Memory, w.MemoryGroup = effective.Memory, effective.memoryGroup
	}
	if on.Any(need.Memory) {
		w.MemoryHigh = effective.MemoryHigh
		if isLimit(effective.Memory) {
			swapLeft := least(effective.swapLeft, t.swapLeft(c, v, missing))
			w.Headroom = t.headroom(w, own.Memory.Value, v, swapLeft)
		}
	}
	if on.Any(effectiveFiles.pids) && v.PIDs.OK {
		w.PIDs = effective.PIDs
	}
}

// readInner returns the limits of the runtime's child, and takes over its throttling where its quota is the effective one.
func (t *Tree) readInner(w *Workload, c *procfs.Cgroup, name string, outerMax procfs.Maybe[procfs.CPUMax], v *read.Values, missing *gaps.List) Limits {
	var inner Limits
	var stat procfs.CPUStat
	before := missing.Len()
	err := w.inner.Use(
		func() (*procfs.Cgroup, error) { return c.Child(name) },
		func(child *procfs.Cgroup) error {
			missing.Truncate(before)
			inner = ownFiles.read(child, t.reader.On, missing)
			if HasQuota(inner.CPUMax) {
				stat = gaps.Note(missing, gaps.CPU, child.CPUStat)
			}
			inner.swapLeft = t.swapLeft(child, &read.Values{Swap: v.Swap}, missing)
			return read.GoneOrNil(child)
		})
	switch {
	case errors.Is(err, procfs.ErrGone):
		missing.Truncate(before)
		return noLimits
	case err != nil:
		missing.Add(gaps.Cgroup, err)
		return Limits{}
	}
	if HasQuota(inner.CPUMax) && outerMax.OK && QuotaCores(inner.CPUMax.Value) <= QuotaCores(outerMax.Value) {
		setThrottling(&v.CPU, stat)
	}
	return inner
}

// setThrottling copies the fields that are about a quota, and no others.
func setThrottling(to *procfs.CPUStat, from procfs.CPUStat) {
	to.Periods, to.ThrottledPeriods, to.ThrottledTime = from.Periods, from.ThrottledPeriods, from.ThrottledTime
	to.Bursts, to.BurstTime = from.Bursts, from.BurstTime
}
