package collector

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func networkRows() []row {
	return nicTotals(workloads.each, "workload_network_", "nic", "drops")
}

// nicTotals makes the eight counters of every interface but lo.
func nicTotals(each workloadFeeder, prefix, label, drops string) []row {
	type traffic = procfs.Traffic[uint64]
	total := func(name, help string, pick func(*traffic) uint64) row {
		return row{name: prefix + name + "_total", kind: counter, help: help, by: []string{label}, from: each(func(e *emitter, w *workload.Workload) {
			for i := range w.NICs {
				if nic := &w.NICs[i]; nic.Name != "lo" {
					e.readAt(w.NICReadTime)
					e.number(float64(pick(&nic.Total)), nic.Name)
				}
			}
		})}
	}
	return []row{
		total("receive_bytes", "Bytes received.", func(t *traffic) uint64 { return t.Received.Bytes }),
		total("receive_packets", "Packets received.", func(t *traffic) uint64 { return t.Received.Packets }),
		total("receive_errors", "Receive errors.", func(t *traffic) uint64 { return t.Received.Errors }),
		total("receive_"+drops, "Incoming packets dropped.", func(t *traffic) uint64 { return t.Received.Drops }),
		total("transmit_bytes", "Bytes sent.", func(t *traffic) uint64 { return t.Sent.Bytes }),
		total("transmit_packets", "Packets sent.", func(t *traffic) uint64 { return t.Sent.Packets }),
		total("transmit_errors", "Transmit errors.", func(t *traffic) uint64 { return t.Sent.Errors }),
		total("transmit_"+drops, "Outgoing packets dropped.", func(t *traffic) uint64 { return t.Sent.Drops }),
	}
}
