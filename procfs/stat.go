package procfs

import (
	"bytes"
	"errors"
)

// TicksPerSecond is USER_HZ, the unit of times in /proc. It is 100 on every architecture that Go runs on.
const TicksPerSecond = 100

// Stat is a part of /proc/stat.
//
//	cpu  7225 0 5909 4363 97 0 21 0 0 0
//	cpu0 3446 0 3148 2154 35 0 10 0 0 0
//	btime 1700000000
type Stat struct {
	// CPUs counts those that are online.
	CPUs  Maybe[uint64]
	Times Maybe[CPUTimes]
	// BootTime is in seconds since 1970.
	BootTime Maybe[uint64]
}

// CPUTimes are sums over all CPUs, in ticks. The time spent running guests is part of User and Nice.
type CPUTimes struct {
	User, Nice, System, IRQ, SoftIRQ uint64
}

var errStat = errors.New("the cpu lines are missing or garbled")

// Stat reads /proc/stat.
func (f *FS) Stat() (Stat, error) {
	// The intr line has a field for every interrupt, of which a large machine has tens of thousands.
	return parseFile(f, f.proc("stat"), reading{limit: 4 << 20, oneRecord: true}, parseStat)
}

func parseStat(text []byte) (Stat, error) {
	var s Stat
	for len(text) > 0 {
		var line []byte
		line, text = nextLine(text)
		name, fields := nextField(line)
		switch index, isCPU := bytes.CutPrefix(name, []byte("cpu")); {
		case isCPU && len(index) == 0:
			var v [7]uint64
			if numbers(fields, v[:]) {
				s.Times = Some(CPUTimes{User: v[0], Nice: v[1], System: v[2], IRQ: v[5], SoftIRQ: v[6]})
			}
		case isCPU && number(index).OK:
			s.CPUs = Some(s.CPUs.Value + 1)
		case string(name) == "btime":
			s.BootTime = number(onlyField(fields))
		}
	}
	if !s.Times.OK || !s.CPUs.OK {
		return s, errStat
	}
	return s, nil
}

// BootID reads the id that the kernel draws at each boot.
func (f *FS) BootID() (string, error) {
	return parseFile(f, f.proc("sys/kernel/random/boot_id"), smallFile, func(text []byte) (string, error) {
		if id := onlyField(text); len(id) > 0 {
			return string(id), nil
		}
		return "", errEmpty
	})
}
