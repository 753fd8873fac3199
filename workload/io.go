package workload

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/stats"
)

// Device is a workload's use of one block device.
type Device struct {
	Name   string
	Number procfs.DeviceNumber
	// Stacked is true for a device that passes its io on to others, which count it again.
	Stacked   bool
	Total     procfs.IO[uint64]
	PerSecond procfs.Maybe[procfs.IO[float64]]
	Cost      procfs.IOCost
}

func devicesOf(t *track, rates *stats.Rates) []Device {
	if len(t.values.Devices) == 0 {
		return nil
	}
	devices := make([]Device, len(t.values.Devices))
	for i, d := range t.values.Devices {
		devices[i] = Device{Name: d.Name, Number: d.Number, Stacked: d.Stacked, Total: d.Total, Cost: d.Cost, PerSecond: rates.Devices[i]}
	}
	return devices
}
