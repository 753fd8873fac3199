package otlp

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/common/version"
	collectorpb "go.opentelemetry.io/proto/slim/otlp/collector/metrics/v1"
	commonpb "go.opentelemetry.io/proto/slim/otlp/common/v1"
	metricspb "go.opentelemetry.io/proto/slim/otlp/metrics/v1"
	resourcepb "go.opentelemetry.io/proto/slim/otlp/resource/v1"
	"google.golang.org/protobuf/proto"

	"github.com/workloadexporter/workload_exporter/collector"
	"github.com/workloadexporter/workload_exporter/internal/output/self"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

const serviceName = "workload_exporter"

// An encoder makes the body of a request from an interval.
type encoder struct {
	config    *Config
	collector *collector.Collector
	usage     func(*workload.Snapshot) self.Figures
	// hostname is kept for the exports that have no snapshot.
	hostname string
}

func newEncoder(config *Config) *encoder {
	noSnapshot := func() *workload.Snapshot { return nil }
	return &encoder{
		config:    config,
		collector: collector.New(noSnapshot, collector.Options{Signals: []workload.Signal{workload.NodeSignal}}),
		usage:     new(self.Meter).Usage,
	}
}

func (e *encoder) encode(in interval, w window, shed uint64) ([]byte, error) {
	var body bytes.Buffer
	if !e.config.gzip {
		err := e.write(&body, in, w, shed)
		return body.Bytes(), err
	}
	compressor, err := gzip.NewWriterLevel(&body, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	if err := e.write(compressor, in, w, shed); err != nil {
		return nil, err
	}
	err = compressor.Close()
	return body.Bytes(), err
}

// write marshals one resource at a time, so that thousands of them are never in memory as structs. Protobuf
// messages that are written end to end read as one, with their lists joined.
func (e *encoder) write(out io.Writer, in interval, w window, shed uint64) error {
	scope := &commonpb.InstrumentationScope{Name: serviceName, Version: version.Version}
	var buffer []byte
	writeResource := func(attributes []*commonpb.KeyValue, metrics metricList) (err error) {
		buffer, err = proto.MarshalOptions{}.MarshalAppend(buffer[:0], &collectorpb.ExportMetricsServiceRequest{
			ResourceMetrics: []*metricspb.ResourceMetrics{{
				Resource:     &resourcepb.Resource{Attributes: attributes},
				ScopeMetrics: []*metricspb.ScopeMetrics{{Scope: scope, Metrics: metrics}},
			}},
		})
		if err == nil {
			_, err = out.Write(buffer)
		}
		return err
	}

	if in.snapshot != nil {
		e.hostname = in.snapshot.Node.Hostname
	}
	node := e.nodeAttributes()
	err := writeResource(node, e.nodeMetrics(in, w, shed))
	if err != nil || in.snapshot == nil || !e.config.workloads {
		return err
	}
	// A workload shares the node's place, but it is not the exporter's service, nor in the exporter's container.
	instance := e.hostname
	if i := slices.IndexFunc(node, func(a *commonpb.KeyValue) bool { return a.GetKey() == "service.instance.id" }); i >= 0 {
		instance = node[i].GetValue().GetStringValue()
	}
	shared := slices.DeleteFunc(node, func(a *commonpb.KeyValue) bool {
		return strings.HasPrefix(a.GetKey(), "service.") || strings.HasPrefix(a.GetKey(), "container.")
	})
	for i := range in.snapshot.Workloads {
		workload := &in.snapshot.Workloads[i]
		life := window{end: in.snapshot.Time}
		if workload.StartTime.OK {
			life.start = fromSeconds(workload.StartTime.Value)
		}
		if metrics := containerMetrics(workload, life); len(metrics) > 0 {
			if err := writeResource(append(containerAttributes(workload, instance), shared...), metrics); err != nil {
				return err
			}
		}
	}
	return nil
}

// nodeAttributes are the defaults, overridden by those configured.
func (e *encoder) nodeAttributes() []*commonpb.KeyValue {
	values := map[string]string{
		"service.name": serviceName, "service.version": version.Version,
		"service.instance.id": e.hostname, "host.name": e.hostname,
	}
	for _, p := range e.config.resource {
		values[p.key] = p.value
	}
	var attributes []*commonpb.KeyValue
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if values[key] != "" {
			attributes = append(attributes, attribute(text.Valid(key), text.Valid(values[key])))
		}
	}
	return attributes
}
