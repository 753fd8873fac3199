package workload

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/stats"
)

// NIC is one network interface, from the workload's side.
type NIC struct {
	Name      string
	Total     procfs.Traffic[uint64]
	PerSecond procfs.Maybe[procfs.Traffic[float64]]
}

func nicsOf(t *track, rates *stats.Rates) []NIC {
	if t.network.Time.IsZero() {
		return nil
	}
	nics := make([]NIC, len(t.network.Interfaces))
	for i, in := range t.network.Interfaces {
		nics[i] = NIC{Name: in.Name, Total: in.Traffic, PerSecond: rates.Interfaces[i]}
	}
	return nics
}
