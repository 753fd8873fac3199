package otlp

import (
	"strings"

	dto "github.com/prometheus/client_model/go"
	commonpb "go.opentelemetry.io/proto/slim/otlp/common/v1"
	metricspb "go.opentelemetry.io/proto/slim/otlp/metrics/v1"

	"github.com/workloadexporter/workload_exporter/collector"
	"github.com/workloadexporter/workload_exporter/workload"
)

var (
	memoryHeadroom = instrument{"workload.node.memory_headroom_bytes", "By", "The node's available memory and free swap."}
	openFiles      = instrument{"workload.node.exporter_open_files", "{file}", "Descriptors that the exporter has open."}
	residentMemory = instrument{"workload.node.exporter_resident_bytes", "By", "Resident memory of the exporter."}
	cpuTime        = instrument{"workload.cpu_time", "s", "CPU time of each workload that used any in the interval."}
	memoryBytes    = instrument{"workload.memory_bytes", "By", "Working set of each live workload."}
	samplesSkipped = instrument{"workload.samples_skipped", "{workload}", "Workloads whose cpu time or working set could not be read."}
	exportsShed    = instrument{"workload.metrics.shed", "{export}", "Exports that were never accepted."}
)

// nodeMetrics are those that name no workload.
func (e *encoder) nodeMetrics(in interval, w window, shed uint64) metricList {
	var metrics metricList
	temporality := delta
	if e.config.cumulative {
		temporality = cumulative
	}
	metrics.counter(exportsShed, temporality, w.integer(shed))
	if in.snapshot == nil {
		return metrics
	}
	metrics.counter(samplesSkipped, temporality, w.integer(in.skipped))
	metrics.histogram(cpuTime, temporality, window{in.opening, in.snapshot.Time}, in.cpu)
	metrics.histogram(memoryBytes, temporality, w, in.memory)

	instant := window{end: in.snapshot.Time}
	for family := range collector.Stream(e.collector.View(in.snapshot, workload.NodeSignal)) {
		if name, ok := strings.CutPrefix(family.GetName(), "workload_node_"); ok && family.GetType() == dto.MetricType_GAUGE {
			gauge := instrument{name: "workload.node." + name, description: family.GetHelp()}
			if strings.HasSuffix(name, "_bytes") {
				gauge.unit = "By"
			}
			metrics.gauge(gauge, gaugePoints(family, instant)...)
		}
	}
	// It belongs to the memory collector, whose other families are too many to gather here.
	if headroom := in.snapshot.Node.MemoryHeadroom; headroom.OK {
		metrics.gauge(memoryHeadroom, instant.integer(headroom.Value))
	}
	usage := e.usage(in.snapshot)
	if usage.OpenFiles.OK {
		metrics.gauge(openFiles, instant.integer(usage.OpenFiles.Value))
	}
	if usage.ResidentBytes.OK {
		metrics.gauge(residentMemory, instant.integer(usage.ResidentBytes.Value))
	}
	return metrics
}

func gaugePoints(family *dto.MetricFamily, instant window) []*metricspb.NumberDataPoint {
	var points []*metricspb.NumberDataPoint
	for _, metric := range family.GetMetric() {
		var attributes []*commonpb.KeyValue
		for _, label := range metric.GetLabel() {
			attributes = append(attributes, attribute(label.GetName(), label.GetValue()))
		}
		points = append(points, instant.float(metric.GetGauge().GetValue(), attributes...))
	}
	return points
}
