package stats

import (
	"slices"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
	"github.com/workloadexporter/workload_exporter/workload/internal/saved"
)

// Save writes its part of a saved workload.
func (w *Workload) Save(to *saved.Workload) {
	marks := func(m datedMarks) saved.Marks { return saved.Marks{At: m.at, High: m.High, Low: m.Low} }
	to.Reading = w.previous.save()
	to.CPUMarks, to.MemoryMarks = saved.Convert(w.cpuMarks.past, marks), saved.Convert(w.memoryMarks.past, marks)
	to.Histogram = (*saved.Histogram)(w.histogram)
}

// Restore takes over its part of a saved workload. A histogram with other bounds starts afresh.
func (w *Workload) Restore(from *saved.Workload, since saved.Downtime, bounds []float64) {
	marks := func(m saved.Marks) datedMarks {
		return datedMarks{Watermarks: Watermarks{High: m.High, Low: m.Low}, at: m.At + since.Shift}
	}
	w.cpuMarks.past, w.memoryMarks.past = saved.Convert(from.CPUMarks, marks), saved.Convert(from.MemoryMarks, marks)
	if h := from.Histogram; h != nil && slices.Equal(h.Bounds, bounds) {
		w.histogram = (*Histogram)(h)
	}
	if since.Short {
		w.previous = restoreCounters(&from.Reading)
	}
}

func (c *Counters) save() saved.Reading {
	flow := func(f procfs.Flow[uint64]) [4]uint64 { return [4]uint64{f.Bytes, f.Packets, f.Errors, f.Drops} }
	reading := saved.Reading{
		At: saved.Pointer(c.At), NetworkAt: saved.Pointer(c.NetworkAt), NodeAt: saved.Pointer(c.NodeAt), Namespace: c.Namespace,
		Devices: saved.Convert(c.Devices, func(d read.Device) saved.Device {
			return saved.Device{Name: saved.Text(d.Name), Total: [4]uint64{d.Total.ReadBytes, d.Total.WrittenBytes, d.Total.Reads, d.Total.Writes}}
		}),
		NICs: saved.Convert(c.Interfaces, func(in procfs.Interface) saved.NIC {
			return saved.NIC{Name: saved.Text(in.Name), Received: flow(in.Received), Sent: flow(in.Sent)}
		}),
	}
	for i, value := range c.savedCPU() {
		reading.CPU[i] = saved.Pointer(*value)
	}
	for i, stall := range c.Stalls {
		reading.Stalls[i] = saved.Pointer(stall)
	}
	if t := c.Node.Times.Value; c.Node.Times.OK {
		reading.Node = &[5]uint64{t.User, t.Nice, t.System, t.IRQ, t.SoftIRQ}
	}
	return reading
}

func restoreCounters(from *saved.Reading) Counters {
	flow := func(f [4]uint64) procfs.Flow[uint64] {
		return procfs.Flow[uint64]{Bytes: f[0], Packets: f[1], Errors: f[2], Drops: f[3]}
	}
	c := Counters{
		At: saved.Maybe(from.At), NetworkAt: saved.Maybe(from.NetworkAt), NodeAt: saved.Maybe(from.NodeAt), Namespace: from.Namespace,
		Devices: saved.Convert(from.Devices, func(d saved.Device) read.Device {
			total := procfs.IO[uint64]{ReadBytes: d.Total[0], WrittenBytes: d.Total[1], Reads: d.Total[2], Writes: d.Total[3]}
			return read.Device{Device: procfs.Device{Name: string(d.Name)}, Total: total}
		}),
		Interfaces: saved.Convert(from.NICs, func(n saved.NIC) procfs.Interface {
			return procfs.Interface{Name: string(n.Name), Traffic: procfs.Traffic[uint64]{Received: flow(n.Received), Sent: flow(n.Sent)}}
		}),
	}
	for i, value := range c.savedCPU() {
		*value = saved.Maybe(from.CPU[i])
	}
	for i, stall := range from.Stalls {
		c.Stalls[i] = saved.Maybe(stall)
	}
	if t := from.Node; t != nil {
		c.Node.Times = procfs.Some(procfs.CPUTimes{User: t[0], Nice: t[1], System: t[2], IRQ: t[3], SoftIRQ: t[4]})
	}
	return c
}

// savedCPU lists the fields in the order of the file.
func (c *Counters) savedCPU() [6]*procfs.Maybe[uint64] {
	s := &c.CPU
	return [...]*procfs.Maybe[uint64]{&s.Usage, &s.User, &s.System, &s.Periods, &s.ThrottledPeriods, &s.ThrottledTime}
}
