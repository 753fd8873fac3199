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

// A row is one metric. It has exactly one of the three functions, which emit its series.
type row struct {
	name, help string
	kind       dto.MetricType
	// by names up to two labels that tell apart the series of one workload, or of the node.
	by []string

	ofWorkload func(*emitter, *workload.Workload)
	ofApp      func(*emitter, *workload.Lifecycle)
	ofNode     func(*emitter, *workload.Snapshot)
	// scheme gives the labels that stand for a workload.
	scheme scheme
}

// Group is a set of metrics that is switched on or off as a whole.
type Group struct {
	Signal  workload.Signal
	Help    string
	Default bool
}

type group struct {
	Group
	rows func() []row
}

var groups = []group{
	{Group{workload.EruSignal, "The Eru agent's 27 gauges.", true}, eruRows},
	{Group{workload.InfoSignal, "Names, labels, start time and health.", true}, infoRows},
	{Group{workload.CPUSignal, "CPU time, limit and throttling.", true}, cpuRows},
	{Group{workload.MemorySignal, "Memory use, limit and events.", true}, memoryRows},
	{Group{workload.PressureSignal, "Time stalled for CPU, memory and io.", true}, pressureRows},
	{Group{workload.PIDsSignal, "Tasks and their limit.", true}, pidsRows},
	{Group{workload.NetworkSignal, "Traffic by interface.", true}, networkRows},
	{Group{workload.IOSignal, "Block io by device.", true}, ioRows},
	{Group{workload.LifecycleSignal, "Starts, exits and OOM kills, which outlive the workload.", true}, lifecycleRows},
	{Group{workload.WatermarksSignal, "Recent extremes of CPU and memory use.", true}, watermarkRows},
	{Group{workload.NodeSignal, "Counts and distributions over all workloads.", true}, nodeRows},
	{Group{workload.HistogramsSignal, "A histogram of CPU use for each workload.", false}, histogramRows},
	{Group{workload.CAdvisorSignal, "cAdvisor's names and labels.", false}, cadvisorRows},
	{Group{workload.ExporterSignal, "The exporter's account of itself.", true}, exporterRows},
}

// Groups lists the groups of metrics.
func Groups() []Group {
	list := make([]Group, len(groups))
	for i, g := range groups {
		list[i] = g.Group
	}
	return list
}

// Metric describes one row of the table.
type Metric struct {
	Name, Help string
	Type       dto.MetricType
	Signal     workload.Signal
	// Labels are in the order of their names. The cadvisor signal has more, which depend on the workload.
	Labels []string
	// PerWorkload says that each series belongs to one workload.
	PerWorkload bool
}

// Metrics lists every metric that a Collector can emit, in the order of their names.
func Metrics() []Metric {
	var list []Metric
	for _, f := range table() {
		metric := f.Metric
		metric.Labels = slices.Clone(metric.Labels)
		list = append(list, metric)
	}
	return list
}

// A family is a row, ready for use.
type family struct {
	row
	Metric
	desc *prometheus.Desc
}

var table = sync.OnceValue(func() []*family {
	var families []*family
	for _, g := range groups {
		for _, r := range g.rows() {
			labels := slices.Clone(r.by)
			if r.ofWorkload != nil {
				labels = append(labels, schemeLabels[r.scheme]...)
			} else if r.ofApp != nil {
				labels = append(labels, appLabels...)
			}
			slices.Sort(labels)
			families = append(families, &family{
				row:    r,
				Metric: Metric{Name: r.name, Help: r.help, Type: r.kind, Signal: g.Signal, Labels: labels, PerWorkload: r.ofWorkload != nil},
				desc:   prometheus.NewDesc(r.name, r.help, labels, nil),
			})
		}
	}
	slices.SortFunc(families, func(a, b *family) int { return strings.Compare(a.name, b.name) })
	return families
})

// withScheme gives every row the same labels for a workload.
func withScheme(s scheme, rows []row) []row {
	for i := range rows {
		rows[i].scheme = s
	}
	return rows
}
