package procfs

import (
	"bytes"
	"errors"
	"math"

	"golang.org/x/sys/unix"
)

// MemInfo is a part of /proc/meminfo, in bytes. Only Total must be there.
//
//	MemTotal:        4010116 kB
//	MemFree:         2921340 kB
//	Inactive(file):   512004 kB
type MemInfo struct {
	Total, Free, Available, InactiveFile, SwapTotal, SwapFree Maybe[uint64]
}

var errMemTotal = errors.New("no number for MemTotal")

// MemInfo reads /proc/meminfo.
func (f *FS) MemInfo() (MemInfo, error) {
	path := f.proc("meminfo")
	m, err := parseFile(f, path, smallFile, parseMemInfo)
	// In a container, lxcfs may show no swap where the kernel has some.
	f.swapless = m.SwapTotal == Some[uint64](0) && isFileSystem(path, unix.PROC_SUPER_MAGIC)
	return m, err
}

func parseMemInfo(text []byte) (m MemInfo, err error) {
	for line := range bytes.Lines(text) {
		name, rest, _ := bytes.Cut(line, []byte{':'})
		place := m.placeOf(name)
		if place == nil {
			continue
		}
		field, unit := nextField(rest)
		if kB := number(field); kB.OK && kB.Value <= math.MaxUint64>>10 && string(onlyField(unit)) == "kB" {
			*place = Some(kB.Value << 10)
		} else {
			err = errBadLine
		}
	}
	if m.Total.Value == 0 {
		m.Total, err = Maybe[uint64]{}, errMemTotal
	}
	return m, err
}

func (m *MemInfo) placeOf(name []byte) *Maybe[uint64] {
	switch string(name) {
	case "MemTotal":
		return &m.Total
	case "MemFree":
		return &m.Free
	case "MemAvailable":
		return &m.Available
	case "Inactive(file)":
		return &m.InactiveFile
	case "SwapTotal":
		return &m.SwapTotal
	case "SwapFree":
		return &m.SwapFree
	}
	return nil
}

// Swappiness reads vm.swappiness, which holds for every cgroup too.
func (f *FS) Swappiness() (Maybe[uint64], error) {
	return parseFile(f, f.proc("sys/vm/swappiness"), smallFile, parseCount)
}
