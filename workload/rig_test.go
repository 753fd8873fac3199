package workload

import (
	"bytes"
	"maps"
	"math"
	"os"
	"path"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-kit/log"
	"go.uber.org/goleak"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/clock"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

const testStep = 10 * time.Second

// failer is what both testing.T and rapid.T can do.
type failer interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// A rig is a sampler on a simulated node, with a source and a clock that the test sets.
type rig struct {
	*simnode.Node
	t       failer
	config  Config
	sampler *Sampler
	log     bytes.Buffer
	now     clock.Instant

	targets   []*Target
	withdrawn []Withdrawal
	inactive  []*Inactive
	timers    []Timer
	// reports are the runtime's for the next step, at which it is heard from heardSince on, unless it is deaf.
	reports    []runs.Report
	reported   time.Duration
	heardSince time.Time
	deaf       bool
	// stored is the state file, and written counts the saves.
	stored  Records
	written int
	// midStep, if set, is called once: in a step, before the workloads are read.
	midStep func()
}

func newRig(t failer, adjust ...func(*Config)) *rig {
	t.Helper()
	root, err := os.MkdirTemp("", "workload-test") // rapid.T has no TempDir.
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(root)) })
	r := &rig{t: t, Node: simnode.New(root, func(err error) { must(t, err) }), now: clock.Instant{Uptime: time.Hour, Wall: time.Unix(1_800_000_000, 0)}}
	r.config = Config{
		Paths: r.Paths(), Source: r, Step: testStep, Logger: log.NewLogfmtLogger(log.NewSyncWriter(&r.log)),
		LifecycleRetention: 15 * time.Minute, WatermarkHold: 65 * time.Second, HistogramBounds: []float64{0.5, 1},
	}
	for name := range need.ByName {
		// These two read beside the step, so what a step shows of them depends on the time.
		if signal := Signal(name); signal != DescriptorsSignal && signal != TCPSignal {
			r.config.Signals = append(r.config.Signals, signal)
		}
	}
	for _, change := range adjust {
		change(&r.config)
	}
	r.stored = Records{}
	r.start()
	return r
}

func only(signals ...Signal) func(*Config) {
	return func(c *Config) { c.Signals = signals }
}

// start makes a new sampler, which goes on from what is stored.
func (r *rig) start() {
	var err error
	r.sampler, err = NewSampler(r.config)
	must(r.t, err)
	r.t.Cleanup(r.sampler.Close)
	*r.sampler.reader.Clock = clock.Clock{Uptime: func() time.Duration { return r.now.Uptime }, Wall: func() time.Time { return r.now.Wall }}
	must(r.t, r.sampler.Restore(r.stored, func(changes Records) {
		r.written++
		maps.Copy(r.stored, changes)
		maps.DeleteFunc(r.stored, func(_ string, record []byte) bool { return record == nil })
	}))
}

// restart stops the exporter cleanly, calls meanwhile, and starts it again.
func (r *rig) restart(meanwhile func()) {
	r.sampler.SaveForStop()
	r.crash(meanwhile)
}

// crash is a restart after kill -9.
func (r *rig) crash(meanwhile func()) {
	meanwhile()
	r.start()
}

func (r *rig) Discover() Discovery {
	if r.midStep != nil {
		r.midStep()
		r.midStep = nil
	}
	found := Discovery{Targets: r.targets, Withdrawn: r.withdrawn, Inactive: r.inactive, Timers: r.timers}
	if !r.deaf {
		found.Reports, r.reports = r.reports, nil
		found.Heard = []runs.Heard{{Source: testSource, Since: r.heardSince, Until: r.now.Wall}}
	}
	return found
}

const testSource = "Test"

func cgroupOf(name string) string { return "/s.slice/" + name }
func appOf(name string) App       { return App{Appname: name, Orchestrator: "test"} }

// add makes a workload in /s.slice.
func (r *rig) add(name string, c simnode.Cgroup) *Target {
	return r.addAt(cgroupOf(name), c)
}

func (r *rig) addAt(cgroup string, c simnode.Cgroup) *Target {
	name := path.Base(cgroup)
	target := &Target{ID: name, App: appOf(name), Kind: Container, Cgroup: cgroup, Source: testSource}
	r.WriteCgroup(cgroup, c)
	r.targets = append(r.targets, target)
	return target
}

func (r *rig) set(name string, c simnode.Cgroup) {
	r.WriteCgroup(cgroupOf(name), c)
}

// remove takes a workload out of the tree and the source.
func (r *rig) remove(name string) {
	r.RemoveCgroup(cgroupOf(name))
	r.unlist(name)
}

func (r *rig) unlist(name string) {
	for i, target := range r.targets {
		if target.ID == name {
			r.targets = append(r.targets[:i:i], r.targets[i+1:]...)
		}
	}
}

// change replaces a target with an edited copy.
func (r *rig) change(name string, edit func(*Target)) {
	for i, target := range r.targets {
		if target.ID == name {
			r.targets[i] = new(*target)
			edit(r.targets[i])
		}
	}
}

func (r *rig) pass(d time.Duration) {
	r.now = clock.Instant{Uptime: r.now.Uptime + d, Wall: r.now.Wall.Add(d)}
}

func (r *rig) stepAfter(d time.Duration) *Snapshot {
	r.pass(d)
	return r.sampler.Step()
}

func (r *rig) step() *Snapshot {
	return r.stepAfter(r.config.Step)
}

func (r *rig) steps(count int) {
	for range count {
		r.step()
	}
}

// get returns a workload of the latest snapshot.
func (r *rig) get(name string) *Workload {
	r.t.Helper()
	snapshot := r.sampler.Snapshot()
	for i := range snapshot.Workloads {
		if snapshot.Workloads[i].ID == name {
			return &snapshot.Workloads[i]
		}
	}
	r.t.Fatalf("%s is not in the snapshot", name)
	return nil
}

func (r *rig) stepTo(name string) *Workload {
	r.t.Helper()
	r.step()
	return r.get(name)
}

func (r *rig) logged(text string, times int) {
	r.t.Helper()
	if got := strings.Count(r.log.String(), text); got != times {
		r.t.Errorf("%q was logged %d times, want %d:\n%s", text, got, times, &r.log)
	}
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal[T any](t failer, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func near(t failer, what string, got, want procfs.Maybe[float64]) {
	t.Helper()
	if got.OK != want.OK || !(math.Abs(got.Value-want.Value) <= 1e-9*math.Abs(want.Value)) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

var (
	noFloat procfs.Maybe[float64]
	noCount procfs.Maybe[uint64]
)

func f(value float64) procfs.Maybe[float64] { return procfs.Some(value) }
func n(value uint64) procfs.Maybe[uint64]   { return procfs.Some(value) }

const second = 1_000_000 // in microseconds

func disk(minor uint32, readBytes uint64) simnode.Disk {
	return simnode.Disk{Major: 8, Minor: minor, IO: procfs.IO[uint64]{ReadBytes: readBytes}}
}

func nic(name string, received uint64) simnode.NIC {
	return simnode.NIC{Name: name, Traffic: procfs.Traffic[uint64]{Received: procfs.Flow[uint64]{Bytes: received}}}
}

// process makes a process of a workload in a namespace that has been written.
func (r *rig) process(name string, pid int, started uint64, namespace string) {
	r.WriteProcess(simnode.Process{PID: pid, Started: started, Cgroup: cgroupOf(name), Namespace: namespace})
}

// receiveRate is that of the only interface, and readRate that of the only device.
func receiveRate(w *Workload) procfs.Maybe[float64] {
	if len(w.NICs) != 1 {
		return noFloat
	}
	return procfs.Maybe[float64]{Value: w.NICs[0].PerSecond.Value.Received.Bytes, OK: w.NICs[0].PerSecond.OK}
}

func readRate(w *Workload) procfs.Maybe[float64] {
	if len(w.Devices) != 1 {
		return noFloat
	}
	return procfs.Maybe[float64]{Value: w.Devices[0].PerSecond.Value.ReadBytes, OK: w.Devices[0].PerSecond.OK}
}
