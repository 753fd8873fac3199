// Package collector turns a workload.Snapshot into Prometheus metrics. Every metric is one row of one table.
package collector

import (
	"slices"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/workloadexporter/workload_exporter/workload"
)

// Options choose what a Collector emits.
type Options struct {
	// Signals are the groups of metrics. The sampler must read them too.
	Signals []workload.Signal
	// CounterTimestamps puts the time of the read on workloads' counters.
	CounterTimestamps bool
}

// Collector is a prometheus.Collector that emits const metrics from the latest snapshot. It reads no file, and
// never waits for a step.
type Collector struct {
	latest  func() *workload.Snapshot
	options Options
	shared  *shared
	// drain, if set, empties Collect's channel on Collect's own goroutine, and keeps none of the series.
	drain func()
}

// shared is common to a Collector and its views.
type shared struct {
	labels  labelCache
	dropped atomic.Uint64
}

var _ prometheus.Collector = (*Collector)(nil)

// New returns a Collector of the snapshots that latest gives. While that is nil, it emits nothing.
func New(latest func() *workload.Snapshot, options Options) *Collector {
	options.Signals = slices.Clone(options.Signals)
	return &Collector{latest: latest, options: options, shared: &shared{labels: labelCache{signals: options.Signals}}}
}

// View returns a Collector of one snapshot. If any signals are given, it emits only those of them that c does.
func (c *Collector) View(snapshot *workload.Snapshot, signals ...workload.Signal) *Collector {
	view := *c
	view.latest = func() *workload.Snapshot { return snapshot }
	if len(signals) > 0 {
		view.options.Signals = slices.DeleteFunc(slices.Clone(signals), func(s workload.Signal) bool { return !c.emits(s) })
	}
	return &view
}

func (c *Collector) emits(signal workload.Signal) bool {
	return slices.Contains(c.options.Signals, signal)
}

// Describe implements prometheus.Collector. With the cadvisor signal the collector is an unchecked one, because
// the names of those labels depend on the workload.
func (c *Collector) Describe(descs chan<- *prometheus.Desc) {
	if c.emits(workload.CAdvisorSignal) {
		return
	}
	for _, f := range table() {
		if c.emits(f.Signal) {
			descs <- f.desc
		}
	}
}

// Collect implements prometheus.Collector. It emits one family after another, in the order of their names.
func (c *Collector) Collect(metrics chan<- prometheus.Metric) {
	snapshot := c.latest()
	if snapshot == nil {
		return
	}
	stale := snapshot.Stale()
	labels := c.shared.labels.of(snapshot)
	e := &emitter{out: metrics, drain: c.drain, snapshot: snapshot, dropped: &c.shared.dropped, counterTimestamps: c.options.CounterTimestamps}
	for _, f := range table() {
		if !c.emits(f.Signal) || stale && f.Signal != workload.ExporterSignal {
			continue
		}
		e.begin(f)
		switch {
		case f.ofWorkload != nil:
			for i := range snapshot.Workloads {
				w := &snapshot.Workloads[i]
				e.labels = &labels.workloads[i].sets[f.scheme]
				e.readAt(w.ReadTime)
				f.ofWorkload(e, w)
			}
		case f.ofApp != nil:
			for i := range snapshot.Apps {
				e.labels = labels.apps[i].sets
				f.ofApp(e, &snapshot.Apps[i])
			}
		default:
			f.ofNode(e, snapshot)
		}
	}
}
