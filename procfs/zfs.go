package procfs

import (
	"bytes"
	"errors"
)

var errARCStats = errors.New("no number for size or c_min")

// ShrinkableARC reads from spl/kstat/zfs/arcstats how many bytes of its cache ZFS would give back. MemAvailable does
// not have them.
//
//	name                            type data
//	c_min                           4    536870912
//	size                            4    10737418240
func (f *FS) ShrinkableARC() (Maybe[uint64], error) {
	return parseFile(f, f.proc("spl/kstat/zfs/arcstats"), listFile, parseARCStats)
}

func parseARCStats(text []byte) (Maybe[uint64], error) {
	var size, floor Maybe[uint64]
	for line := range bytes.Lines(text) {
		name, rest := nextField(line)
		_, data := nextField(rest)
		switch string(name) {
		case "size":
			size = number(onlyField(data))
		case "c_min":
			floor = number(onlyField(data))
		}
	}
	if !size.OK || !floor.OK {
		return Maybe[uint64]{}, errARCStats
	}
	return Some(size.Value - min(size.Value, floor.Value)), nil
}
