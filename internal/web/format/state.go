package format

import (
	"bufio"
	"bytes"
	"encoding/json"
	"slices"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/version"

	"github.com/workloadexporter/workload_exporter/collector"
	"github.com/workloadexporter/workload_exporter/internal/self"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

// State is what /state tells.
type State struct {
	Snapshot *workload.Snapshot
	// Signals are the collectors whose metrics get a key among the values.
	Signals []workload.Signal
	// Collectors are all that are on.
	Collectors  []workload.Signal
	Demo        bool
	MetricsPath string
}

// Encode is an Encoder. The families must be those of the snapshot.
func (s State) Encode(w *bufio.Writer, families Families) error {
	node, apps, workloads := s.gatherValues(families)
	// This is asked after the families were: if staleness has emptied them, the document must say so.
	stale := s.Snapshot.Stale()
	appCount, workloadCount := len(s.Snapshot.Apps), len(s.Snapshot.Workloads)
	if stale {
		appCount, workloadCount = 0, 0
	}

	d := newDocumentWriter(w)
	d.open(s.head(stale))
	d.text(`"node":`)
	d.row(describeNode(&s.Snapshot.Node, stale), node, 0)
	d.list("apps", appCount, func(i int) { d.row(describeLifecycle(&s.Snapshot.Apps[i]), apps, i) })
	d.list("workloads", workloadCount, func(i int) { d.row(describeWorkload(&s.Snapshot.Workloads[i]), workloads, i) })
	d.text("}\n")
	return d.err
}

func (s State) head(stale bool) stateHead {
	usage := self.Usage(s.Snapshot)
	return stateHead{
		Version: version.Version, Demo: s.Demo, MetricsPath: s.MetricsPath,
		Collectors:  append([]workload.Signal{}, s.Collectors...),
		Time:        s.Snapshot.Time.UTC().Format(timeLayout),
		AgeSeconds:  float64(time.Since(s.Snapshot.Time).Milliseconds()) / 1000,
		StepSeconds: s.Snapshot.Step.Seconds(),
		Stale:       stale,
		Exporter:    stateExporter{orNull(&usage.OpenFiles), orNull(&usage.ResidentBytes)},
		Sources:     describeSources(s.Snapshot.Sources),
	}
}

func (s State) gatherValues(families Families) (node, apps, workloads *valueTable) {
	node = &valueTable{rowOf: func(*dto.Metric) (int32, bool) { return 0, true }}
	apps = &valueTable{rowOf: appRows(s.Snapshot.Apps)}
	workloads = &valueTable{rowOf: workloadRows(s.Snapshot.Workloads)}
	// These labels say whose a series is, which the row's own fields do.
	appLabels := []string{"appname", "entrypoint", "orchestrator"}
	workloadLabels := append([]string{idLabel, "id", "hostname", "labels", "cgroup", "image", "kind", "name", "namespace", "network"}, appLabels...)
	fillers := map[string]func(*dto.MetricFamily){}
	for _, metric := range collector.Metrics() {
		switch {
		case !slices.Contains(s.Signals, metric.Signal):
		case metric.PerWorkload:
			fillers[metric.Name] = workloads.declare(metric, labelsBeyond(metric, workloadLabels))
		case metric.Signal == workload.LifecycleSignal:
			fillers[metric.Name] = apps.declare(metric, labelsBeyond(metric, appLabels))
		default:
			fillers[metric.Name] = node.declare(metric, metric.Labels)
		}
	}
	for family := range families {
		if fill, ok := fillers[family.GetName()]; ok {
			fill(family)
		}
	}
	return node, apps, workloads
}

func labelsBeyond(metric collector.Metric, implied []string) []string {
	return slices.DeleteFunc(slices.Clone(metric.Labels), func(label string) bool { return slices.Contains(implied, label) })
}

func appRows(apps []workload.Lifecycle) func(*dto.Metric) (int32, bool) {
	rows := make(map[stateApp]int32, len(apps))
	for i := range apps {
		rows[describeApp(apps[i].App)] = int32(i)
	}
	return func(metric *dto.Metric) (int32, bool) {
		var app stateApp
		app.Appname, _ = labelValue(metric, "appname")
		app.Entrypoint, _ = labelValue(metric, "entrypoint")
		app.Orchestrator, _ = labelValue(metric, "orchestrator")
		row, ok := rows[app]
		return row, ok
	}
}

func workloadRows(workloads []workload.Workload) func(*dto.Metric) (int32, bool) {
	byID, byCgroup := make(map[string]int32, len(workloads)), make(map[string]int32, len(workloads))
	for i := range workloads {
		byID[text.Valid(workloads[i].ID)], byCgroup[text.Valid(workloads[i].Cgroup)] = int32(i), int32(i)
	}
	return func(metric *dto.Metric) (int32, bool) {
		rows := byID
		key, ok := labelValue(metric, idLabel)
		if !ok { // cAdvisor's metrics name a workload by its cgroup.
			rows = byCgroup
			key, _ = labelValue(metric, "id")
		}
		row, ok := rows[key]
		return row, ok
	}
}

// A documentWriter joins what encoding/json makes of small structs with the values, which are too many for it.
// It does nothing after its first error.
type documentWriter struct {
	out     *bufio.Writer
	scratch bytes.Buffer
	encoder *json.Encoder
	err     error
}

func newDocumentWriter(out *bufio.Writer) *documentWriter {
	d := &documentWriter{out: out}
	d.encoder = json.NewEncoder(&d.scratch)
	return d
}

func (d *documentWriter) text(s string) {
	if d.err == nil {
		_, d.err = d.out.WriteString(s)
	}
}

// open writes a struct as an object that is ready for one more member.
func (d *documentWriter) open(fields any) {
	d.scratch.Reset()
	if d.err == nil {
		d.err = d.encoder.Encode(fields)
	}
	if d.err == nil {
		_, d.err = d.out.Write(append(bytes.TrimSuffix(d.scratch.Bytes(), []byte("}\n")), ','))
	}
}

// row writes a struct, with a row of the table as its values.
func (d *documentWriter) row(fields any, table *valueTable, row int) {
	d.open(fields)
	d.text(`"values":`)
	d.scratch.Reset()
	d.scratch.Write(table.appendRow(d.scratch.AvailableBuffer(), row))
	if d.err == nil {
		_, d.err = d.scratch.WriteTo(d.out)
	}
	d.text("}")
}

// list writes a further member of the open object, with an item on each line.
func (d *documentWriter) list(name string, length int, item func(int)) {
	d.text(",\n\"" + name + `":[`)
	for i := 0; i < length && d.err == nil; i++ {
		if i > 0 {
			d.text(",")
		}
		d.text("\n")
		item(i)
	}
	d.text("]")
}
