package statsd

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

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
	for family := range collector.Stream(e.collector.View(snapshot, workload.EruSignal)) {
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

// A prefix is the start of one workload's keys.
type prefix struct {
	workload string
	// devices has the next level by the nic or dev label. It is nil where no two of them could clash.
	devices map[string]string
}

// prefixes returns those of the workloads in the shard, by their containerID label.
func (e *encoder) prefixes(snapshot *workload.Snapshot) map[string]prefix {
	// Keys must differ across the shards too, since their servers may feed one database.
	ids, keys := make([]string, len(snapshot.Workloads)), make([]string, len(snapshot.Workloads))
	for i := range snapshot.Workloads {
		target := snapshot.Workloads[i].Target
		e.line = appendPrefix(e.line[:0], target, snapshot.Node.Hostname)
		ids[i], keys[i] = target.ID, string(e.line)
	}
	separate(ids, keys)
	prefixes := make(map[string]prefix, len(ids)/e.shards)
	for i, id := range ids {
		if shardOf(id, e.shards) == e.shard {
			prefixes[text.Valid(id)] = prefix{keys[i], deviceLevels(&snapshot.Workloads[i])}
		}
	}
	return prefixes
}

func deviceLevels(w *workload.Workload) map[string]string {
	names := make([]string, 0, 8)
	for i := range w.NICs {
		names = append(names, text.Valid(w.NICs[i].Name))
	}
	for i := range w.Devices {
		names = append(names, text.Valid(w.Devices[i].Name))
	}
	if !slices.ContainsFunc(names, func(name string) bool { return strings.ContainsFunc(name, isReserved) }) {
		return nil
	}
	// An interface and a block device may share a name, since their gauges do not.
	slices.Sort(names)
	names = slices.Compact(names)
	keys, levels := make([]string, len(names)), make(map[string]string, len(names))
	for i, name := range names {
		keys[i] = string(appendPart(nil, name))
	}
	separate(names, keys)
	for i, name := range names {
		levels[name] = keys[i]
	}
	return levels
}

// format leaves the metric's line in e.line. It reports false for a metric of another shard.
func (e *encoder) format(prefixes map[string]prefix, name string, metric *dto.Metric) bool {
	var start prefix
	var device *dto.LabelPair
	for _, label := range metric.GetLabel() {
		switch label.GetName() {
		case "containerID":
			start = prefixes[label.GetValue()]
		case "nic", "dev":
			device = label
		}
	}
	if start.workload == "" {
		return false
	}
	e.line = append(e.line[:0], start.workload...)
	switch {
	case device == nil:
	case start.devices != nil:
		e.line = append(e.line, start.devices[device.GetValue()]...)
	default:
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
