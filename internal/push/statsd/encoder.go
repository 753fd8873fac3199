package statsd

import (
	"cmp"
	"strconv"

	dto "github.com/prometheus/client_model/go"

	"github.com/workloadexporter/workload_exporter/collector"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

// maxDatagram fits an Ethernet frame under IPv6 too.
const maxDatagram = 1440

// An encoder turns one shard of a snapshot into datagrams.
type encoder struct {
	collector     *collector.Collector
	shard, shards int

	line, datagram []byte
}

// encode passes each datagram to emit, which must not keep it. It returns how many samples they held, and how
// many were too long for any.
func (e *encoder) encode(snapshot *workload.Snapshot, emit func(datagram []byte)) (samples, oversize uint64) {
	prefixes := e.prefixes(snapshot)
	e.datagram = e.datagram[:0]
	for family := range e.collector.View(snapshot, workload.EruSignal).Families() {
		name := cmp.Or(networkNames[family.GetName()], family.GetName())
		for _, metric := range family.GetMetric() {
			if !e.format(prefixes, name, metric) {
				continue
			}
			if len(e.line) > maxDatagram {
				oversize++
				continue
			}
			samples++
			e.pack(emit)
		}
	}
	if len(e.datagram) > 0 {
		emit(e.datagram)
	}
	return samples, oversize
}

// prefixes maps the containerID label of each workload in the shard to the start of its keys.
func (e *encoder) prefixes(snapshot *workload.Snapshot) map[string]string {
	prefixes := make(map[string]string, len(snapshot.Workloads)/e.shards)
	for i := range snapshot.Workloads {
		if target := snapshot.Workloads[i].Target; shardOf(target.ID, e.shards) == e.shard {
			e.line = appendPrefix(e.line[:0], target, snapshot.Node.Hostname)
			prefixes[text.Valid(target.ID)] = string(e.line)
		}
	}
	return prefixes
}

// format leaves the metric's line in e.line. It reports false for a metric of another shard.
func (e *encoder) format(prefixes map[string]string, name string, metric *dto.Metric) bool {
	var prefix string
	var device *dto.LabelPair
	for _, label := range metric.GetLabel() {
		switch label.GetName() {
		case "containerID":
			prefix = prefixes[label.GetValue()]
		case "nic", "dev":
			device = label
		}
	}
	if prefix == "" {
		return false
	}
	e.line = append(e.line[:0], prefix...)
	if device != nil {
		e.line = appendPart(e.line, device.GetValue())
	}
	e.line = append(e.line, name...)
	e.line = append(e.line, ':')
	e.line = strconv.AppendFloat(e.line, metric.GetGauge().GetValue(), 'f', -1, 64)
	e.line = append(e.line, "|g"...)
	return true
}

// pack adds e.line to the datagram, which it first emits if there is no room.
func (e *encoder) pack(emit func(datagram []byte)) {
	if len(e.datagram) > 0 {
		if len(e.datagram)+1+len(e.line) > maxDatagram {
			emit(e.datagram)
			e.datagram = e.datagram[:0]
		} else {
			e.datagram = append(e.datagram, '\n')
		}
	}
	e.datagram = append(e.datagram, e.line...)
}
