package workload

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
)

// opened counts how often each file of the node is opened while during runs. The kernel does the counting.
func (r *rig) opened(during func()) map[string]int {
	inotify, err := unix.InotifyInit1(unix.IN_NONBLOCK)
	must(r.t, err)
	defer unix.Close(inotify)
	var dirs []string
	must(r.t, filepath.WalkDir(r.Root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return err
	}))
	watched := map[uint32]string{}
	for _, dir := range dirs {
		// Closes are watched too, or the kernel would merge two opens in a row.
		descriptor, err := unix.InotifyAddWatch(inotify, dir, unix.IN_OPEN|unix.IN_CLOSE)
		must(r.t, err)
		watched[uint32(descriptor)] = strings.TrimPrefix(strings.TrimPrefix(dir, r.config.Paths.Cgroup), r.Root)
	}
	during()

	counts := map[string]int{}
	buf := make([]byte, 1<<20)
	size, err := unix.Read(inotify, buf)
	must(r.t, err)
	for events := buf[:size]; len(events) > 0; {
		field := func(i int) uint32 { return binary.NativeEndian.Uint32(events[4*i:]) }
		end := unix.SizeofInotifyEvent + field(3)
		if field(1) == unix.IN_OPEN {
			counts[watched[field(0)]+"/"+string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))]++
		}
		events = events[end:]
	}
	return counts
}

func (r *rig) addSiblings(count int) {
	r.WriteCgroup("/s.slice", simnode.Cgroup{CPUSet: "0-3"})
	for i := range count {
		name := fmt.Sprint("w", i)
		r.WriteNamespace(name, nic("lo", 0), nic("eth0", 1))
		r.process(name, 50+i, 500, name)
		r.add(name, simnode.Cgroup{Procs: []int{50 + i}, CPUSet: "0-3", Quota: 50_000, Anon: 1 << 20, Disks: []simnode.Disk{disk(0, 1)}})
	}
}

func TestAStepOpensEachFileAtMostOnce(t *testing.T) {
	r := newRig(t)
	r.addSiblings(3)
	r.step()
	counts := r.opened(func() { r.step() })
	for file, count := range counts {
		equal(t, file, count, 1)
	}
	equal(t, "the shared ancestor's limit", counts["/s.slice/memory.max"], 1)
	equal(t, "a search for pids", counts["/s.slice/w0/cgroup.procs"]+counts["/proc/50/cgroup"], 0)
}

func TestACollectorThatIsOffCostsNoRead(t *testing.T) {
	for collector, want := range map[Signal]string{
		ExporterSignal:   "",
		InfoSignal:       "",
		CPUSignal:        "cpu.max cpu.stat cpu.stat.local cpuset.cpus.effective",
		MemorySignal:     "memory.current memory.events memory.high memory.max memory.min memory.peak memory.stat memory.swap.current",
		RestSignal:       "cpu.stat memory.current memory.stat",
		GroupsSignal:     "cpu.max cpuset.cpus.effective memory.max pids.max",
		PressureSignal:   "cpu.pressure io.pressure memory.pressure",
		PIDsSignal:       "pids.current pids.events pids.max",
		NetworkSignal:    "dev",
		IOSignal:         "io.max io.stat",
		LifecycleSignal:  "cpu.stat memory.events memory.max memory.peak",
		WatermarksSignal: "cpu.stat memory.current memory.stat",
		HistogramsSignal: "cpu.stat",
		NodeSignal:       "cpu.max cpu.stat memory.current memory.max memory.stat",
		EruSignal:        "cpu.max cpu.stat dev io.stat memory.current memory.max memory.peak memory.stat",
		CAdvisorSignal: "cpu.max cpu.pressure cpu.stat cpu.weight dev io.pressure io.stat memory.current memory.events memory.low memory.max memory.min " +
			"memory.peak memory.pressure memory.stat memory.swap.current memory.swap.max pids.current pids.max",
	} {
		r := newRig(t, only(collector))
		r.addSiblings(1)
		r.WriteCgroupFile(cgroupOf("w0"), "io.max", "")
		r.step()
		files := map[string]bool{}
		for file := range r.opened(func() { r.step() }) {
			if strings.HasPrefix(file, "/s.slice/") || strings.HasPrefix(file, "/proc/50/net/") {
				files[filepath.Base(file)] = true
			}
		}
		delete(files, "cgroup.events")
		equal(t, string(collector), strings.Join(slices.Sorted(maps.Keys(files)), " "), want)
	}
}

func TestHiddenPIDsTakeOnePassForAll(t *testing.T) {
	r := newRig(t)
	r.addSiblings(5)
	for _, target := range r.targets {
		r.WriteCgroupFile(target.Cgroup, "cgroup.procs", "0\n")
	}
	equal(t, "passes at the first step", r.opened(func() { r.step() })["/proc/1/cgroup"], 1+1) // One more tells what PID 1 is.
	equal(t, "passes at the second", r.opened(func() { r.step() })["/proc/1/cgroup"], 0)
}

// On plain files a step allocates the name of each file that it opens. Nothing else may grow with a workload.
func TestAllocationsOfAStep(t *testing.T) {
	const workloads, most = 50, 37
	r := newRig(t, func(c *Config) {
		c.Signals = slices.DeleteFunc(c.Signals, func(s Signal) bool { return s == HistogramsSignal })
	})
	r.addSiblings(workloads)
	r.steps(2)
	if each := testing.AllocsPerRun(5, func() { r.step() }) / workloads; each > most {
		t.Errorf("%.1f allocations for each workload, want at most %d", each, most)
	}
}

func benchmarkSizes(b *testing.B, measure func(*testing.B, *rig)) {
	b.Helper()
	for _, count := range []int{200, 2000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			r := newRig(b)
			r.addSiblings(count)
			r.steps(2)
			measure(b, r)
		})
	}
}

func BenchmarkStep(b *testing.B) {
	benchmarkSizes(b, func(b *testing.B, r *rig) {
		for b.Loop() {
			r.step()
		}
	})
}

func BenchmarkSubStep(b *testing.B) {
	benchmarkSizes(b, func(b *testing.B, r *rig) {
		r.sampler.config.WatermarkInterval = testStep / 10
		for b.Loop() {
			r.pass(testStep / 10)
			r.sampler.subStep()
		}
	})
}

func BenchmarkSaveForStop(b *testing.B) {
	benchmarkSizes(b, func(b *testing.B, r *rig) {
		for b.Loop() {
			r.sampler.SaveForStop()
		}
	})
}

// BenchmarkGrowth takes each thing that a workload can have many of at some size and at ten times that.
func BenchmarkGrowth(b *testing.B) {
	for _, input := range []struct {
		name  string
		usual int
		grow  func(r *rig, size int)
	}{
		{"nics", 20, func(r *rig, size int) {
			nics := make([]simnode.NIC, size)
			for i := range nics {
				nics[i] = nic(fmt.Sprint("eth", i), 1)
			}
			r.WriteNamespace("w0", nics...)
		}},
		{"devices", 20, func(r *rig, size int) {
			disks := make([]simnode.Disk, size)
			for i := range disks {
				disks[i] = disk(uint32(i), 1)
			}
			r.set("w0", simnode.Cgroup{Procs: []int{50}, Disks: disks})
		}},
		{"depth", 3, func(r *rig, size int) { r.addAt(strings.Repeat("/up", size)+"/deep", simnode.Cgroup{Procs: []int{1}}) }},
		{"kernel_file_bytes", 20_000, func(r *rig, size int) {
			const line = "a_new_key 123456789\n"
			wanted := "anon 1\nfile 1\nkernel 1\nshmem 1\ninactive_file 1\npgmajfault 1\n"
			r.WriteCgroupFile(cgroupOf("w0"), "memory.stat", strings.Repeat(line, size/len(line))+wanted)
		}},
	} {
		for _, size := range []int{input.usual, 10 * input.usual} {
			b.Run(fmt.Sprint(input.name, "=", size), func(b *testing.B) {
				r := newRig(b)
				r.addSiblings(1)
				input.grow(r, size)
				for b.Loop() {
					r.step()
				}
			})
		}
	}
}
