package workload

import (
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
)

func TestADevicesLimitIsTheLeastAtAndAboveTheWorkload(t *testing.T) {
	r := newRig(t, only(IOSignal))
	r.WriteCgroup("/s.slice", simnode.Cgroup{})
	r.add("backup", simnode.Cgroup{Disks: []simnode.Disk{disk(0, 1)}})
	r.WriteCgroupFile(cgroupOf("backup"), "io.max", "8:16 rbps=1 wbps=max riops=max wiops=max\n")
	equal(t, "with a limit on a device that it does not use", r.stepTo("backup").IOLimited(), false)

	r.WriteCgroupFile(cgroupOf("backup"), "io.max", "8:0 rbps=1000 wbps=9000 riops=max wiops=max\n")
	r.WriteCgroupFile("/s.slice", "io.max", "8:0 rbps=5000 wbps=2000 riops=30 wiops=max\n")
	want := procfs.IO[uint64]{ReadBytes: 1000, WrittenBytes: 2000, Reads: 30, Writes: procfs.Unlimited}
	equal(t, "the limit", r.stepTo("backup").Devices[0].Limit, procfs.Some(want))

	r.WriteCgroupFile("/s.slice", "io.max", "8:0 rbps=?\n")
	equal(t, "below a garbled file", r.stepTo("backup").Devices[0].Limit.OK, false)
}
