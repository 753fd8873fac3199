package workload

import (
	"iter"
	"math"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// A reading is the counters of one cgroup at one step. The zero reading has none.
type reading struct {
	// at is the uptime at which cpu, devices and pressure were read.
	at       procfs.Maybe[time.Duration]
	cpu      procfs.CPUStat
	devices  []Device
	pressure Pressure
	network  networkReading

	node   procfs.Stat
	nodeAt procfs.Maybe[time.Duration]
}

type networkReading struct {
	at procfs.Maybe[time.Duration]
	// namespace is zero when unknown.
	namespace uint64
	nics      []NIC
}

// setRates sets a workload's rates from two readings, of which current shares its slices with w. It depends on
// nothing else. The result is the reason if there are none at all.
func setRates(w *Workload, previous, current *reading) *notice {
	if wasReset(previous, current) {
		return countersReset
	}
	if seconds := secondsBetween(previous.network.at, current.network.at); seconds > 0 {
		for before, now := range pairs(previous.network.nics, w.NICs, nicName) {
			now.PerSecond = procfs.Some(procfs.Traffic[float64]{
				Received: flowRate(before.Total.Received, now.Total.Received, seconds),
				Sent:     flowRate(before.Total.Sent, now.Total.Sent, seconds),
			})
		}
	}
	seconds := secondsBetween(previous.at, current.at)
	if seconds <= 0 {
		return noInterval
	}
	for before, now := range pairs(previous.devices, w.Devices, deviceName) {
		now.PerSecond = procfs.Some(ioRate(before.Total, now.Total, seconds))
	}
	w.CPU.Rates = cpuRates(previous, current, w.CPU.Max, seconds)
	w.Pressure.Rates = pressureRates(&previous.pressure, &current.pressure, seconds)
	return nil
}

func pressureRates(previous, current *Pressure, seconds float64) PressureRates {
	share := func(before, now procfs.Pressure) procfs.Maybe[float64] {
		if now.Some.Value < before.Some.Value {
			return procfs.Maybe[float64]{}
		}
		return ratio(growth(before.Some, now.Some), procfs.Some(seconds*1e6))
	}
	return PressureRates{share(previous.CPU, current.CPU), share(previous.Memory, current.Memory), share(previous.IO, current.IO)}
}

func cpuRates(previous, current *reading, quota procfs.Maybe[procfs.CPUMax], seconds float64) CPURates {
	const microsecond = 1e-6
	before, now := &previous.cpu, &current.cpu
	usage, user, system := growth(before.Usage, now.Usage), growth(before.User, now.User), growth(before.System, now.System)
	cpus := procfs.Maybe[float64]{Value: float64(current.node.CPUs.Value), OK: current.node.CPUs.OK}
	allowed := procfs.Maybe[float64]{}
	if hasQuota(quota) {
		allowed = procfs.Some(quotaCores(quota.Value))
	} else if quota.OK {
		allowed = cpus
	}

	rates := CPURates{
		Cores:     ratio(usage, procfs.Some(seconds/microsecond)),
		User:      ratio(user, usage),
		System:    ratio(system, usage),
		Throttled: ratio(growth(before.ThrottledPeriods, now.ThrottledPeriods), growth(before.Periods, now.Periods)),
	}
	rates.OfNode, rates.OfQuota = ratio(rates.Cores, cpus), ratio(rates.Cores, allowed)

	// The node's times are read once for all. If the process was stopped in between, they cover another interval.
	nodeSeconds := secondsBetween(previous.nodeAt, current.nodeAt)
	if previous.node.Times.OK && current.node.Times.OK && math.Abs(nodeSeconds-seconds) <= seconds/10 {
		a, b := previous.node.Times.Value, current.node.Times.Value
		// This is how the kernel splits a cgroup's time.
		rates.OfNodeUser = ratio(user, tickGrowth([]uint64{a.User, a.Nice}, []uint64{b.User, b.Nice}))
		rates.OfNodeSystem = ratio(system, tickGrowth([]uint64{a.System, a.IRQ, a.SoftIRQ}, []uint64{b.System, b.IRQ, b.SoftIRQ}))
	}
	return rates
}

// tickGrowth sums the growth of some fields of /proc/stat, in microseconds. They have been seen to fall.
func tickGrowth(before, now []uint64) procfs.Maybe[float64] {
	var ticks float64
	for i := range before {
		if now[i] < before[i] {
			return procfs.Maybe[float64]{}
		}
		ticks += float64(now[i] - before[i])
	}
	return procfs.Some(ticks * (1e6 / procfs.TicksPerSecond))
}

func growth(before, now procfs.Maybe[uint64]) procfs.Maybe[float64] {
	if !before.OK || !now.OK {
		return procfs.Maybe[float64]{}
	}
	return procfs.Some(float64(now.Value - before.Value))
}

// ratio takes 0 ÷ 0 as 0, and anything else over 0 as unknown.
func ratio(part, whole procfs.Maybe[float64]) procfs.Maybe[float64] {
	switch {
	case !part.OK || !whole.OK || whole.Value == 0 && part.Value != 0:
		return procfs.Maybe[float64]{}
	case part.Value == 0:
		return procfs.Some(0.0)
	}
	return procfs.Some(part.Value / whole.Value)
}

func flowRate(before, now procfs.Flow[uint64], seconds float64) procfs.Flow[float64] {
	return procfs.Flow[float64]{
		Bytes:   float64(now.Bytes-before.Bytes) / seconds,
		Packets: float64(now.Packets-before.Packets) / seconds,
		Errors:  float64(now.Errors-before.Errors) / seconds,
		Drops:   float64(now.Drops-before.Drops) / seconds,
	}
}

func ioRate(before, now procfs.IO[uint64], seconds float64) procfs.IO[float64] {
	return procfs.IO[float64]{
		ReadBytes:    float64(now.ReadBytes-before.ReadBytes) / seconds,
		WrittenBytes: float64(now.WrittenBytes-before.WrittenBytes) / seconds,
		Reads:        float64(now.Reads-before.Reads) / seconds,
		Writes:       float64(now.Writes-before.Writes) / seconds,
	}
}

// secondsBetween is zero when either time is unknown.
func secondsBetween(before, now procfs.Maybe[time.Duration]) float64 {
	if !before.OK || !now.OK {
		return 0
	}
	return (now.Value - before.Value).Seconds()
}

// wasReset reports whether any counter fell or the namespace changed, which casts doubt on all the others.
func wasReset(previous, current *reading) bool {
	fell := func(before, now procfs.Maybe[uint64]) bool { return before.OK && now.OK && now.Value < before.Value }
	flowFell := func(a, b procfs.Flow[uint64]) bool {
		return b.Bytes < a.Bytes || b.Packets < a.Packets || b.Errors < a.Errors || b.Drops < a.Drops
	}
	if a, b := &previous.cpu, &current.cpu; fell(a.Usage, b.Usage) || fell(a.User, b.User) || fell(a.System, b.System) ||
		fell(a.Periods, b.Periods) || fell(a.ThrottledPeriods, b.ThrottledPeriods) || fell(a.ThrottledTime, b.ThrottledTime) {
		return true
	}
	if a, b := previous.network.namespace, current.network.namespace; a != 0 && b != 0 && a != b {
		return true
	}
	for a, b := range pairs(previous.network.nics, current.network.nics, nicName) {
		if flowFell(a.Total.Received, b.Total.Received) || flowFell(a.Total.Sent, b.Total.Sent) {
			return true
		}
	}
	for before, now := range pairs(previous.devices, current.devices, deviceName) {
		if a, b := before.Total, now.Total; b.ReadBytes < a.ReadBytes || b.WrittenBytes < a.WrittenBytes || b.Reads < a.Reads || b.Writes < a.Writes {
			return true
		}
	}
	return false
}

func nicName(n *NIC) string       { return n.Name }
func deviceName(d *Device) string { return d.Name }

// pairs yields the elements that have the same name in two slices, both in the order of their names.
func pairs[T any](before, now []T, name func(*T) string) iter.Seq2[*T, *T] {
	return func(yield func(*T, *T) bool) {
		for i, j := 0, 0; i < len(before) && j < len(now); {
			order := strings.Compare(name(&before[i]), name(&now[j]))
			if order == 0 && !yield(&before[i], &now[j]) {
				return
			}
			if order <= 0 {
				i++
			}
			if order >= 0 {
				j++
			}
		}
	}
}
