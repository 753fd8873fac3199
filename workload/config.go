// Package workload measures the workloads of a node. A Sampler asks a Source which cgroups they are, reads
// them at every step, and publishes an immutable Snapshot.
//
// This package has the public types, each beside the function that fills it in. The work of a step is done by the
// phases under internal, in the order that Sampler.sampleWorkloads gives.
package workload

import (
	"io"
	"time"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// A Signal is the name of a collector: a set of values that is switched on or off as a whole.
type Signal string

// The collectors.
const (
	EruSignal         Signal = "eru"
	InfoSignal        Signal = "info"
	CPUSignal         Signal = "cpu"
	MemorySignal      Signal = "memory"
	PressureSignal    Signal = "pressure"
	PIDsSignal        Signal = "pids"
	NetworkSignal     Signal = "network"
	IOSignal          Signal = "io"
	LifecycleSignal   Signal = "lifecycle"
	WatermarksSignal  Signal = "watermarks"
	NodeSignal        Signal = "node"
	HistogramsSignal  Signal = "histograms"
	CAdvisorSignal    Signal = "cadvisor"
	TimersSignal      Signal = "timers"
	StateSignal       Signal = "state"
	GroupsSignal      Signal = "groups"
	RestSignal        Signal = "rest"
	DescriptorsSignal Signal = "descriptors"
	DiskSignal        Signal = "disk"
	TCPSignal         Signal = "tcp"
	// ExporterSignal is the sampler's account of itself.
	ExporterSignal Signal = "exporter"
)

// Config is what a Sampler needs.
type Config struct {
	// FilesWritten is for a simulated node, whose files stand still: a reading then has this time, and not its own.
	FilesWritten func() time.Time

	Paths    procfs.Paths
	Source   Source
	Hostname string
	Step     time.Duration
	// ShorterSteps may take the place of Step, to suit the scrapers. They are longest first, and the last divides the
	// others and Step. Without any, the step is fixed.
	ShorterSteps []time.Duration
	// Signals are the collectors that are on. A file that none of them needs is not read.
	Signals []Signal
	// HeldFiles is how many cgroup files may stay open between steps. Each saves CPU and pins kernel memory.
	// The descriptor limit lowers it.
	HeldFiles int

	// LifecycleHold is how long a new app's counters stay at zero, so that a scraper sees them rise.
	LifecycleHold time.Duration
	// LifecycleRetention is how long an app's counters outlive its last workload.
	LifecycleRetention time.Duration
	// InactiveLimit caps Snapshot.Inactive. The most recently ended stay. Zero: no limit.
	InactiveLimit int
	// WatermarkHold is how long a reading counts towards the watermarks.
	WatermarkHold time.Duration
	// WatermarkInterval, if above zero and below Step, adds readings for the watermarks between steps.
	WatermarkInterval time.Duration
	// HistogramBounds are the rising bounds of each workload's histogram, in cores.
	HistogramBounds []float64

	// Parents fills in Snapshot.Parents and Node.Disks. It takes CAdvisorSignal.
	Parents bool

	// Recording, if set, gets the facts of each step as a line of JSON.
	Recording io.Writer
	// BeforePublish, if set, is like OnStep but comes first. The changes that it returns are saved with the step's own.
	BeforePublish func(*Snapshot) Records
	// OnStep, if set, is called with each new snapshot. It must return at once, and must not call Step.
	OnStep func(*Snapshot)
	// Logger may be nil.
	Logger log.Logger
}
