package workload

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
)

// busy is a workload "a" with a process, an interface and a device, each of which has counted up to a value.
type busy struct{ cpu, received, read uint64 }

func newBusyRig(t *testing.T) *rig {
	t.Helper()
	r := newRig(t)
	r.add("a", simnode.Cgroup{})
	r.load(busy{cpu: 100 * second, received: 1000, read: 1000})
	r.process("a", 50, 500, "a")
	r.step()
	return r
}

func (r *rig) load(b busy) {
	r.WriteNamespace("a", nic("eth0", b.received))
	r.set("a", simnode.Cgroup{Procs: []int{50}, User: b.cpu, Anon: 4096, Disks: []simnode.Disk{disk(0, b.read)}})
}

func (r *rig) hasRates(cores, received, read procfs.Maybe[float64]) {
	r.t.Helper()
	w := r.get("a")
	near(r.t, "cores", w.CPU.Rates.Cores, cores)
	near(r.t, "bytes received per second", receiveRate(w), received)
	near(r.t, "bytes read per second", readRate(w), read)
}

func TestGaugesAtOnceAndRatesOverTheMeasuredTime(t *testing.T) {
	r := newBusyRig(t)
	equal(t, "memory", r.get("a").Memory.Current, n(4096))
	r.hasRates(noFloat, noFloat, noFloat)

	r.load(busy{cpu: 110 * second, received: 1400, read: 1200})
	r.now.Wall = r.now.Wall.Add(-24 * time.Hour)
	r.stepAfter(4 * testStep)
	r.hasRates(f(0.25), f(10), f(5))
	r.logged("level=", 0)
}

func TestAFallenCounterCostsAllRatesOfOneStep(t *testing.T) {
	for name, fallen := range map[string]busy{
		"cpu":    {cpu: 1, received: 2000, read: 2000},
		"nic":    {cpu: 200 * second, received: 1, read: 2000},
		"device": {cpu: 200 * second, received: 2000, read: 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newBusyRig(t)
			r.load(fallen)
			r.step()
			r.hasRates(noFloat, noFloat, noFloat)
			r.load(busy{cpu: fallen.cpu + 10*second, received: fallen.received + 10, read: fallen.read + 20})
			r.step()
			r.hasRates(f(1), f(1), f(2))
		})
	}
}

func TestASuccessorWithHigherCountersHasNoRates(t *testing.T) {
	for name, replace := range map[string]func(*rig){
		"cgroup": func(r *rig) { r.RemoveCgroup(cgroupOf("a")) },
		"namespace": func(r *rig) {
			r.WriteNamespace("b", nic("eth0", 5000))
			r.process("a", 50, 500, "b")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newBusyRig(t)
			replace(r)
			r.load(busy{cpu: 500 * second, received: 5000, read: 5000})
			equal(t, "usage", r.stepTo("a").CPU.Usage, n(500*second))
			r.hasRates(noFloat, noFloat, noFloat)
			r.step()
			r.hasRates(f(0), f(0), f(0))
		})
	}
}

func TestAGapCostsOnlyItsSubject(t *testing.T) {
	for name, spoil := range map[string]func(*rig, string){
		"missing": func(r *rig, file string) { r.RemoveCgroupFile(cgroupOf("a"), file) },
		"empty":   func(r *rig, file string) { r.WriteCgroupFile(cgroupOf("a"), file, "") },
		"garbled": func(r *rig, file string) { r.WriteCgroupFile(cgroupOf("a"), file, "usage_usec \x00\xff\n") },
		"fifo": func(r *rig, file string) {
			r.RemoveCgroupFile(cgroupOf("a"), file)
			must(r.t, unix.Mkfifo(r.config.Paths.Cgroup+cgroupOf("a")+"/"+file, 0o600))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newBusyRig(t)
			spoil(r, "cpu.stat")
			r.steps(3)
			w := r.get("a")
			r.hasRates(noFloat, f(0), f(0))
			equal(t, "usage", w.CPU.Usage, noCount)
			equal(t, "watermarks", w.CPU.Watermarks.OK, false)
			equal(t, "memory", w.Memory.Current, n(4096))
			equal(t, "the reason names the file", w.Gaps[0].Subject == CPUSubject && strings.Contains(w.Gaps[0].Reason, "cpu.stat"), true)
			r.logged("cpu.stat", 1)

			r.RemoveCgroupFile(cgroupOf("a"), "cpu.stat")
			r.load(busy{cpu: 130 * second, received: 1000, read: 1000})
			equal(t, "usage after the gap", r.stepTo("a").CPU.Usage, n(130*second))
			r.hasRates(noFloat, f(0), f(0))
			equal(t, "gaps", r.stepTo("a").Gaps, nil)
			r.hasRates(f(0), f(0), f(0))
		})
	}
}

func TestInterfacesAndDevicesComeAndGo(t *testing.T) {
	r := newBusyRig(t)
	r.WriteNamespace("a", nic("eth1", 9000))
	r.set("a", simnode.Cgroup{Procs: []int{50}, User: 100 * second, Disks: []simnode.Disk{disk(16, 9000)}})
	w := r.stepTo("a")
	equal(t, "names", []string{w.NICs[0].Name, w.Devices[0].Name}, []string{"eth1", "8:16"})
	r.hasRates(f(0), noFloat, noFloat)
	r.step()
	r.hasRates(f(0), f(0), f(0))
}

func TestAnEndedWorkloadIsGoneQuietly(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"removed":     func(r *rig) { r.RemoveCgroup(cgroupOf("a")) },
		"unpopulated": func(r *rig) { r.set("a", simnode.Cgroup{Empty: true}) },
		"unlisted":    func(r *rig) { r.unlist("a") },
		"stopped":     func(r *rig) { r.change("a", func(t *Target) { t.Stopped = true }) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newBusyRig(t)
			end(r)
			equal(t, "workloads", len(r.step().Workloads)+len(r.step().Workloads), 0)
			r.logged("level=", 0)
		})
	}
}

func TestRemovalInTheMiddleOfAReadLeavesNoHalfSample(t *testing.T) {
	r := newBusyRig(t)
	// The clock is asked before and after cpu.stat is read.
	calls := 0
	r.sampler.reader.Clock.Uptime = func() time.Duration {
		calls++
		if calls == 5 {
			r.Remove("sys/fs/cgroup" + cgroupOf("a"))
		}
		return r.now.Uptime
	}
	equal(t, "workloads", len(r.step().Workloads), 0)
	r.logged("level=", 0)
}

// Wherever in a step the process is stopped for a minute, a workload that burns one core is never shown otherwise.
func TestAStopInTheMiddleOfAStepGivesNoFalseRate(t *testing.T) {
	for stopAt := 1; stopAt <= 8; stopAt++ {
		r := newBusyRig(t)
		start := r.now.Uptime
		burn := func() {
			seconds := uint64((r.now.Uptime - start).Seconds())
			r.load(busy{cpu: (100 + seconds) * second, received: 1000 + seconds, read: 1000})
			r.WriteStat(simnode.Stat{CPUs: 4, User: 200 * seconds})
		}
		calls := 0
		r.sampler.reader.Clock.Uptime = func() time.Duration {
			now := r.now.Uptime
			calls++
			if calls == stopAt {
				r.pass(time.Minute)
				burn()
			}
			return now
		}
		for range 3 {
			r.pass(testStep)
			burn()
			r.sampler.Step()
			r.hasRates(f(1), f(1), f(0))
			if share := r.get("a").CPU.Rates.OfNodeUser; share.OK {
				near(t, fmt.Sprint("share of the node, stopped at ", stopAt), share, f(0.5))
			}
		}
	}
}

func TestCPUFormulas(t *testing.T) {
	before := simnode.Stat{CPUs: 4, User: 100, Nice: 100, System: 100, IRQ: 100, SoftIRQ: 100}
	after := simnode.Stat{CPUs: 4, User: 1000, Nice: 400, System: 400, IRQ: 200, SoftIRQ: 200}
	userFell := after
	userFell.User = 99
	used := simnode.Cgroup{User: 3 * second, System: 1 * second}
	limited := simnode.Cgroup{User: 3 * second, System: 1 * second, Quota: 50_000, Periods: 100, ThrottledPeriods: 25}
	for name, test := range map[string]struct {
		cgroup simnode.Cgroup
		stat   simnode.Stat
		want   CPURates
	}{
		"no quota":             {used, after, CPURates{f(0.4), f(0.1), f(0.25), f(0.2), f(0.1), f(0.75), f(0.25), noFloat, noFloat}},
		"quota":                {limited, after, CPURates{f(0.4), f(0.1), f(0.25), f(0.2), f(0.8), f(0.75), f(0.25), f(0.25), noFloat}},
		"idle on an idle node": {simnode.Cgroup{}, before, CPURates{f(0), f(0), f(0), f(0), f(0), f(0), f(0), noFloat, noFloat}},
		"busy on an idle node": {used, before, CPURates{f(0.4), f(0.1), noFloat, noFloat, f(0.1), f(0.75), f(0.25), noFloat, noFloat}},
		"a node's field falls": {used, userFell, CPURates{f(0.4), f(0.1), noFloat, f(0.2), f(0.1), f(0.75), f(0.25), noFloat, noFloat}},
		"nothing is clamped":   {simnode.Cgroup{User: 60 * second}, after, CPURates{f(6), f(1.5), f(5), f(0), f(1.5), f(1), f(0), noFloat, noFloat}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, only(EruSignal))
			r.WriteStat(before)
			r.add("a", simnode.Cgroup{Quota: test.cgroup.Quota, Procs: []int{1}})
			r.step()
			r.WriteStat(test.stat)
			r.set("a", test.cgroup)
			equal(t, "rates", r.stepTo("a").CPU.Rates, test.want)
			r.logged("level=", 0)
		})
	}
}

func TestUnreadableNodeFilesCostOnlyWhatNeedsThem(t *testing.T) {
	r := newBusyRig(t)
	r.Write("proc/stat", "")
	r.Remove("proc/meminfo")
	r.step()
	node := r.step().Node
	equal(t, "node", []procfs.Maybe[uint64]{node.CPUs, node.MemoryBytes}, []procfs.Maybe[uint64]{{}, {}})
	equal(t, "rates", r.get("a").CPU.Rates, CPURates{HeldBack: f(0), Cores: f(0), User: f(0), System: f(0)})
	r.logged("level=warn", 2)
}

func TestCgroupV1(t *testing.T) {
	r := newRig(t)
	r.add("a", simnode.Cgroup{})
	r.RemoveCgroupFile("/", "cgroup.controllers")
	r.step()
	s := r.step()
	equal(t, "snapshot", []bool{s.Node.CgroupV2, len(s.Workloads)+len(s.Apps) > 0, s.Node.Summary != nil}, []bool{false, false, false})
	r.logged("level=", 1)
	r.logged("systemd.unified_cgroup_hierarchy=1", 1)
}

func TestASharedCauseIsOneLine(t *testing.T) {
	for cure, test := range map[string]struct {
		controllers string
		files       []string
		subject     Subject
	}{
		"cgroup_enable=memory": {"cpu io pids", []string{"memory.current", "memory.peak", "memory.stat", "memory.max", "memory.events", "memory.swap.current"}, MemorySubject},
		"psi=1":                {"cpu io memory pids", []string{"cpu.pressure", "memory.pressure", "io.pressure"}, PressureSubject},
		"DefaultIOAccounting":  {"cpu io memory pids", []string{"io.stat"}, IOSubject},
		"Linux 5.19":           {"cpu io memory pids", []string{"memory.peak"}, MemorySubject},
	} {
		t.Run(cure, func(t *testing.T) {
			r := newRig(t)
			r.WriteCgroupFile("/", "cgroup.controllers", test.controllers)
			r.RemoveCgroupFile("/", "cpu.pressure")
			for _, name := range []string{"a", "b", "c"} {
				r.add(name, simnode.Cgroup{Procs: []int{1}})
				for _, file := range test.files {
					r.RemoveCgroupFile(cgroupOf(name), file)
				}
				r.step()
			}
			w := r.stepTo("c")
			equal(t, "gaps, with that of the host's network", []Subject{w.Gaps[0].Subject, w.Gaps[1].Subject}, []Subject{test.subject, NetworkSubject})
			equal(t, "cpu", w.CPU.Rates.Cores, f(0))
			r.logged("level=", 1)
			r.logged(cure, 1)
			for _, errors := range r.sampler.Snapshot().ReadErrors {
				equal(t, "read errors", errors.Count, 0)
			}
		})
	}
}

func TestGarbageInManyWorkloadsIsOneLineAndCounted(t *testing.T) {
	r := newRig(t, only(IOSignal))
	for _, name := range []string{"a", "b", "c"} {
		r.add(name, simnode.Cgroup{})
		r.WriteCgroupFile(cgroupOf(name), "io.stat", "garbage\n8:0 rbytes=1 wbytes=2 rios=3 wios=4\n")
	}
	equal(t, "the good line", r.stepTo("a").Devices[0].Total.Writes, 4)
	equal(t, "errors", r.step().ReadErrors[2], ReadErrors{Subject: IOSubject, Count: 6})
	r.logged("level=", 1)
	r.logged("workloads=3", 1)
}

func TestPendingAndRepeatedTargetsStayOut(t *testing.T) {
	r := newRig(t)
	r.add("a", simnode.Cgroup{}).Pending = true
	r.add("b", simnode.Cgroup{})
	r.add("c", simnode.Cgroup{}).ID = "b"
	equal(t, "workloads", len(r.step().Workloads), 1)
	r.change("a", func(t *Target) { t.Pending = false })
	equal(t, "rates once named", r.stepTo("a").CPU.Rates.Cores, f(0))
}

type sourceFunc func() Discovery

func (s sourceFunc) Discover() Discovery { return s() }

func TestAPanickingSourceCostsNoKernelMetric(t *testing.T) {
	r := newBusyRig(t)
	r.sampler.config.Source = sourceFunc(func() Discovery { panic("broken") })
	r.steps(2)
	r.hasRates(f(0), f(0), f(0))
	r.logged("panic=broken", 1)
}

func TestTheTicker(t *testing.T) {
	r := newRig(t, only(CPUSignal))
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var began []time.Duration
		config := r.config
		config.Source = sourceFunc(func() Discovery {
			began = append(began, time.Since(start))
			if len(began) == 3 {
				time.Sleep(39 * time.Second)
			}
			return Discovery{}
		})
		sampler, err := NewSampler(config)
		must(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), 80*time.Second)
		defer cancel()
		go sampler.Run(ctx)

		time.Sleep(39 * time.Second)
		equal(t, "stale after 29 s", sampler.Snapshot().Stale(), false)
		time.Sleep(2 * time.Second)
		equal(t, "stale after 31 s", sampler.Snapshot().Stale(), true)
		<-ctx.Done()
		synctest.Wait()
		equal(t, "steps", fmt.Sprint(began), "[0s 10s 20s 59s 1m9s 1m19s]")
		equal(t, "overruns", sampler.Snapshot().Overruns, 1)
	})
}

func TestBadConfig(t *testing.T) {
	source := sourceFunc(nil)
	for want, config := range map[string]Config{
		"source": {Step: time.Second},
		"step":   {Source: source},
		"bounds": {Source: source, Step: time.Second, HistogramBounds: []float64{2, 1}},
		`"gpu"`:  {Source: source, Step: time.Second, Signals: []Signal{"gpu"}},
	} {
		if _, err := NewSampler(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}

func TestACountIsSavedBeforeItIsServed(t *testing.T) {
	r := newKillRig(t)
	served, saves := r.sampler.Snapshot(), 0
	r.sampler.save = func(Records) {
		saves++
		equal(t, "the step is not served yet", r.sampler.Snapshot() == served, true)
	}
	r.exit("a", 1)
	r.step()
	equal(t, "saves", saves, 1)
}

func TestPSIIsFoundAfterTheFirstStep(t *testing.T) {
	r := newRig(t, only(PressureSignal))
	r.add("a", simnode.Cgroup{})
	r.RemoveCgroupFile(cgroupOf("a"), "cpu.pressure")
	r.RemoveCgroupFile("/", "cpu.pressure")
	equal(t, "PSI at first", r.step().Node.PSI, false)
	equal(t, "the cure at first", r.get("a").Gaps[0].Cure, "Boot with psi=1")
	r.WriteCgroupFile("/", "cpu.pressure", "some total=1\n")
	equal(t, "PSI later", r.step().Node.PSI, true)
	equal(t, "the reason later", r.get("a").Gaps[0].Reason, "The cgroup has no pressure stall information")
}

// A field that a phase reads but nothing carries into the snapshot would be a series that is never there.
func TestEveryValueOfAWorkloadIsFilledIn(t *testing.T) {
	r := newBusyRig(t)
	r.set("a", simnode.Cgroup{Procs: []int{50}, User: 100 * second, Quota: 50_000, MemoryMax: gibibyte, HugeTLB: 1, Disks: []simnode.Disk{disk(0, 1000)}})
	r.WriteCgroupFile(cgroupOf("a"), "io.stat", "8:0 rbytes=1000 wbytes=9000 rios=9000 wios=9000 cost.usage=1 cost.wait=1 cost.indebt=1 cost.indelay=1\n")
	r.WriteCgroupFile(cgroupOf("a"), "io.max", "8:0 rbps=1 wbps=1 riops=1 wiops=1\n")
	r.step()
	var check func(path string, v reflect.Value)
	check = func(path string, v reflect.Value) {
		switch {
		case v.Kind() == reflect.Slice && v.Len() > 0:
			check(path, v.Index(0))
		case v.Kind() != reflect.Struct:
		case strings.HasPrefix(v.Type().Name(), "Maybe["):
			equal(t, path+" is known", v.FieldByName("OK").Bool(), true)
		default:
			for field, value := range v.Fields() {
				check(path+"."+field.Name, value)
			}
		}
	}
	check("Workload", reflect.ValueOf(*r.stepTo("a")))
}
