package workload

import (
	"slices"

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
	// Limit is the least io.max at and above the workload, and unknown without one. A figure may be procfs.Unlimited.
	Limit procfs.Maybe[procfs.IO[uint64]]
}

func devicesOf(t *track, rates *stats.Rates) []Device {
	if len(t.values.Devices) == 0 {
		return nil
	}
	devices := make([]Device, len(t.values.Devices))
	for i, d := range t.values.Devices {
		devices[i] = Device{Name: d.Name, Number: d.Number, Stacked: d.Stacked, Total: d.Total, Cost: d.Cost, PerSecond: rates.Devices[i]}
		devices[i].Limit = leastIOLimit(t.limits.IO, d.Number)
	}
	return devices
}

func leastIOLimit(limits []procfs.IOLimit, device procfs.DeviceNumber) (least procfs.Maybe[procfs.IO[uint64]]) {
	for _, limit := range limits {
		if limit.Device != device {
			continue
		}
		if !least.OK {
			least = procfs.Some(limit.IO)
		}
		l := &least.Value
		l.ReadBytes, l.WrittenBytes = min(l.ReadBytes, limit.ReadBytes), min(l.WrittenBytes, limit.WrittenBytes)
		l.Reads, l.Writes = min(l.Reads, limit.Reads), min(l.Writes, limit.Writes)
	}
	return least
}

// IOLimited reports whether the workload is meant to wait for a device that it uses.
func (w *Workload) IOLimited() bool {
	return slices.ContainsFunc(w.Devices, func(d Device) bool { return d.Limit.OK })
}
