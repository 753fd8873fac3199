// Package collector turns a workload.Snapshot into Prometheus metrics. Every metric is one row of one table.
//
// Start with a subject's rows, such as memory.go. A row writes with an emitter (emit.go), and draws on a list of the
// snapshot (lists.go, made with feed.go and labelcache.go). table.go joins the rows, and collector.go runs them.
// stream.go gathers what Collect emits for the outputs.
package collector

import (
	"iter"
	"slices"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/workloadexporter/workload_exporter/workload"
)

// Options choose what a Collector emits.
type Options struct {
	// Signals are the collectors that are on. The sampler must have them too.
	Signals []workload.Signal
	// CounterTimestamps puts the time of the read on workloads' counters.
	CounterTimestamps bool
}

// Collector is a prometheus.Collector that emits const metrics from the latest snapshot. It reads no file, and
// never waits for a step.
type Collector struct {
	latest func() *workload.Snapshot
	// families are those of the collectors that are on.
	families          []*family
	counterTimestamps bool
	// A Collector shares these with its views.
	labels  *labelCache
	dropped *atomic.Uint64
}

var _ prometheus.Collector = (*Collector)(nil)

// New returns a Collector of the snapshots that latest gives. While that is nil, it emits nothing.
func New(latest func() *workload.Snapshot, options Options) *Collector {
	return &Collector{
		latest: latest, families: ofCollectors(table(), options.Signals), counterTimestamps: options.CounterTimestamps,
		labels: &labelCache{last: map[*identity]any{}}, dropped: &atomic.Uint64{},
	}
}

// View returns a Collector of one snapshot. If any collectors are given, it emits only those of them that c does.
func (c *Collector) View(snapshot *workload.Snapshot, collectors ...workload.Signal) *Collector {
	view := *c
	view.latest = func() *workload.Snapshot { return snapshot }
	if len(collectors) > 0 {
		view.families = ofCollectors(c.families, collectors)
	}
	return &view
}

func ofCollectors(families []*family, collectors []workload.Signal) []*family {
	return slices.DeleteFunc(slices.Clone(families), func(f *family) bool { return !slices.Contains(collectors, f.collector) })
}

// Describe implements prometheus.Collector. With cAdvisor's metrics the Collector is an unchecked one, because the
// names of their labels depend on the workload.
func (c *Collector) Describe(descs chan<- *prometheus.Desc) {
	if slices.ContainsFunc(c.families, func(f *family) bool { return f.collector == workload.CAdvisorSignal }) {
		return
	}
	for _, f := range c.families {
		descs <- f.desc
	}
}

// Collect implements prometheus.Collector. It emits one family after another, in the order of their names.
func (c *Collector) Collect(metrics chan<- prometheus.Metric) {
	snapshot := c.latest()
	if snapshot == nil {
		return
	}
	e, stale := c.newEmitter(snapshot, func(m prometheus.Metric) { metrics <- m }), snapshot.Stale()
	labels := map[*identity][]labelSet{}
	for _, f := range c.families {
		if !f.holds(stale) {
			continue
		}
		for _, feed := range f.from {
			if labels[feed.identity] == nil {
				labels[feed.identity] = feed.identity.labels(c.labels, snapshot)
			}
			items := labels[feed.identity]
			for item := range items {
				e.begin(f, &items[item])
				feed.emit(e, item)
			}
		}
	}
}

// FamiliesByItem yields the index of each item of a scope, with every family that such an item can have. A family
// holds the series of that item alone, without the labels that name the item, and is empty where nothing is known.
//
// The snapshot is the latest at the time of the call. An item's families must be read before the loop goes on,
// and are reused as those of Stream are.
func (c *Collector) FamiliesByItem(scope Scope) iter.Seq2[int, iter.Seq[*dto.MetricFamily]] {
	snapshot := c.latest()
	families := slices.DeleteFunc(slices.Clone(c.families), func(f *family) bool { return f.feedOf(scope) == nil })
	stale := snapshot != nil && snapshot.Stale()
	return func(yield func(int, iter.Seq[*dto.MetricFamily]) bool) {
		if snapshot == nil {
			return
		}
		var buffer familyBuffer
		e := c.newEmitter(snapshot, buffer.add)
		var item int
		var unlabelled labelSet
		ofItem := func(yield func(*dto.MetricFamily) bool) {
			for _, f := range families {
				buffer.begin(f)
				e.begin(f, &unlabelled)
				if f.holds(stale) {
					f.feedOf(scope).emit(e, item)
				}
				if !yield(buffer.end()) {
					return
				}
			}
		}
		for item = range itemCount(scope, snapshot) {
			if !yield(item, ofItem) {
				return
			}
		}
	}
}

func (c *Collector) newEmitter(snapshot *workload.Snapshot, out func(prometheus.Metric)) *emitter {
	return &emitter{out: out, snapshot: snapshot, dropped: c.dropped, counterTimestamps: c.counterTimestamps, variants: map[string]*variant{}}
}
