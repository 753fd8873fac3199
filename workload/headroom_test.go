package workload

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
)

const mebibyte = 1 << 20

// headroomOf says, in MiB, how much is left under which limit, such as "10 of 150 /s.slice".
func headroomOf(w *Workload) string {
	switch m := w.Memory; {
	case !m.Headroom.OK:
		return "unknown"
	case !m.HeadroomLimit.OK:
		return fmt.Sprint(m.Headroom.Value/mebibyte, " of the node")
	default:
		return strings.TrimSpace(fmt.Sprint(m.Headroom.Value/mebibyte, " of ", m.HeadroomLimit.Value/mebibyte, " ", m.HeadroomGroup))
	}
}

func using(anon, limit uint64) simnode.Cgroup {
	return simnode.Cgroup{Anon: anon * mebibyte, MemoryMax: limit * mebibyte}
}

func (r *rig) withFreeSwap() {
	r.WriteMemory(simnode.Memory{Total: 4 * gibibyte, Available: gibibyte, SwapTotal: gibibyte, SwapFree: 300 * mebibyte})
}

func (r *rig) limitSwap(cgroup string, used, limit uint64) {
	r.WriteCgroupFile(cgroup, "memory.swap.current", fmt.Sprintln(used*mebibyte))
	r.WriteCgroupFile(cgroup, "memory.swap.max", fmt.Sprintln(limit*mebibyte))
}

func TestHeadroom(t *testing.T) {
	for name, c := range map[string]struct {
		slice, own simnode.Cgroup
		then       func(*rig)
		want       string
	}{
		"no limit":                       {own: using(10, 0), want: "unknown"},
		"active cache":                   {own: simnode.Cgroup{Anon: 10 * mebibyte, File: 88 * mebibyte, InactiveFile: mebibyte, MemoryMax: 100 * mebibyte}, want: "90 of 100"},
		"tmpfs":                          {own: simnode.Cgroup{Anon: 10 * mebibyte, File: 88 * mebibyte, Shmem: 85 * mebibyte, MemoryMax: 100 * mebibyte}, want: "5 of 100"},
		"a shared limit":                 {slice: using(98, 100), own: using(49, 0), want: "2 of 100 /s.slice"},
		"a greater limit":                {slice: using(140, 150), own: using(70, 100), want: "10 of 150 /s.slice"},
		"its own limit":                  {slice: using(100, 150), own: using(95, 100), want: "5 of 100"},
		"a lowered limit":                {own: using(120, 100), want: "0 of 100"},
		"the node":                       {own: using(1, 1<<20), want: "12288 of the node"},
		"it grew after its pod was read": {slice: using(50, 100), own: using(60, 100), want: "40 of 100 /s.slice"},
		"locked pages and slab": {own: using(100, 100), want: "27 of 100", then: func(r *rig) {
			r.WriteCgroupFile(cgroupOf("a"), "memory.stat", fmt.Sprintf(
				"anon 0\nfile %d\nkernel 0\nshmem 0\ninactive_file 0\nactive_file %d\nunevictable %d\nslab_reclaimable %d\npgmajfault 0\n",
				80*mebibyte, 20*mebibyte, 60*mebibyte, 7*mebibyte))
		}},
		"free swap": {own: using(90, 100), want: "310 of 100", then: func(r *rig) { r.withFreeSwap() }},
		"its swap limit": {own: using(90, 100), want: "40 of 100", then: func(r *rig) {
			r.withFreeSwap()
			r.limitSwap(cgroupOf("a"), 20, 50)
		}},
		"its slice's swap limit": {own: using(90, 100), want: "15 of 100", then: func(r *rig) {
			r.withFreeSwap()
			r.limitSwap(cgroupOf("a"), 20, 50)
			r.limitSwap("/s.slice", 75, 80)
		}},
		"over its swap limit": {own: using(90, 100), want: "10 of 100", then: func(r *rig) {
			r.withFreeSwap()
			r.limitSwap(cgroupOf("a"), 60, 50)
		}},
		"no swappiness": {own: using(90, 100), want: "10 of 100", then: func(r *rig) {
			r.withFreeSwap()
			r.Write("proc/sys/vm/swappiness", "0\n")
		}},
	} {
		r := newRig(t, only(MemorySignal))
		r.WriteCgroup("/s.slice", c.slice)
		r.add("a", c.own)
		if c.then != nil {
			c.then(r)
		}
		equal(t, name, headroomOf(r.stepTo("a")), c.want)
	}
}

func TestAFileThatCannotBeReadMakesTheHeadroomAbsentAndSaysWhy(t *testing.T) {
	files := []string{"proc/meminfo", "proc/sys/vm/swappiness"}
	for _, name := range []string{"memory.max", "memory.current", "memory.stat", "memory.swap.max", "memory.swap.current"} {
		files = append(files, "sys/fs/cgroup/s.slice/"+name, "sys/fs/cgroup/s.slice/a/"+name)
	}
	for _, file := range files {
		r := newRig(t)
		r.WriteCgroup("/s.slice", using(140, 150))
		r.add("a", using(70, 100))
		r.withFreeSwap()
		r.limitSwap("/s.slice", 0, 20)
		r.limitSwap(cgroupOf("a"), 0, 30)
		equal(t, "before", headroomOf(r.stepTo("a")), "30 of 150 /s.slice")
		r.Write(file, "?")
		s := r.step()
		equal(t, file, headroomOf(r.get("a")), "unknown")
		explains := func(g Gap) bool { return strings.Contains(g.Reason, file) }
		equal(t, "a gap names "+file, slices.ContainsFunc(slices.Concat(s.Node.Gaps, r.get("a").Gaps), explains), true)
	}
}

func TestTheNodesHeadroomAndTheLeastMemoryHigh(t *testing.T) {
	r := newRig(t, only(MemorySignal))
	r.withFreeSwap()
	r.add("a", simnode.Cgroup{})
	equal(t, "node", r.step().Node.MemoryHeadroom, n(gibibyte+300*mebibyte))
	equal(t, "none", r.get("a").Memory.High, n(procfs.Unlimited))
	r.WriteCgroup("/s.slice", simnode.Cgroup{MemoryHigh: 100})
	r.set("a", simnode.Cgroup{MemoryHigh: 200})
	equal(t, "the slice's", r.stepTo("a").Memory.High, n(100))
}
