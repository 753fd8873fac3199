package read

import (
	"errors"
	"path"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
)

// maxProtectors bounds the children of one cgroup whose memory.min is read.
const maxProtectors = 4096

// Protection is the cache that a cgroup's children keep from reclaim with memory.min. A child's setting covers all that is
// below it, as it does where cgroups are mounted with memory_recursiveprot, which is systemd's way.
type Protection struct {
	// Total is in bytes.
	Total    procfs.Maybe[uint64]
	children map[string]*protector
}

type protector struct {
	handle Handle
	readAt uint64
	min    procfs.Maybe[uint64]
	cache  uint64
}

// Of returns one child's memory.min, and its part of Total.
func (p *Protection) Of(cgroup string) (memoryMin procfs.Maybe[uint64], cache uint64) {
	if child := p.children[cgroup]; child != nil {
		return child.min, child.cache
	}
	return memoryMin, 0
}

// Clear says that nothing is protected, and closes the files that are held between steps.
func (p *Protection) Clear() {
	for _, child := range p.children {
		child.handle.Close()
	}
	*p = Protection{Total: procfs.Some[uint64](0)}
}

// ReadProtection reads every child of a cgroup, since those that are no workloads can be protected too.
func (r *Reader) ReadProtection(p *Protection, cgroup string, missing *gaps.List) {
	paths, failure := r.FS.Children(path.Clean(cgroup), maxProtectors)
	if errors.Is(failure, procfs.ErrTooLarge) || gaps.Absent(failure) {
		failure = nil
	}
	if p.children == nil {
		p.children = map[string]*protector{}
	}
	var total uint64
	for _, childPath := range paths {
		child := p.children[childPath]
		if child == nil {
			child = &protector{}
			p.children[childPath] = child
		}
		child.readAt, child.min, child.cache = r.Step.Number, procfs.Maybe[uint64]{}, 0
		err := child.handle.Use(func() (*procfs.Cgroup, error) { return r.FS.Cgroup(childPath) }, child.read)
		if err != nil && !gaps.Absent(err) && !errors.Is(err, procfs.ErrGone) {
			failure = err
		}
		total += child.cache
	}
	for childPath, child := range p.children {
		if child.readAt != r.Step.Number {
			child.handle.Close()
			delete(p.children, childPath)
		}
	}
	missing.Add(gaps.Memory, failure)
	p.Total = procfs.Maybe[uint64]{Value: total, OK: failure == nil}
}

func (p *protector) read(c *procfs.Cgroup) error {
	memoryMin, err := c.MemoryMin()
	var v Values
	if memoryMin.Value > 0 {
		err = MemoryUse(c, &v)
	}
	if gaps.Absent(err) {
		return GoneOrNil(c)
	}
	kept := min(memoryMin.Value, v.MemoryCurrent.Value)
	p.min, p.cache = memoryMin, kept-min(kept, v.Unreclaimable().Value)
	return err
}

// MemoryUse reads memory.current and memory.stat.
func MemoryUse(c *procfs.Cgroup, v *Values) (err error) {
	v.MemoryCurrent, err = c.MemoryCurrent()
	if err == nil {
		v.MemoryStat, err = c.MemoryStat()
	}
	return err
}

// Unreclaimable goes by the kernel's lists of file pages, which have neither shmem nor locked pages.
func (v *Values) Unreclaimable() procfs.Maybe[uint64] {
	s, left := &v.MemoryStat, v.MemoryCurrent.Value
	for _, reclaimable := range [...]uint64{s.ActiveFile.Value, s.InactiveFile.Value, s.SlabReclaimable.Value} {
		left -= min(left, reclaimable)
	}
	return procfs.Maybe[uint64]{Value: left, OK: v.MemoryCurrent.OK && s.ActiveFile.OK && s.InactiveFile.OK}
}
