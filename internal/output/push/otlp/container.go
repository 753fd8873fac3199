package otlp

import (
	"cmp"
	"strings"

	commonpb "go.opentelemetry.io/proto/slim/otlp/common/v1"
	metricspb "go.opentelemetry.io/proto/slim/otlp/metrics/v1"

	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// These follow OpenTelemetry's semantic conventions. A description would be repeated for every workload.
var (
	containerCPU        = instrument{name: "container.cpu.time", unit: "s"}
	containerMemory     = instrument{name: "container.memory.usage", unit: "By"}
	containerRSS        = instrument{name: "container.memory.rss", unit: "By"}
	containerWorkingSet = instrument{name: "container.memory.working_set", unit: "By"}
	containerNetwork    = instrument{name: "container.network.io", unit: "By"}
	containerDisk       = instrument{name: "container.disk.io", unit: "By"}
	containerUptime     = instrument{name: "container.uptime", unit: "s"}

	userMode, systemMode = attribute("cpu.mode", "user"), attribute("cpu.mode", "system")
	received, sent       = attribute("network.io.direction", "receive"), attribute("network.io.direction", "transmit")
	read, written        = attribute("disk.io.direction", "read"), attribute("disk.io.direction", "write")
)

// containerAttributes takes the node's service.instance.id.
func containerAttributes(w *workload.Workload, node string) []*commonpb.KeyValue {
	attributes := []*commonpb.KeyValue{
		attribute("container.id", text.Valid(w.ID)),
		attribute("container.name", text.Valid(cmp.Or(w.Name, w.Appname))),
	}
	if strings.HasPrefix(w.Namespace, "user-") { // Else a user's dbus would be an instance of the system's.
		attributes = append(attributes, attribute("service.namespace", text.Valid(w.Namespace)))
	}
	return append(append(attributes, imageAttributes(text.Valid(w.Image))...),
		// Prometheus tells resources apart by these two alone, and a unit has the same id on every node.
		attribute("service.name", text.Valid(cmp.Or(w.Appname, w.Name, w.ID))),
		attribute("service.instance.id", node+"/"+text.Valid(w.ID)))
}

// imageAttributes takes a reference such as registry:5000/shop/web:1.2@sha256:4f1e…, or an image's bare id.
func imageAttributes(reference string) []*commonpb.KeyValue {
	if reference == "" {
		return nil
	}
	name, digest, pinned := strings.Cut(reference, "@")
	var more []*commonpb.KeyValue
	if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') && name[:colon] != "sha256" {
		more = append(more, listAttribute("container.image.tags", name[colon+1:]))
		name = name[:colon]
	}
	if pinned {
		more = append(more, listAttribute("container.image.repo_digests", name+"@"+digest))
	}
	return append([]*commonpb.KeyValue{attribute("container.image.name", name)}, more...)
}

// containerMetrics are one workload's. Its counters have run for the time of life.
func containerMetrics(w *workload.Workload, life window) metricList {
	var metrics metricList
	var cpu, network, disk []*metricspb.NumberDataPoint
	if w.CPU.User.OK {
		cpu = append(cpu, life.float(seconds(w.CPU.User.Value), userMode))
	}
	if w.CPU.System.OK {
		cpu = append(cpu, life.float(seconds(w.CPU.System.Value), systemMode))
	}
	for _, nic := range w.NICs {
		if nic.Name != "lo" {
			name := attribute("network.interface.name", text.Valid(nic.Name))
			network = append(network, life.integer(nic.Total.Received.Bytes, name, received), life.integer(nic.Total.Sent.Bytes, name, sent))
		}
	}
	for _, device := range w.Devices {
		name := attribute("system.device", text.Valid(device.Name))
		disk = append(disk, life.integer(device.Total.ReadBytes, name, read), life.integer(device.Total.WrittenBytes, name, written))
	}
	metrics.counter(containerCPU, cumulative, cpu...)
	metrics.counter(containerNetwork, cumulative, network...)
	metrics.counter(containerDisk, cumulative, disk...)

	memory := func(i instrument, bytes procfs.Maybe[uint64]) {
		if bytes.OK {
			metrics.upDownCounter(i, life.integer(bytes.Value))
		}
	}
	memory(containerMemory, w.Memory.Current)
	memory(containerRSS, w.Memory.Stat.Anon)
	memory(containerWorkingSet, w.Memory.WorkingSet)

	if !life.start.IsZero() {
		metrics.gauge(containerUptime, window{end: life.end}.float(max(0, life.end.Sub(life.start).Seconds())))
	}
	return metrics
}
