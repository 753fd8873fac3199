package format

import (
	"bufio"
	"bytes"
	"encoding/json"
	"iter"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/version"

	"github.com/workloadexporter/workload_exporter/collector"
	"github.com/workloadexporter/workload_exporter/internal/output/self"
	"github.com/workloadexporter/workload_exporter/internal/output/trouble"
	"github.com/workloadexporter/workload_exporter/workload"
)

// State is what /state tells.
type State struct {
	Snapshot *workload.Snapshot
	// Values is a view of the snapshot. Each of its metrics gets a key among the values.
	Values *collector.Collector
	Usage  self.Figures
	// Collectors are all that are on.
	Collectors  []workload.Signal
	Demo        bool
	MetricsPath string
	// History is how far /history looks back.
	History time.Duration
}

// Encode writes the document, one workload at a time.
func (s State) Encode(w *bufio.Writer) error {
	node := s.Values.FamiliesByItem(collector.NodeScope)
	judge := trouble.NewJudge(s.Snapshot)
	lists := []stateList{
		s.list(collector.AppScope, func(i int) any { return describeLifecycle(&s.Snapshot.Apps[i]) }),
		s.list(collector.JobScope, func(i int) any { return describeJob(&s.Snapshot.Jobs[i]) }),
		s.list(collector.GroupScope, func(i int) any { return describeGroup(&s.Snapshot.Groups[i]) }),
		s.list(collector.RestScope, func(i int) any { return describeRest(&s.Snapshot.Rest[i]) }),
		s.list(collector.StorageScope, func(i int) any { return describeStorage(&s.Snapshot.Space.Storages[i]) }),
		s.list(collector.VolumeScope, func(i int) any { return describeVolume(&s.Snapshot.Space.Volumes[i]) }),
		s.list(collector.InactiveScope, func(i int) any { return describeInactive(&s.Snapshot.Inactive[i], judge) }),
		s.list(collector.WorkloadScope, func(i int) any { return describeWorkload(&s.Snapshot.Workloads[i], s.Snapshot, judge) }),
	}
	// This is asked after the families were: if staleness has emptied them, the document must say so.
	stale := s.Snapshot.Stale()

	d := newDocumentWriter(w)
	d.open(s.head(stale))
	d.text(`"node":`)
	for _, families := range node {
		d.item(describeNode(&s.Snapshot.Node, stale), families)
	}
	for _, list := range lists {
		d.text(",\n\"" + list.name + `":[`)
		if !stale {
			d.items(list)
		}
		d.text("]")
	}
	d.text("}\n")
	return d.err
}

// A stateList is a list of the document. fields returns an item's struct, which has all but its values.
type stateList struct {
	name   string
	items  iter.Seq2[int, iter.Seq[*dto.MetricFamily]]
	fields func(item int) any
}

func (s State) list(scope collector.Scope, fields func(item int) any) stateList {
	return stateList{string(scope), s.Values.FamiliesByItem(scope), fields}
}

func (s State) head(stale bool) stateHead {
	return stateHead{
		Version: version.Version, Demo: s.Demo, MetricsPath: s.MetricsPath,
		Collectors:     append([]workload.Signal{}, s.Collectors...),
		Time:           s.Snapshot.Time.UTC().Format(timeLayout),
		AgeSeconds:     float64(time.Since(s.Snapshot.Time).Milliseconds()) / 1000,
		StepSeconds:    s.Snapshot.Step.Seconds(),
		HistorySeconds: s.History.Seconds(),
		Stale:          stale,
		Exporter:       stateExporter{orNull(&s.Usage.OpenFiles), orNull(&s.Usage.ResidentBytes)},
		Sources:        describeSources(s.Snapshot.Sources),
	}
}

// A documentWriter joins what encoding/json makes of small structs with the values, which are too many for it.
// It does nothing after its first error.
type documentWriter struct {
	out     *bufio.Writer
	scratch bytes.Buffer
	values  []byte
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

// value writes a struct, and the end of a line.
func (d *documentWriter) value(fields any) {
	if d.err == nil {
		d.err = json.NewEncoder(d.out).Encode(fields)
	}
}

// closingList writes the last member of a document, which is a list of count structs.
func (d *documentWriter) closingList(name string, count int, fields func(int) any) error {
	d.text(`"` + name + `":[` + "\n")
	for i := 0; i < count && d.err == nil; i++ {
		if i > 0 {
			d.text(",")
		}
		d.value(fields(i))
	}
	d.text("]}\n")
	return d.err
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

// item writes a struct, with the families as its values.
func (d *documentWriter) item(fields any, families iter.Seq[*dto.MetricFamily]) {
	d.open(fields)
	d.text(`"values":`)
	d.values = appendValues(d.values[:0], families)
	if d.err == nil {
		_, d.err = d.out.Write(d.values)
	}
	d.text("}")
}

// items writes each on a line of its own.
func (d *documentWriter) items(list stateList) {
	separator := "\n"
	for i, families := range list.items {
		d.text(separator)
		separator = ",\n"
		d.item(list.fields(i), families)
		if d.err != nil {
			return
		}
	}
}
