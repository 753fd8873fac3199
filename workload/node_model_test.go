package workload

import (
	"path"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/cgrouppath"
)

// A modelledCgroup is the truth about one cgroup. As in the kernel, its use includes that of all below it.
type modelledCgroup struct {
	path             string
	workload, exists bool
	// cpu is in seconds, and the others in MiB.
	cpu, anon, cache, limit uint64
	// garbled is the one of its files that cannot be read, if any.
	garbled string
}

// A nodeModel is a tree of cgroups, for the rules that hold between them: the node adds up, and headroom is never too large.
type nodeModel struct {
	*rig
	// root is the whole node. Each of cgroups comes after its parent.
	root    modelledCgroup
	cgroups []*modelledCgroup
	served  map[string]time.Duration
}

func newNodeModel(t *rapid.T) *nodeModel {
	m := &nodeModel{served: map[string]time.Duration{}, root: modelledCgroup{path: "/"}, cgroups: []*modelledCgroup{
		{path: "/s.slice", exists: true}, {path: "/s.slice/team", exists: true}, {path: "/user.slice", exists: true},
		{path: "/s.slice/team/a", workload: true}, {path: "/s.slice/team/b", workload: true}, {path: "/s.slice/c", workload: true},
	}}
	m.rig = newRig(t, func(c *Config) { c.LifecycleRetention = 1000 * time.Hour })
	m.writeAll()
	m.step()
	return m
}

// atAndAbove has the node first.
func (m *nodeModel) atAndAbove(c *modelledCgroup) []*modelledCgroup {
	return slices.DeleteFunc(append([]*modelledCgroup{&m.root}, m.cgroups...), func(other *modelledCgroup) bool {
		return !cgrouppath.Within(c.path, other.path)
	})
}

func (m *nodeModel) write(c *modelledCgroup) {
	if c == &m.root {
		m.busyFor(c.cpu)
		m.usesMemory((c.anon + c.cache) * mebibyte)
		return
	}
	m.WriteCgroup(c.path, simnode.Cgroup{User: c.cpu * second, Anon: c.anon * mebibyte, File: c.cache * mebibyte, MemoryMax: c.limit * mebibyte})
	if c.garbled != "" {
		m.WriteCgroupFile(c.path, c.garbled, "?")
	}
}

func (m *nodeModel) writeAll() {
	m.write(&m.root)
	for _, c := range m.cgroups {
		if c.exists {
			m.write(c)
		}
	}
}

func (m *nodeModel) work(t *rapid.T, c *modelledCgroup) {
	some := rapid.Uint64Range(0, 9)
	cpu, anon, cache := some.Draw(t, "cpu"), some.Draw(t, "anon"), some.Draw(t, "cache")
	for _, above := range m.atAndAbove(c) {
		above.cpu, above.anon, above.cache = above.cpu+cpu, above.anon+anon, above.cache+cache
		m.write(above)
	}
}

// startOrEnd leaves an ended workload's cache charged to its ancestors.
func (m *nodeModel) startOrEnd(c *modelledCgroup) {
	if !c.exists {
		*c = modelledCgroup{path: c.path, workload: true, exists: true}
		m.addAt(c.path, simnode.Cgroup{})
		return
	}
	anon := c.anon
	for _, above := range m.atAndAbove(c) {
		above.anon -= anon
		m.write(above)
	}
	c.exists, c.garbled = false, ""
	m.RemoveCgroup(c.path)
	m.unlist(path.Base(c.path))
}

// checkHeadroom wants the truth, or nothing if a file at or above the workload is garbled.
func (m *nodeModel) checkHeadroom(t *rapid.T, c *modelledCgroup) {
	var want procfs.Maybe[uint64]
	var garbled bool
	for _, above := range m.atAndAbove(c) {
		garbled = garbled || above.garbled != ""
		if left := (above.limit - min(above.limit, above.anon)) * mebibyte; above.limit > 0 && (!want.OK || left < want.Value) {
			want = n(left)
		}
	}
	if got := m.get(path.Base(c.path)).Memory.Headroom; got.OK || !garbled {
		equal(t, c.path+" headroom", got, want)
	}
}

// check takes a step. While a file is garbled the sums may lack a part, but never have one twice.
func (m *nodeModel) check(t *rapid.T) {
	s := m.step()
	var cpuTime time.Duration
	whole, workingSet := true, uint64(0)
	for _, c := range m.cgroups {
		whole = whole && c.garbled == ""
		if c.workload && c.exists {
			m.checkHeadroom(t, c)
			workingSet += m.get(path.Base(c.path)).Memory.WorkingSet.Value
		}
	}
	for _, r := range s.Rest {
		if r.CPUTime.OK && r.CPUTime.Value < m.served[r.Cgroup] || whole && !r.CPUTime.OK {
			t.Errorf("the rest of %s went from %v to %+v", r.Cgroup, m.served[r.Cgroup], r.CPUTime)
		}
		m.served[r.Cgroup] = max(m.served[r.Cgroup], r.CPUTime.Value)
		cpuTime, workingSet = cpuTime+r.CPUTime.Value, workingSet+r.WorkingSet.Value
	}
	for _, a := range s.Apps {
		cpuTime += a.CPUTime.Value
	}
	if restOf(s, "/").WorkingSet.OK || whole {
		equal(t, "the sum of the working sets", workingSet, (m.root.anon+m.root.cache)*mebibyte)
	}
	if busy := time.Duration(m.root.cpu) * time.Second; cpuTime > busy || whole && cpuTime != busy {
		t.Errorf("the apps and the rest have %v of the node's %v: %+v", cpuTime, busy, s.Rest)
	}
}

func (m *nodeModel) actions() map[string]func(*rapid.T) {
	on := func(cgroups []*modelledCgroup, act func(*rapid.T, *modelledCgroup)) func(*rapid.T) {
		return func(t *rapid.T) {
			if c := cgroups[rapid.IntRange(0, len(cgroups)-1).Draw(t, "cgroup")]; c.exists {
				act(t, c)
			} else {
				m.startOrEnd(c)
			}
		}
	}
	return map[string]func(*rapid.T){
		"step":             m.check,
		"work":             on(m.cgroups, m.work),
		"the kernel works": func(t *rapid.T) { m.work(t, &m.root) },
		"end":              on(m.cgroups[3:], func(_ *rapid.T, c *modelledCgroup) { m.startOrEnd(c) }),
		"change a limit": on(m.cgroups, func(t *rapid.T, c *modelledCgroup) {
			c.limit = rapid.Uint64Range(0, 60).Draw(t, "limit")
			m.write(c)
		}),
		"garble or mend": on(m.cgroups, func(t *rapid.T, c *modelledCgroup) {
			c.garbled = rapid.SampledFrom([]string{"", "", "", "cpu.stat", "memory.max", "memory.current", "memory.stat"}).Draw(t, "file")
			m.write(c)
		}),
		"restart the exporter": func(t *rapid.T) { m.restart(func() { m.work(t, m.cgroups[2]) }) },
	}
}

func TestTheNodeAgainstAModel(t *testing.T) {
	fixCases(t)
	rapid.Check(t, func(t *rapid.T) {
		m := newNodeModel(t)
		t.Repeat(m.actions())
		for _, c := range m.cgroups {
			c.garbled = ""
		}
		m.writeAll()
		m.check(t)
	})
}
