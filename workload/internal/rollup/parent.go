package rollup

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
)

// readWhole is readUse for an ancestor that is reported with all that a workload has.
func (t *Tree) readWhole(a *Ancestor, c *procfs.Cgroup) {
	var failures gaps.List
	v := &a.Values
	t.reader.ReadAncestor(c, v, &failures)
	a.cpuFailed = failures.Has(gaps.CPU) && !v.CPU.Usage.OK
	a.memoryFailed = failures.Has(gaps.Memory) && (!v.MemoryCurrent.OK || !v.MemoryStat.InactiveFile.OK)
	if a.memoryFailed && isLimit(a.Own.Memory) {
		a.missing.AddAll(&failures) // The headroom of each workload below depends on it.
	} else {
		t.Gaps.AddAll(&failures)
	}
}

// HoldRoot makes the root one of this step's Ancestors, even on a node without a workload.
func (t *Tree) HoldRoot() {
	root := t.ancestor("/")
	t.readAncestor(root)
	root.heldAt = t.reader.Step.Number
}

// OwnBounds has the ancestor's own limits, for those controllers that it has.
func (a *Ancestor) OwnBounds() Bounds {
	bounds := Bounds{CPUMax: a.Own.CPUMax}
	if a.Values.MemoryCurrent.OK {
		bounds.MemoryMax = a.Own.Memory
	}
	if a.Values.PIDs.OK {
		bounds.PIDsMax = a.Own.PIDs
	}
	return bounds
}
