package read_test

import (
	"testing"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/phasetest"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
)

func TestOnlyWhatIsNeededIsRead(t *testing.T) {
	node, r := phasetest.Node(t, need.PIDs|need.IO)
	node.WriteDevice(8, 0, "sda")
	node.WriteCgroup("/a", simnode.Cgroup{Tasks: 3, Anon: 4096, Disks: []simnode.Disk{{Major: 8, IO: procfs.IO[uint64]{Reads: 7}}}})
	phasetest.Step(r)
	var v read.Values
	var missing gaps.List
	r.ReadWorkload(phasetest.Open(t, r, "/a"), &v, &missing)
	phasetest.Equal(t, "values", v, read.Values{
		At: procfs.Some(phasetest.Interval), Time: r.Clock.Wall(), PIDs: procfs.Some[uint64](3), PIDsRefused: procfs.Some[uint64](0),
		Devices: []read.Device{{Device: procfs.Device{Name: "/dev/sda"}, Number: procfs.DeviceNumber{Major: 8}, Total: procfs.IO[uint64]{Reads: 7}}},
	})
	phasetest.Equal(t, "gaps", missing.Len(), 0)
}

func TestAnAbsentFileLeavesTheGapOfItsRow(t *testing.T) {
	for controllers, want := range map[string]string{
		"cpu":  "The kernel's pids controller is off",
		"pids": "There is no pids.current: the pids controller is not enabled for this cgroup",
	} {
		node, r := phasetest.Node(t, need.PIDs)
		node.WriteCgroupFile("/", "cgroup.controllers", controllers)
		node.WriteCgroupFile("/a", "cgroup.events", "populated 1\n")
		phasetest.Step(r)
		var missing gaps.List
		r.ReadWorkload(phasetest.Open(t, r, "/a"), &read.Values{}, &missing)
		got, _ := gaps.NewLog(log.NewNopLogger()).Settle(&missing, "a", "/a")
		phasetest.Equal(t, "reason", got[0].Reason, want)
	}
}
