package procfs

import (
	"bytes"
	"errors"
)

var (
	cpuStatFile   = &cgroupFile{name: "cpu.stat"}
	cpuLocalFile  = &cgroupFile{name: "cpu.stat.local", controller: cpuController, recent: true}
	cpuMaxFile    = &cgroupFile{name: "cpu.max", controller: cpuController, steady: written}
	cpuWeightFile = &cgroupFile{name: "cpu.weight", controller: cpuController, steady: written}
	cpusetFile    = &cgroupFile{name: "cpuset.cpus.effective", controller: cpusetController}
)

// CPUStat is cpu.stat. Times are in microseconds. All but the first three are there only with the cpu controller,
// and the bursts came with Linux 5.16.
//
//	usage_usec 16673501
//	user_usec 15669455
//	system_usec 1004046
//	nr_periods 330
//	nr_throttled 318
//	throttled_usec 13647383
//	nr_bursts 2
//	burst_usec 31200
type CPUStat struct {
	Usage, User, System                      Maybe[uint64]
	Periods, ThrottledPeriods, ThrottledTime Maybe[uint64]
	Bursts, BurstTime                        Maybe[uint64]
}

// CPUStat reads cpu.stat.
func (c *Cgroup) CPUStat() (CPUStat, error) {
	return parseCgroupFile(c, cpuStatFile, parseCPUStat)
}

func parseCPUStat(text []byte) (CPUStat, error) {
	var s CPUStat
	err := parseKeyed(text, []key{
		required("usage_usec", &s.Usage), required("user_usec", &s.User), required("system_usec", &s.System),
		optional("nr_periods", &s.Periods), optional("nr_throttled", &s.ThrottledPeriods), optional("throttled_usec", &s.ThrottledTime),
		optional("nr_bursts", &s.Bursts), optional("burst_usec", &s.BurstTime),
	})
	return s, err
}

// CPUHeldBack reads cpu.stat.local, which came with Linux 6.6: the microseconds for which any quota at or above the cgroup
// has kept it from running, summed over CPUs. The file is empty without the cpu controller.
//
//	throttled_usec 13647383
func (c *Cgroup) CPUHeldBack() (Maybe[uint64], error) {
	return parseCgroupFile(c, cpuLocalFile, parseCPUStatLocal)
}

func parseCPUStatLocal(text []byte) (heldBack Maybe[uint64], err error) {
	if len(text) > 0 {
		err = parseKeyed(text, []key{required("throttled_usec", &heldBack)})
	}
	return heldBack, err
}

// CPUMax is cpu.max, in microseconds. Quota may be Unlimited.
//
//	50000 100000
type CPUMax struct {
	Quota, Period uint64
}

var errCPUMax = errors.New("not a quota and a period")

// CPUMax reads cpu.max.
func (c *Cgroup) CPUMax() (Maybe[CPUMax], error) {
	return parseCgroupFile(c, cpuMaxFile, parseCPUMax)
}

func parseCPUMax(text []byte) (Maybe[CPUMax], error) {
	first, rest := nextField(text)
	quota, _ := parseLimit(first)
	period := number(onlyField(rest))
	if quota.Value == 0 || period.Value == 0 {
		return Maybe[CPUMax]{}, errCPUMax
	}
	return Some(CPUMax{Quota: quota.Value, Period: period.Value}), nil
}

// CPUWeight reads cpu.weight, which is from 1 to 10000, or 0 for a cgroup that runs only when the CPU is idle.
func (c *Cgroup) CPUWeight() (Maybe[uint64], error) {
	return parseCgroupFile(c, cpuWeightFile, parseCount)
}

var errCPUList = errors.New("not a list of CPUs")

// CPUSetSize counts the CPUs in cpuset.cpus.effective. It is zero for a cgroup that has given all of its CPUs
// to partitions below it.
//
//	0-3,8,10-11
func (c *Cgroup) CPUSetSize() (Maybe[uint64], error) {
	return parseCgroupFile(c, cpusetFile, parseCPUList)
}

func parseCPUList(text []byte) (Maybe[uint64], error) {
	const maxCPU = 1 << 20
	if len(text) == 0 {
		return Maybe[uint64]{}, errEmpty
	}
	var size, next uint64
	for list := bytes.TrimSpace(text); len(list) > 0; {
		var item []byte
		item, list, _ = bytes.Cut(list, []byte{','})
		from, to, isRange := bytes.Cut(item, []byte{'-'})
		if !isRange {
			to = from
		}
		first, last := number(from), number(to)
		if !first.OK || !last.OK || first.Value < next || last.Value < first.Value || last.Value > maxCPU {
			return Maybe[uint64]{}, errCPUList
		}
		size += last.Value - first.Value + 1
		next = last.Value + 1
	}
	return Some(size), nil
}
