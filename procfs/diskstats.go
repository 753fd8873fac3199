package procfs

import "math"

// DiskStat is a line of /proc/diskstats, for a disk or a partition. Times are in milliseconds.
//
//	254       1 vda1 5213 1170 412874 2604 893 1120 40216 1311 0 2900 4107 0 0 0 0
type DiskStat struct {
	Device DeviceNumber
	// Name is the kernel's, without /dev/.
	Name        string
	Read, Write DiskFlow
	InProgress  uint64
	// BusyTime is the time with any request in progress. WeightedTime counts that once for each such request.
	BusyTime, WeightedTime uint64
}

// DiskFlow is one direction of a device's io. Sectors have 512 bytes.
type DiskFlow struct {
	Completed, Merged, Sectors, Time uint64
}

// DiskStats calls visit for each block device. visit must not use f.
func (f *FS) DiskStats(visit func(DiskStat)) error {
	return f.scanLines(f.proc("diskstats"), func(line []byte) error {
		stat, err := parseDiskStat(line)
		if err == nil {
			visit(stat)
		}
		return err
	})
}

func parseDiskStat(line []byte) (DiskStat, error) {
	first, rest := nextField(line)
	second, rest := nextField(rest)
	name, rest := nextField(rest)
	major, minor := number(first), number(second)
	var v [11]uint64
	if !major.OK || !minor.OK || max(major.Value, minor.Value) > math.MaxUint32 || !numbers(rest, v[:]) {
		return DiskStat{}, errBadLine
	}
	return DiskStat{
		Device: DeviceNumber{Major: uint32(major.Value), Minor: uint32(minor.Value)}, Name: string(name),
		Read:       DiskFlow{Completed: v[0], Merged: v[1], Sectors: v[2], Time: v[3]},
		Write:      DiskFlow{Completed: v[4], Merged: v[5], Sectors: v[6], Time: v[7]},
		InProgress: v[8], BusyTime: v[9], WeightedTime: v[10],
	}, nil
}
