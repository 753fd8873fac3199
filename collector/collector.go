// Package collector turns a workload.Snapshot into Prometheus metrics. Every metric is one row of one table.
//
// Start with a subject's rows, such as memory.go. A row writes with an emitter (emit.go), and draws on a list of the
// snapshot (lists.go, made with feed.go and labelcache.go). table.go joins the rows, and collector.go runs them.
package collector

import (
	"iter"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/workloadexporter/workload_exporter/internal/series"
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
		descs <- f.Desc
	}
}

// Collect implements prometheus.Collector. It emits one family after another, in the order of their names.
func (c *Collector) Collect(metrics chan<- prometheus.Metric) {
	var out series.Writer
	for f := range c.write(&out, math.MaxInt) {
		for _, metric := range out.End().GetMetric() {
			metrics <- f.Const(metric)
		}
		out.Release()
	}
}

// Families yields the series of Collect, one family at a time. It is a registry's Gather without the checks and the
// sorting, which the table makes needless, and without ever holding the whole scrape.
//
// A family, and all that it points to, must not be changed, and is reused once the loop goes on.
func (c *Collector) Families() iter.Seq[*dto.MetricFamily] {
	return c.inParts(math.MaxInt)
}

// FamiliesInParts is Families, but a large family of gauges or counters comes as several in a row, under the same
// name. Its memory does not grow with the number of workloads.
func (c *Collector) FamiliesInParts() iter.Seq[*dto.MetricFamily] {
	const partSeries = 96
	return c.inParts(partSeries)
}

func (c *Collector) inParts(partSeries int) iter.Seq[*dto.MetricFamily] {
	return func(yield func(*dto.MetricFamily) bool) {
		out := writers.Get().(*series.Writer)
		defer recycle(out)
		for range c.write(out, partSeries) {
			if family := out.End(); len(family.GetMetric()) > 0 && !yield(family) {
				return
			}
		}
	}
}

// FamiliesByItem yields the index of each item of a scope, with every family that such an item can have. A family
// holds the series of that item alone, without the labels that name the item, and is empty where nothing is known.
//
// The snapshot is the latest at the time of the call. An item's families must be read before the loop goes on,
// and are reused as those of Families are.
func (c *Collector) FamiliesByItem(scope Scope) iter.Seq2[int, iter.Seq[*dto.MetricFamily]] {
	snapshot := c.latest()
	families := slices.DeleteFunc(slices.Clone(c.families), func(f *family) bool { return f.feedOf(scope) == nil })
	stale := snapshot != nil && snapshot.Stale()
	return func(yield func(int, iter.Seq[*dto.MetricFamily]) bool) {
		if snapshot == nil {
			return
		}
		out := writers.Get().(*series.Writer)
		defer recycle(out)
		e := c.newEmitter(out, snapshot)
		var item int
		ofItem := func(yield func(*dto.MetricFamily) bool) {
			for _, f := range families {
				if e.begin(&f.Family); f.holds(stale) {
					f.feedOf(scope).emit(e, item)
				}
				if !yield(out.End()) {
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

// write yields each family once out has the last of its series, and before that whenever out has partSeries of them.
func (c *Collector) write(out *series.Writer, partSeries int) iter.Seq[*family] {
	return func(yield func(*family) bool) {
		snapshot := c.latest()
		if snapshot == nil {
			return
		}
		e, stale := c.newEmitter(out, snapshot), snapshot.Stale()
		labels := map[*identity][]series.Labels{}
		for _, f := range c.families {
			if !f.holds(stale) {
				continue
			}
			e.begin(&f.Family)
			for _, feed := range f.feeds {
				if labels[feed.identity] == nil {
					labels[feed.identity] = feed.identity.labels(c.labels, snapshot)
				}
				for item, itemLabels := range labels[feed.identity] {
					out.Item, out.Timestamp = itemLabels, 0
					if feed.emit(e, item); out.Len() >= partSeries && f.Type != histogram {
						if !yield(f) {
							return
						}
						out.Continue()
					}
				}
			}
			if !yield(f) {
				return
			}
		}
	}
}

func (c *Collector) newEmitter(out *series.Writer, snapshot *workload.Snapshot) *emitter {
	return &emitter{out: out, snapshot: snapshot, dropped: c.dropped, counterTimestamps: c.counterTimestamps}
}

var writers = sync.Pool{New: func() any { return &series.Writer{} }}

func recycle(out *series.Writer) {
	out.Forget()
	writers.Put(out)
}
