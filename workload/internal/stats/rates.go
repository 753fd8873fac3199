// Package stats derives what takes more than one reading: rates, watermarks and distributions. It reads no file.
package stats

import (
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
	"github.com/workloadexporter/workload_exporter/workload/internal/rollup"
)

var (
	noInterval    = &gaps.Cause{Reason: "Rates take two timed readings in a row"}
	countersReset = &gaps.Cause{Reason: "A counter fell or the network namespace changed, so there are no rates in this step"}
)

// Counters are those of one workload at one step. The zero value has none.
type Counters struct {
	// At is the uptime at which CPU, Devices and Stalls were read.
	At       procfs.Maybe[time.Duration]
	CPU      procfs.CPUStat
	HeldBack procfs.Maybe[uint64]
	Devices  []read.Device
	// Stalls is the time that some task waited for cpu, memory and io.
	Stalls [3]procfs.Maybe[uint64]

	NetworkAt procfs.Maybe[time.Duration]
	// Namespace is zero when unknown.
	Namespace  uint64
	Interfaces []procfs.Interface

	NodeAt procfs.Maybe[time.Duration]
	Node   procfs.Stat
}

// Rates cover the time between two Counters.
type Rates struct {
	CPU CPURates
	// Stalls, Devices and Interfaces are in the order of the later Counters.
	Stalls     [3]procfs.Maybe[float64]
	Devices    []procfs.Maybe[procfs.IO[float64]]
	Interfaces []procfs.Maybe[procfs.Traffic[float64]]
}

// CPURates has the fields of the public type of that name, which says what they mean.
type CPURates struct {
	Cores                            procfs.Maybe[float64]
	OfNode, OfNodeUser, OfNodeSystem procfs.Maybe[float64]
	OfQuota                          procfs.Maybe[float64]
	User, System                     procfs.Maybe[float64]
	Throttled, HeldBack              procfs.Maybe[float64]
}

// between sets the rates from two readings, and depends on nothing else. The error is why there are none at all.
func (r *Rates) between(previous, current *Counters, quota procfs.Maybe[procfs.CPUMax]) error {
	*r = Rates{Devices: unknown(r.Devices, len(current.Devices)), Interfaces: unknown(r.Interfaces, len(current.Interfaces))}
	if wasReset(previous, current) {
		return countersReset
	}
	if seconds := secondsBetween(previous.NetworkAt, current.NetworkAt); seconds > 0 {
		for i, j := range pairs(previous.Interfaces, current.Interfaces, nicName) {
			before, now := &previous.Interfaces[i], &current.Interfaces[j]
			r.Interfaces[j] = procfs.Some(procfs.Traffic[float64]{
				Received: flowRate(before.Received, now.Received, seconds),
				Sent:     flowRate(before.Sent, now.Sent, seconds),
			})
		}
	}
	seconds := secondsBetween(previous.At, current.At)
	if seconds <= 0 {
		return noInterval
	}
	for i, j := range pairs(previous.Devices, current.Devices, deviceName) {
		r.Devices[j] = procfs.Some(ioRate(previous.Devices[i].Total, current.Devices[j].Total, seconds))
	}
	r.CPU = cpuRates(previous, current, quota, seconds)
	for i, now := range current.Stalls {
		if before := previous.Stalls[i]; now.Value >= before.Value {
			r.Stalls[i] = ratio(growth(before, now), procfs.Some(seconds*1e6))
		}
	}
	return nil
}

// unknown returns count zero values, in buf if they fit.
func unknown[T any](buf []T, count int) []T {
	buf = slices.Grow(buf[:0], count)[:count]
	clear(buf)
	return buf
}

func cpuRates(previous, current *Counters, quota procfs.Maybe[procfs.CPUMax], seconds float64) CPURates {
	const microsecond = 1e-6
	before, now := &previous.CPU, &current.CPU
	usage, user, system := growth(before.Usage, now.Usage), growth(before.User, now.User), growth(before.System, now.System)
	cpus := procfs.Maybe[float64]{Value: float64(current.Node.CPUs.Value), OK: current.Node.CPUs.OK}
	allowed := procfs.Maybe[float64]{}
	if rollup.HasQuota(quota) {
		allowed = procfs.Some(rollup.QuotaCores(quota.Value))
	} else if quota.OK {
		allowed = cpus
	}

	rates := CPURates{
		Cores:     ratio(usage, procfs.Some(seconds/microsecond)),
		User:      ratio(user, usage),
		System:    ratio(system, usage),
		Throttled: throttledShare(growth(before.ThrottledPeriods, now.ThrottledPeriods), growth(before.Periods, now.Periods)),
	}
	if current.HeldBack.Value >= previous.HeldBack.Value {
		rates.HeldBack = ratio(growth(previous.HeldBack, current.HeldBack), procfs.Some(seconds/microsecond))
	}
	rates.OfNode, rates.OfQuota = ratio(rates.Cores, cpus), ratio(rates.Cores, allowed)

	// The node's times are read once for all. If the process was stopped in between, they cover another interval.
	nodeSeconds := secondsBetween(previous.NodeAt, current.NodeAt)
	if previous.Node.Times.OK && current.Node.Times.OK && math.Abs(nodeSeconds-seconds) <= seconds/10 {
		a, b := previous.Node.Times.Value, current.Node.Times.Value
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

// throttledShare is at most 1. The kernel's two counts are read without its lock, so one can be a period ahead.
func throttledShare(throttled, periods procfs.Maybe[float64]) procfs.Maybe[float64] {
	share := ratio(throttled, periods)
	share.Value = min(share.Value, 1)
	return share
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
func wasReset(previous, current *Counters) bool {
	fell := func(before, now procfs.Maybe[uint64]) bool { return before.OK && now.OK && now.Value < before.Value }
	flowFell := func(a, b procfs.Flow[uint64]) bool {
		return b.Bytes < a.Bytes || b.Packets < a.Packets || b.Errors < a.Errors || b.Drops < a.Drops
	}
	if a, b := &previous.CPU, &current.CPU; fell(a.Usage, b.Usage) || fell(a.User, b.User) || fell(a.System, b.System) ||
		fell(a.Periods, b.Periods) || fell(a.ThrottledPeriods, b.ThrottledPeriods) || fell(a.ThrottledTime, b.ThrottledTime) {
		return true
	}
	if a, b := previous.Namespace, current.Namespace; a != 0 && b != 0 && a != b {
		return true
	}
	for i, j := range pairs(previous.Interfaces, current.Interfaces, nicName) {
		if a, b := &previous.Interfaces[i], &current.Interfaces[j]; flowFell(a.Received, b.Received) || flowFell(a.Sent, b.Sent) {
			return true
		}
	}
	for i, j := range pairs(previous.Devices, current.Devices, deviceName) {
		a, b := previous.Devices[i].Total, current.Devices[j].Total
		if b.ReadBytes < a.ReadBytes || b.WrittenBytes < a.WrittenBytes || b.Reads < a.Reads || b.Writes < a.Writes {
			return true
		}
	}
	return false
}

func nicName(n *procfs.Interface) string { return n.Name }
func deviceName(d *read.Device) string   { return d.Name }

// pairs yields the places of the elements that have the same name in two slices, both in the order of their names.
func pairs[T any](before, now []T, name func(*T) string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for i, j := 0, 0; i < len(before) && j < len(now); {
			order := strings.Compare(name(&before[i]), name(&now[j]))
			if order == 0 && !yield(i, j) {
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
