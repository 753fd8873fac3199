package workload

import (
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/stats"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// Workload is one running Target at one step.
type Workload struct {
	*Target
	// Inode tells a cgroup from an earlier one of the same path.
	Inode uint64
	// State is running or paused.
	State runs.State
	// ReadTime is when the cgroup's counters were read, and NICReadTime when those of NICs were.
	ReadTime, NICReadTime time.Time
	// StartTime is when the oldest process started, in seconds since 1970.
	StartTime procfs.Maybe[float64]

	CPU      CPU
	Memory   Memory
	Pressure Pressure
	PIDs     PIDs
	// Network is OwnNetwork, HostNetwork, or the id of the workload that reports the namespace. Empty: unknown.
	Network string
	// NICs and Devices are in the order of their names.
	NICs    []NIC
	Devices []Device
	// Descriptors, TCP and Footprint are nil while they are unknown.
	Descriptors *Descriptors
	TCP         *TCP
	Footprint   *Footprint

	// Gaps are the reasons for what is unknown.
	Gaps []Gap
}

// Values of Workload.Network that are no workload's id.
const (
	OwnNetwork  = "own"
	HostNetwork = "host"
)

// Watermarks are the extremes of recent readings.
type Watermarks struct {
	High, Low float64
}

// publish turns what the phases have found for a running workload into its part of a snapshot.
func (s *Sampler) publish(t *track) Workload {
	counters := t.counters(&s.reader.Node)
	t.missing.Add(gaps.Rates, t.stats.Rates(&counters, t.limits.CPUMax, &s.rates))
	w := Workload{
		Target: t.target, Inode: t.inode, State: runs.RunningState,
		ReadTime: t.values.Time, NICReadTime: t.network.Time, StartTime: t.network.StartTime,
		CPU: cpuOf(t, &s.rates), Memory: memoryOf(t), Pressure: pressureOf(t, &s.rates), PIDs: pidsOf(t),
		Network: t.network.Owner, NICs: nicsOf(t, &s.rates), Devices: devicesOf(t, &s.rates),
		Descriptors: s.surveys.descriptorsOf(t), TCP: s.surveys.tcpOf(t),
	}
	w.PIDs.LastRefusal = t.stats.LastRefusal(w.PIDs.Refused, s.reader.Step.Began.Wall, s.reader.Step.Number == 1)
	if t.frozen || t.target.Paused {
		w.State = runs.PausedState
	}
	// Like every other series of a subject, these are absent while it cannot be read.
	if s.reader.On.Any(need.Watermarks) {
		cpu, memory := t.stats.Watermarks(w.CPU.Rates.Cores, w.Memory.WorkingSet, s.reader.Step.Began.Uptime, s.config.WatermarkHold)
		w.CPU.Watermarks, w.Memory.Watermarks = watermarksOf(cpu, w.CPU.Usage.OK), watermarksOf(memory, w.Memory.WorkingSet.OK)
	}
	if s.reader.On.Any(need.Histograms) {
		if histogram := t.stats.Histogram(w.CPU.Rates.Cores, s.config.HistogramBounds); w.CPU.Usage.OK {
			w.CPU.Histogram = (*Histogram)(histogram)
		}
	}
	w.Gaps = s.settle(&t.missing, &t.gaps, t.target)
	if gap := t.target.HealthGap; gap != (Gap{}) {
		w.Gaps = append(slices.Clip(w.Gaps), gap)
	}
	return w
}

func watermarksOf(marks procfs.Maybe[stats.Watermarks], readable bool) procfs.Maybe[Watermarks] {
	if !readable {
		return procfs.Maybe[Watermarks]{}
	}
	return procfs.Maybe[Watermarks]{Value: Watermarks(marks.Value), OK: marks.OK}
}
