package derived

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Network returns the bytes per second on all interfaces but loopback.
func Network(w *workload.Workload) (received, sent procfs.Maybe[float64]) {
	var sum pairSum
	for i := range w.NICs {
		if nic := &w.NICs[i]; nic.Name != "lo" {
			sum.add(nic.PerSecond.Value.Received.Bytes, nic.PerSecond.Value.Sent.Bytes, nic.PerSecond.OK)
		}
	}
	return sum.result()
}

// Disk returns the bytes per second on all devices but those that are stacked on others.
func Disk(w *workload.Workload) (read, written procfs.Maybe[float64]) {
	var sum pairSum
	for i := range w.Devices {
		if device := &w.Devices[i]; !device.Stacked {
			sum.add(device.PerSecond.Value.ReadBytes, device.PerSecond.Value.WrittenBytes, device.PerSecond.OK)
		}
	}
	return sum.result()
}

// A pairSum adds up two directions. It is known if it has parts, and all of them are.
type pairSum struct {
	in, out       float64
	some, partial bool
}

func (s *pairSum) add(in, out float64, known bool) {
	*s = pairSum{s.in + in, s.out + out, true, s.partial || !known}
}

func (s *pairSum) result() (in, out procfs.Maybe[float64]) {
	if !s.some || s.partial {
		return in, out
	}
	return procfs.Some(s.in), procfs.Some(s.out)
}
