package procfs

import (
	"bytes"
	"errors"
)

var (
	cpuPressureFile    = &cgroupFile{name: "cpu.pressure"}
	memoryPressureFile = &cgroupFile{name: "memory.pressure"}
	ioPressureFile     = &cgroupFile{name: "io.pressure"}
)

// Pressure is the total stall time of one resource, in microseconds. cpu has had Full since Linux 5.13.
//
//	some avg10=33.41 avg60=12.60 avg300=3.11 total=10193522
//	full avg10=33.41 avg60=12.60 avg300=3.11 total=10183029
type Pressure struct {
	Some, Full Maybe[uint64]
}

var errPressure = errors.New("no number for total")

// CPUPressure reads cpu.pressure.
func (c *Cgroup) CPUPressure() (Pressure, error) {
	return parseCgroupFile(c, cpuPressureFile, parsePressure)
}

// MemoryPressure reads memory.pressure.
func (c *Cgroup) MemoryPressure() (Pressure, error) {
	return parseCgroupFile(c, memoryPressureFile, parsePressure)
}

// IOPressure reads io.pressure.
func (c *Cgroup) IOPressure() (Pressure, error) {
	return parseCgroupFile(c, ioPressureFile, parsePressure)
}

func parsePressure(text []byte) (Pressure, error) {
	var p Pressure
	var hasFull bool
	for len(text) > 0 {
		var line []byte
		line, text = nextLine(text)
		stall, line := nextField(line)
		_, after, _ := bytes.Cut(line, []byte(" total="))
		total, _ := nextField(after)
		switch string(stall) {
		case "some":
			p.Some = number(total)
		case "full":
			p.Full, hasFull = number(total), true
		}
	}
	if !p.Some.OK || hasFull && !p.Full.OK {
		return p, errPressure
	}
	return p, nil
}
