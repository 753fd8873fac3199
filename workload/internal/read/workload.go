package read

import (
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
)

// Device is a workload's use of one block device.
type Device struct {
	procfs.Device
	Number procfs.DeviceNumber
	Total  procfs.IO[uint64]
	Cost   procfs.IOCost
}

// Reset makes every value unknown.
func (v *Values) Reset() {
	*v = Values{Devices: v.Devices[:0]}
}

// WorkingSet is the memory in use, less the inactive file cache.
func WorkingSet(current procfs.Maybe[uint64], stat *procfs.MemoryStat) procfs.Maybe[uint64] {
	if !current.OK || !stat.InactiveFile.OK {
		return procfs.Maybe[uint64]{}
	}
	return procfs.Some(current.Value - min(current.Value, stat.InactiveFile.Value))
}

// ReadWorkload reads the files of the subject table that some collector needs.
func (r *Reader) ReadWorkload(c *procfs.Cgroup, v *Values, missing *gaps.List) {
	r.readCgroup(c, v, missing, true)
}

// ReadAncestor is ReadWorkload, but an absent file leaves no gap: the root lacks most, and of the others' the
// workloads' gaps tell.
func (r *Reader) ReadAncestor(c *procfs.Cgroup, v *Values, missing *gaps.List) {
	r.readCgroup(c, v, missing, false)
}

func (r *Reader) readCgroup(c *procfs.Cgroup, v *Values, missing *gaps.List, explainAbsent bool) {
	before := missing.Len()
	v.At = r.Timed(func() {
		missing.Truncate(before)
		r.readFiles(counterFiles, c, v, missing, explainAbsent)
	})
	v.Time = r.Clock.Date(r.Step, v.At)
	r.nameDevices(v)
	r.readFiles(otherFiles, c, v, missing, explainAbsent)
}

func (r *Reader) readFiles(files []file, c *procfs.Cgroup, v *Values, missing *gaps.List, explainAbsent bool) {
	for i := range files {
		f := &files[i]
		if !r.On.Any(f.neededBy) {
			continue
		}
		err := f.read(r, c, v)
		if gaps.Absent(err) {
			if !explainAbsent {
				continue
			} else if f.absent != nil {
				err = f.absent(&r.Node)
			}
		}
		missing.Add(f.subject, err)
	}
}

func (r *Reader) readMemoryStat(c *procfs.Cgroup, v *Values) (err error) {
	v.MemoryStat, err = c.MemoryStat()
	if err == nil && !v.MemoryStat.Kernel.OK {
		return noKernelMemory
	}
	return err
}

// readIOStat leaves the naming of devices, which can be slow, until the counters' time is known.
func (r *Reader) readIOStat(c *procfs.Cgroup, _ *Values) (err error) {
	r.ioStats, err = c.IOStat(r.ioStats)
	return err
}

func (r *Reader) nameDevices(v *Values) {
	v.Devices = v.Devices[:0]
	for _, stat := range r.ioStats {
		v.Devices = append(v.Devices, Device{Device: r.FS.Device(stat.Device, r.Step.Began.Wall), Number: stat.Device, Total: stat.IO, Cost: stat.Cost})
	}
	// A cached name can have passed to another number.
	slices.SortStableFunc(v.Devices, func(a, b Device) int { return strings.Compare(a.Name, b.Name) })
	v.Devices = slices.CompactFunc(v.Devices, func(a, b Device) bool { return a.Name == b.Name })
}
