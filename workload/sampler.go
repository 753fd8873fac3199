package workload

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// A Sampler measures containers, units and VMs alike. Its methods may be called from any goroutine.
type Sampler struct {
	config Config
	needs  needs
	latest atomic.Pointer[Snapshot]

	// mu is held for the whole of a step. Readers of the snapshot never take it.
	mu    sync.Mutex
	clock clock
	fs    *procfs.FS
	// step counts from 1.
	step     uint64
	began    instant
	node     nodeReading
	overruns uint64

	tracks map[string]*track // by cgroup
	// ordered has the tracks by id, and running those that run in this step.
	ordered, running []*track
	ancestors        map[string]*ancestor
	hostNICs         hostNICs
	problems         *problemLog
	sourcePanicked   bool

	lifecycle *lifecycle
	watcher   *killWatcher
	summary   summary

	ioBuf  []procfs.IOStat
	nicBuf []procfs.Interface
}

// NewSampler returns a Sampler that has taken no step yet.
func NewSampler(config Config) (*Sampler, error) {
	switch {
	case config.Source == nil:
		return nil, errors.New("a sampler needs a source")
	case config.Step <= 0:
		return nil, fmt.Errorf("the step is %v, but must be above zero", config.Step)
	case !slices.IsSorted(config.HistogramBounds):
		return nil, fmt.Errorf("the histogram bounds %v do not rise", config.HistogramBounds)
	}
	needs, err := needsOf(config.Signals)
	if err != nil {
		return nil, err
	}
	if config.Logger == nil {
		config.Logger = log.NewNopLogger()
	}
	config.HistogramBounds = slices.Compact(slices.Clone(config.HistogramBounds))
	return &Sampler{
		config:    config,
		needs:     needs,
		clock:     systemClock(),
		fs:        procfs.New(config.Paths, heldFileAllowance(config)),
		tracks:    map[string]*track{},
		ancestors: map[string]*ancestor{},
		problems:  newProblemLog(config.Logger),
		lifecycle: newLifecycle(config),
		summary:   newSummary(),
	}, nil
}

// Snapshot returns the latest snapshot, or nil before the first. It never waits.
func (s *Sampler) Snapshot() *Snapshot {
	return s.latest.Load()
}

// Step reads the node once, and publishes and returns the snapshot.
func (s *Sampler) Step() *Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.step++
	s.began = s.clock.now()

	snapshot := &Snapshot{Step: s.config.Step}
	if s.readControllers(); s.node.cgroupV2 {
		s.sampleWorkloads(snapshot)
	} else {
		snapshot.Node = s.readNode()
		for _, t := range s.tracks {
			t.previous = reading{}
		}
	}
	s.problems.flush()

	ended := s.clock.now()
	snapshot.Time, snapshot.Duration = ended.wall, ended.uptime-s.began.uptime
	if snapshot.Duration > s.config.Step {
		s.overruns++
	}
	snapshot.Overruns = s.overruns
	snapshot.ReadErrors = s.problems.readErrors()
	snapshot.Refusals = append(snapshot.Refusals, s.problems.refusals(), s.lifecycle.refusals())
	s.latest.Store(snapshot)
	if s.config.OnStep != nil {
		s.config.OnStep(snapshot)
	}
	return snapshot
}

func (s *Sampler) sampleWorkloads(snapshot *Snapshot) {
	if s.needs.has(needLifecycle) {
		// First the slices, then the walk, then the workloads: a kill that a slice has counted and no workload
		// has then belongs to none that is still there.
		s.node.problems.add(NodeSubject, s.lifecycle.begin(s.step, s.fs))
	}
	discovery := s.discover()
	snapshot.Node = s.readNode() // After the walk, so that its cpu times are read with the workloads'.
	snapshot.Sources, snapshot.Refusals = slices.Clone(discovery.Statuses), slices.Clone(discovery.Refusals)
	s.reconcile(discovery.Targets)

	s.running = s.running[:0]
	for _, t := range s.ordered {
		if s.readCgroup(t); t.running {
			s.running = append(s.running, t)
		}
	}
	s.forgetUnusedAncestors()
	s.readNetwork()

	snapshot.Workloads = make([]Workload, 0, len(s.running))
	for _, t := range s.running {
		s.derive(t)
		if !t.target.Pending {
			snapshot.Workloads = append(snapshot.Workloads, t.workload)
		}
	}
	if s.needs.has(needLifecycle) {
		snapshot.Apps = s.lifecycle.finish(discovery.Events, s.running, s.began, s.node.has("memory"))
	}
	if s.needs.has(needSummary) {
		snapshot.Node.Summary = s.summary.add(snapshot.Workloads, s.began.wall)
	}
}

// derive completes a workload with what follows from its earlier readings.
func (s *Sampler) derive(t *track) {
	w := &t.workload
	t.current.cpu, t.current.devices, t.current.network.nics = w.CPU.CPUStat, w.Devices, w.NICs
	t.current.pressure = w.Pressure
	if reason := setRates(w, &t.previous, &t.current); reason != nil {
		t.problems.add(RatesSubject, reason)
	}
	t.previous = t.current
	if s.needs.has(needWatermarks) {
		s.setWatermarks(t)
	}
	if s.needs.has(needHistograms) {
		s.setHistogram(t)
	}
	w.Gaps = s.problems.settle(&t.problems, t.target, &s.node)
}

// discover keeps the last targets when the source panics, so that their kernel metrics go on.
func (s *Sampler) discover() (discovery Discovery) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		if !s.sourcePanicked {
			level.Error(s.config.Logger).Log("msg", "Finding workloads panicked", "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
		}
		s.sourcePanicked = true
		for _, t := range s.ordered {
			discovery.Targets = append(discovery.Targets, t.target)
		}
	}()
	return s.config.Source.Discover()
}

// reconcile gives every target a track, and retires the other tracks.
func (s *Sampler) reconcile(targets []*Target) {
	changed := false
	for _, target := range targets {
		t := s.tracks[target.Cgroup]
		if t == nil {
			t = &track{}
			s.tracks[target.Cgroup] = t
		}
		if t.listedAt != s.step {
			changed = changed || t.listedAt == 0 || t.target.ID != target.ID
			t.retarget(target)
			t.listedAt = s.step
		}
	}
	for cgroup, t := range s.tracks {
		if t.listedAt != s.step {
			s.retire(t)
			delete(s.tracks, cgroup)
			changed = true
		}
	}
	if !changed {
		return
	}
	s.ordered = make([]*track, 0, len(s.tracks))
	for _, t := range s.tracks {
		s.ordered = append(s.ordered, t)
	}
	slices.SortFunc(s.ordered, func(a, b *track) int {
		return cmp.Or(cmp.Compare(a.target.ID, b.target.ID), cmp.Compare(a.target.Cgroup, b.target.Cgroup))
	})
	// A source must not repeat an id. If one does, two workloads would have the same series.
	s.ordered = slices.CompactFunc(s.ordered, func(a, b *track) bool { return a.target.ID == b.target.ID })
}

// Close closes the files that are held between steps.
func (s *Sampler) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tracks {
		t.cgroup.close()
		t.inner.close()
	}
	for _, a := range s.ancestors {
		a.cgroup.close()
	}
}

// wallTime is the time of day of a reading that has just been taken.
func (s *Sampler) wallTime(uptime procfs.Maybe[time.Duration]) time.Time {
	if !uptime.OK {
		return s.clock.wall()
	}
	return s.began.wall.Add(uptime.Value - s.began.uptime)
}
