package read

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
)

// Values is what one step has read of a workload's cgroup.
type Values struct {
	// At is the uptime at which the counters were read, and Time the same as a date.
	At   procfs.Maybe[time.Duration]
	Time time.Time

	CPU                                      procfs.CPUStat
	Devices                                  []Device
	CPUPressure, MemoryPressure, IOPressure  procfs.Pressure
	MemoryCurrent, MemoryPeak, Swap, PIDs    procfs.Maybe[uint64]
	CPUWeight, MemoryMin, MemoryLow, SwapMax procfs.Maybe[uint64]
	CPUHeldBack, PIDsRefused                 procfs.Maybe[uint64]
	MemoryStat                               procfs.MemoryStat
	MemoryEvents                             procfs.MemoryEvents
}

// A file is a row of the subject table.
type file struct {
	subject  gaps.Subject
	neededBy need.Collectors
	read     readFunc
	// absent explains why the kernel does not offer the file. Without it, the gap names the file.
	absent func(*Node) *gaps.Cause
}

type readFunc func(*Reader, *procfs.Cgroup, *Values) error

// into makes a readFunc of a file's parser and its place in Values.
func into[T any](parse func(*procfs.Cgroup) (T, error), place func(*Values) *T) readFunc {
	return func(_ *Reader, c *procfs.Cgroup, v *Values) (err error) {
		*place(v), err = parse(c)
		return err
	}
}

// whereOffered leaves no gap for a file that most cgroups lack with its controller, and need not have.
func whereOffered(read readFunc) readFunc {
	return func(r *Reader, c *procfs.Cgroup, v *Values) error {
		if err := read(r, c, v); !gaps.Absent(err) {
			return err
		}
		return nil
	}
}

type (
	cgroup = procfs.Cgroup
	count  = procfs.Maybe[uint64]
)

const (
	memoryUse = need.Eru | need.Memory | need.Watermarks | need.Node | need.CAdvisor | need.Rest
	stalls    = need.Pressure | need.CAdvisor
)

// counterFiles are those that rates come from. They are read together, at a known time.
var counterFiles = []file{
	{gaps.CPU, need.CPUQuota | need.AppCPU | need.Watermarks | need.Histograms,
		into((*cgroup).CPUStat, func(v *Values) *procfs.CPUStat { return &v.CPU }), nil},
	{gaps.CPU, need.CPU, whereOffered(into((*cgroup).CPUHeldBack, func(v *Values) *count { return &v.CPUHeldBack })), nil},
	{gaps.IO, need.Eru | need.IO | need.CAdvisor,
		(*Reader).readIOStat, controllerOff("io", "io.stat", "DefaultIOAccounting")},
	{gaps.Pressure, stalls,
		into((*cgroup).CPUPressure, func(v *Values) *procfs.Pressure { return &v.CPUPressure }), pressureOff},
	{gaps.Pressure, stalls,
		into((*cgroup).MemoryPressure, func(v *Values) *procfs.Pressure { return &v.MemoryPressure }), pressureOff},
	{gaps.Pressure, stalls,
		into((*cgroup).IOPressure, func(v *Values) *procfs.Pressure { return &v.IOPressure }), pressureOff},
}

// otherFiles has a controller's surest file first, since its absence explains that of the others.
var otherFiles = []file{
	{gaps.Memory, memoryUse,
		into((*cgroup).MemoryCurrent, func(v *Values) *count { return &v.MemoryCurrent }),
		controllerOff("memory", "memory.current", "DefaultMemoryAccounting")},
	{gaps.Memory, memoryUse, (*Reader).readMemoryStat, nil},
	{gaps.Memory, need.Eru | need.Memory | need.Lifecycle | need.CAdvisor,
		into((*cgroup).MemoryPeak, func(v *Values) *count { return &v.MemoryPeak }),
		notOffered("There is no memory.peak", "It takes Linux 5.19")},
	{gaps.Memory, need.Memory | need.CAdvisor,
		into((*cgroup).SwapCurrent, func(v *Values) *count { return &v.Swap }),
		noSwapAccounting},
	{gaps.Memory, need.CAdvisor, into((*cgroup).SwapMax, func(v *Values) *count { return &v.SwapMax }), noSwapAccounting},
	{gaps.Memory, need.CAdvisor, into((*cgroup).MemoryLow, func(v *Values) *count { return &v.MemoryLow }), nil},
	{gaps.Memory, need.Memory | need.Lifecycle | need.CAdvisor,
		into((*cgroup).MemoryEvents, func(v *Values) *procfs.MemoryEvents { return &v.MemoryEvents }), nil},
	{gaps.CPU, need.CAdvisor, whereOffered(into((*cgroup).CPUWeight, func(v *Values) *count { return &v.CPUWeight })), nil},
	{gaps.PIDs, need.PIDs | need.CAdvisor,
		into((*cgroup).PIDsCurrent, func(v *Values) *count { return &v.PIDs }),
		controllerOff("pids", "pids.current", "DefaultTasksAccounting")},
	{gaps.PIDs, need.PIDs, whereOffered(into((*cgroup).PIDsRefused, func(v *Values) *count { return &v.PIDsRefused })), nil},
}
