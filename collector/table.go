package collector

import (
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	gauge     = dto.MetricType_GAUGE
	counter   = dto.MetricType_COUNTER
	histogram = dto.MetricType_HISTOGRAM
)

// A row is one metric.
type row struct {
	name, help string
	kind       dto.MetricType
	// by names the row's own labels, which tell apart the series of one item.
	by []string
	// from gives the series: workloads.each, apps.each or ofNode.
	from []feed
	// evenIfStale is for a row that tells of a fault of the exporter.
	evenIfStale bool
}

// Group describes a collector: the metrics that one --collector.NAME flag switches on or off.
type Group struct {
	Signal  workload.Signal
	Help    string
	Default bool
}

var collectors = []struct {
	Group
	rows func() []row
}{
	{Group{workload.EruSignal, "The Eru agent's 27 gauges.", true}, eruRows},
	{Group{workload.InfoSignal, "Names, labels, start time and health.", true}, infoRows},
	{Group{workload.CPUSignal, "CPU time, limit and throttling.", true}, cpuRows},
	{Group{workload.MemorySignal, "Memory use, limit and events.", true}, memoryRows},
	{Group{workload.PressureSignal, "Time stalled for CPU, memory and io.", true}, pressureRows},
	{Group{workload.PIDsSignal, "Tasks and their limit.", true}, pidsRows},
	{Group{workload.NetworkSignal, "Traffic by interface.", true}, networkRows},
	{Group{workload.IOSignal, "Block io by device.", true}, ioRows},
	{Group{workload.LifecycleSignal, "Starts, exits and their causes, OOM kills and CPU time, which outlive the workload.", true}, lifecycleRows},
	{Group{workload.TimersSignal, "systemd's timers, and how their jobs went.", true}, timerRows},
	{Group{workload.StateSignal, "The state of each workload, also of those that are not running.", true}, stateRows},
	{Group{workload.WatermarksSignal, "Recent extremes of CPU and memory use.", true}, watermarkRows},
	{Group{workload.NodeSignal, "Counts and distributions over all workloads.", true}, nodeRows},
	{Group{workload.GroupsSignal, "Pods, and other cgroups whose limit several workloads can share.", true}, groupRows},
	{Group{workload.RestSignal, "What the node uses beyond its workloads.", true}, restRows},
	{Group{workload.HistogramsSignal, "A histogram of CPU use for each workload.", false}, histogramRows},
	{Group{workload.DiskSignal, "Disk space of containers, volumes and the runtimes' storage.", false}, diskRows},
	{Group{workload.DescriptorsSignal, "Processes and their open files.", false}, descriptorRows},
	{Group{workload.TCPSignal, "TCP connections, retransmits and drops.", false}, tcpRows},
	{Group{workload.CAdvisorSignal, "cAdvisor's names and labels.", false}, cadvisorRows},
	{Group{workload.ExporterSignal, "The exporter's account of itself.", true}, exporterRows},
}

// Groups lists the collectors.
func Groups() []Group {
	all := make([]Group, len(collectors))
	for i, c := range collectors {
		all[i] = c.Group
	}
	return all
}

// Metric describes one row of the table.
type Metric struct {
	Name, Help string
	Type       dto.MetricType
	Signal     workload.Signal
	// Labels are in the order of their names. The cadvisor collector has more, which depend on the workload.
	Labels []string
	// PerWorkload says that each series belongs to one workload.
	PerWorkload bool
}

// Metrics lists every metric that a Collector can emit, in the order of their names.
func Metrics() []Metric {
	var all []Metric
	for _, f := range table() {
		all = append(all, Metric{Name: f.name, Help: f.help, Type: f.kind, Signal: f.collector, Labels: slices.Clone(f.labels), PerWorkload: f.feedOf(WorkloadScope) != nil})
	}
	return all
}

// A family is a row, ready for use.
type family struct {
	row
	collector workload.Signal
	// labels are the row's own and its items', in the order of their names.
	labels []string
	desc   *prometheus.Desc
	// plain is the only variant of a row without labels of its own.
	plain variant
}

func newFamily(collector workload.Signal, r row) *family {
	labels := slices.Sorted(slices.Values(slices.Concat(r.by, r.from[0].identity.names)))
	f := &family{row: r, collector: collector, labels: labels, desc: prometheus.NewDesc(r.name, r.help, labels, nil)}
	f.plain.family = f
	return f
}

// holds reports whether the family has series. Of a stale snapshot, only the exporter's account of itself is true.
func (f *family) holds(stale bool) bool {
	return !stale || f.evenIfStale || f.collector == workload.ExporterSignal
}

// feedOf returns nil if the family has no series in that scope.
func (f *family) feedOf(scope Scope) *feed {
	for i := range f.from {
		if f.from[i].scope == scope {
			return &f.from[i]
		}
	}
	return nil
}

// table has every family, in the order of their names.
var table = sync.OnceValue(func() []*family {
	var families []*family
	for _, c := range collectors {
		for _, r := range c.rows() {
			families = append(families, newFamily(c.Signal, r))
		}
	}
	slices.SortFunc(families, func(a, b *family) int { return strings.Compare(a.name, b.name) })
	return families
})

// itemCount asks the whole table, since a scope has its items even while none of its collectors is on.
func itemCount(scope Scope, snapshot *workload.Snapshot) int {
	for _, f := range table() {
		if feed := f.feedOf(scope); feed != nil {
			return feed.count(snapshot)
		}
	}
	return 0
}
