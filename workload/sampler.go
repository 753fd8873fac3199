package workload

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/clock"
	"github.com/workloadexporter/workload_exporter/workload/internal/cputime"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/netns"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
	"github.com/workloadexporter/workload_exporter/workload/internal/rollup"
	"github.com/workloadexporter/workload_exporter/workload/internal/stats"
	"github.com/workloadexporter/workload_exporter/workload/internal/watch"
)

// A Sampler measures containers, units and VMs alike. Its methods may be called from any goroutine.
type Sampler struct {
	config Config
	latest atomic.Pointer[Snapshot]
	// stepping keeps the calls of OnStep in the order of the steps.
	stepping sync.Mutex
	scrapes  chan scrape
	// save is nil without a state file.
	save func(Records)

	// mu guards all below, and is held while a step reads. Readers of the snapshot never take it.
	mu     sync.Mutex
	tracks map[string]*track // by cgroup
	// ordered has the listed tracks by id, and running those that run in this step.
	ordered, running []*track
	withdrawn        map[string]WithdrawalReason // by cgroup
	reconciledAt     uint64
	logged           logging.Causes
	overruns         uint64

	// The phases of a step.
	reader     *read.Reader
	tree       *rollup.Tree
	rest       *rollup.Rest
	unreported *rollup.Search
	network    *netns.Finder
	surveys    surveys
	rates      stats.Rates
	watcher    *watch.Watcher
	cpu        cputime.Totals
	lifecycle  lifecycle
	inactive   inactiveList
	summary    summary
	gaps       *gaps.Log
	// These are those of the last step.
	nodeGaps, treeGaps []Gap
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
	on, err := need.Parse(config.Signals)
	if err != nil {
		return nil, err
	}
	if config.Parents && on.Any(need.CAdvisor) {
		on |= need.Parents
	}
	if config.Logger == nil {
		config.Logger = log.NewNopLogger()
	}
	config.HistogramBounds = slices.Compact(slices.Clone(config.HistogramBounds))
	reader := &read.Reader{FS: procfs.New(config.Paths, heldFileAllowance(config)), Clock: clock.System(), On: on, Interval: config.Step}
	reader.Clock.Written = config.FilesWritten
	s := &Sampler{
		config:    config,
		scrapes:   make(chan scrape, maxScrapers),
		tracks:    map[string]*track{},
		withdrawn: map[string]WithdrawalReason{},
		reader:    reader,
		tree:      rollup.NewTree(reader),
		network:   netns.NewFinder(reader),
		surveys:   newSurveys(reader, config.Paths),
		lifecycle: newLifecycle(config),
		watcher:   watch.New(config.Paths, config.Step, config.Logger),
		summary:   newSummary(),
		gaps:      gaps.NewLog(config.Logger),
	}
	s.rest, s.unreported = rollup.NewRest(s.tree, &s.cpu), rollup.NewSearch(s.tree)
	return s, nil
}

// Snapshot returns the latest snapshot, or nil before the first. It never waits.
func (s *Sampler) Snapshot() *Snapshot {
	return s.latest.Load()
}

// Step reads the node once, and publishes and returns the snapshot.
func (s *Sampler) Step() *Snapshot {
	s.stepping.Lock()
	defer s.stepping.Unlock()
	snapshot := s.takeSnapshot()
	s.saveChanges(snapshot) // First, so that no counter that has been served falls back after a crash.
	s.latest.Store(snapshot)
	if s.config.OnStep != nil {
		s.config.OnStep(snapshot)
	}
	return snapshot
}

func (s *Sampler) takeSnapshot() *Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	snapshot := &Snapshot{Step: s.reader.Interval}
	s.reader.BeginStep()
	if s.reader.Node.CgroupV2 {
		s.sampleWorkloads(snapshot)
	} else {
		s.reader.ReadNode()
		snapshot.Node = s.node()
		for _, t := range s.tracks {
			t.stats.Interrupt()
		}
	}
	s.gaps.Flush()

	ended := s.reader.Clock.Now()
	snapshot.Time, snapshot.Duration = ended.Wall, ended.Uptime-s.reader.Step.Began.Uptime
	if snapshot.Duration > snapshot.Step {
		s.overruns++
	}
	snapshot.Overruns, snapshot.ReadErrors = s.overruns, s.readErrors()
	unheard, excess := s.lifecycle.book.Refused()
	snapshot.Refusals = append(snapshot.Refusals,
		Refusal{Limit: "kernel_file", Count: s.gaps.TooLarge()}, Refusal{Limit: "kept_apps", Count: excess},
		Refusal{Limit: "new_cgroups", Count: s.watcher.Refused()}, Refusal{Limit: "event_gaps", Count: unheard})
	return snapshot
}

// sampleWorkloads is the order of the phases.
func (s *Sampler) sampleWorkloads(snapshot *Snapshot) {
	r := s.reader
	s.lifecycle.begin(r.Step.Began, r.Interval)
	s.watcher.CatchUp()
	discovery := s.discover()
	r.FS.BeginRound()
	r.ReadNode() // After the walk, so that its cpu times are read with the workloads'.
	snapshot.Node, snapshot.Sources, snapshot.Refusals = s.node(), slices.Clone(discovery.Statuses), slices.Clone(discovery.Refusals)
	s.cpu.Begin(r.Step, r.Node.Stat.CPUs)
	s.reconcile(&discovery)
	if r.On.Any(need.Rest) {
		s.rest.Begin()
	}

	s.running = s.running[:0]
	for _, t := range s.ordered {
		r.Yield()
		s.readTrack(t)
		if t.running {
			s.running = append(s.running, t)
		}
	}
	if r.On.Any(need.Parents) {
		s.tree.HoldRoot()
	}
	s.tree.EndStep()
	s.network.Read(parts(s.running, func(t *track) *netns.Workload { return &t.network }))
	s.surveys.step(s.running)

	snapshot.Workloads = make([]Workload, 0, len(s.running))
	for _, t := range s.running {
		if w := s.publish(t); !t.target.Pending {
			snapshot.Workloads = append(snapshot.Workloads, w)
			s.hold(t)
		}
	}
	if r.On.Any(need.Parents) {
		snapshot.Parents, snapshot.Node.Disks = s.parents(snapshot.Workloads), s.disks()
	}
	if r.On.Any(need.Groups) {
		snapshot.Groups = s.groups()
	}
	if r.On.Any(need.AppCPU) {
		s.countCPU()
	}
	if r.On.Any(need.Lifecycle) {
		s.finishLifecycle(&discovery, snapshot)
	}
	if r.On.Any(need.Timers) {
		snapshot.Jobs = jobsOf(discovery.Timers, s.lifecycle.book)
	}
	if r.On.Any(need.State) {
		snapshot.Inactive = s.inactive.publish(discovery.Inactive, s.running, s.lifecycle.book, snapshot.Revision, s.config.InactiveLimit)
	}
	if r.On.Any(need.Disk) {
		s.addSpace(snapshot)
	}
	if r.On.Any(need.Rest) {
		s.finishRest(snapshot)
	}
	snapshot.Node.Gaps = slices.Concat(snapshot.Node.Gaps, s.settle(&s.tree.Gaps, &s.treeGaps, nil))
	s.tree.Gaps.Reset()
	if r.On.Any(need.Node) {
		snapshot.Node.Summary = s.summary.add(snapshot.Workloads, r.Step.Began.Wall)
	}
}

// Close closes the files that are held between steps.
func (s *Sampler) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tracks {
		t.closeFiles()
	}
	s.tree.Close()
	s.reader.FS.Close()
	s.surveys.stop()
}
