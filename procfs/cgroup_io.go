package procfs

import (
	"bytes"
	"cmp"
	"math"
	"slices"
)

// maxDevices bounds the series that one workload's io can make.
const maxDevices = 1024

// unnamedDevice stands for a hidden one, such as a path of an NVMe multipath disk. Its io is also that of the disk.
const unnamedDevice = "(unknown)"

var ioStatFile = &cgroupFile{name: "io.stat", controller: ioController}

// IO holds the four block io figures.
type IO[T any] struct {
	ReadBytes, WrittenBytes, Reads, Writes T
}

// DeviceNumber identifies a block device.
type DeviceNumber struct {
	Major, Minor uint32
}

// IOStat is one line of io.stat.
//
//	254:0 rbytes=16384 wbytes=4194304 rios=1 wios=5 dbytes=0 dios=0
type IOStat struct {
	Device DeviceNumber
	IO[uint64]
	Cost IOCost
}

// IOCost is the part of a line of io.stat that is there while the iocost controller runs the device, in microseconds.
// All but Usage also take the blkcg_debug_stats parameter of the kernel.
//
//	cost.usage=81920 cost.wait=0 cost.indebt=0 cost.indelay=0
type IOCost struct {
	Usage, Wait, InDebt, InDelay Maybe[uint64]
}

// IOStat reads io.stat into buf, in the order of the device numbers. A device without io has no entry.
func (c *Cgroup) IOStat(buf []IOStat) ([]IOStat, error) {
	return parseCgroupFile(c, ioStatFile, func(text []byte) ([]IOStat, error) { return parseIOStat(text, buf[:0]) })
}

func parseIOStat(text []byte, stats []IOStat) ([]IOStat, error) {
	var err error
	for len(text) > 0 {
		var line []byte
		line, text = nextLine(text)
		switch stat, garbled := parseIOLine(line); {
		case garbled:
			err = errBadLine
		case stat.OK && len(stats) == maxDevices:
			return stats[:0], ErrTooLarge
		case stat.OK:
			stats = append(stats, stat.Value)
		}
	}
	slices.SortStableFunc(stats, func(a, b IOStat) int {
		return cmp.Or(cmp.Compare(a.Device.Major, b.Device.Major), cmp.Compare(a.Device.Minor, b.Device.Minor))
	})
	return slices.CompactFunc(stats, func(a, b IOStat) bool { return a.Device == b.Device }), err
}

// parseIOLine gives the keys to the last device before them: some kernels end no line for a device without io.
func parseIOLine(line []byte) (stat Maybe[IOStat], garbled bool) {
	var device Maybe[DeviceNumber]
	var io IO[Maybe[uint64]]
	var cost IOCost
	var wanted, unnamed bool
	for field, rest := nextField(line); len(field) > 0; field, rest = nextField(rest) {
		name, value, isKey := bytes.Cut(field, []byte{'='})
		if !isKey {
			device, unnamed = parseDeviceNumber(field), string(field) == unnamedDevice
			if !device.OK && !unnamed || wanted {
				return stat, true
			}
			continue
		}
		switch string(name) {
		case "rbytes":
			io.ReadBytes = number(value)
		case "wbytes":
			io.WrittenBytes = number(value)
		case "rios":
			io.Reads = number(value)
		case "wios":
			io.Writes = number(value)
		default:
			cost.set(name, value)
			continue
		}
		wanted = true
	}
	if !device.OK || !io.ReadBytes.OK || !io.WrittenBytes.OK || !io.Reads.OK || !io.Writes.OK {
		return stat, wanted && !unnamed
	}
	return Some(IOStat{Device: device.Value, Cost: cost, IO: IO[uint64]{
		ReadBytes: io.ReadBytes.Value, WrittenBytes: io.WrittenBytes.Value, Reads: io.Reads.Value, Writes: io.Writes.Value,
	}}), false
}

func (c *IOCost) set(name, value []byte) {
	switch string(name) {
	case "cost.usage":
		c.Usage = number(value)
	case "cost.wait":
		c.Wait = number(value)
	case "cost.indebt":
		c.InDebt = number(value)
	case "cost.indelay":
		c.InDelay = number(value)
	}
}

func parseDeviceNumber(field []byte) Maybe[DeviceNumber] {
	before, after, _ := bytes.Cut(field, []byte{':'})
	major, minor := number(before), number(after)
	if !major.OK || !minor.OK || major.Value > math.MaxUint32 || minor.Value > math.MaxUint32 {
		return Maybe[DeviceNumber]{}
	}
	return Some(DeviceNumber{Major: uint32(major.Value), Minor: uint32(minor.Value)})
}
