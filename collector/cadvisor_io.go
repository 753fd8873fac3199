package collector

import (
	"strconv"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

var byDevice = []string{"device"}

func cadvisorIORows() []row {
	cost := func(name, help string, pick func(*procfs.IOCost) procfs.Maybe[uint64]) row {
		return row{name: "container_fs_io_cost_" + name + "_seconds_total", kind: counter, by: byDevice, help: help,
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) {
				for i := range w.Devices {
					e.seconds(pick(&w.Devices[i].Cost), w.Devices[i].Name)
				}
			})}
	}
	return []row{
		deviceTotal(withPartitions(func(d *workload.Disk) uint64 { return d.Read.Completed }),
			row{name: "container_fs_reads_total", kind: counter, by: byDevice, help: "Read requests."}, reads),
		deviceTotal(withPartitions(func(d *workload.Disk) uint64 { return d.Write.Completed }),
			row{name: "container_fs_writes_total", kind: counter, by: byDevice, help: "Write requests."}, writes),
		deviceTotal(cadvisorCgroups, row{name: "container_fs_reads_bytes_total", kind: counter, by: byDevice, help: "Bytes read."}, readBytes),
		deviceTotal(cadvisorCgroups, row{name: "container_fs_writes_bytes_total", kind: counter, by: byDevice, help: "Bytes written."}, writtenBytes),
		{name: "container_blkio_device_usage_total", kind: counter, by: []string{"device", "major", "minor", "operation"}, help: "Bytes read and written.",
			from: cadvisorCgroups(func(e *emitter, w *workload.Workload) {
				for i := range w.Devices {
					d := &w.Devices[i]
					major, minor := strconv.Itoa(int(d.Number.Major)), strconv.Itoa(int(d.Number.Minor))
					e.number(float64(d.Total.ReadBytes), d.Name, major, minor, "Read")
					e.number(float64(d.Total.WrittenBytes), d.Name, major, minor, "Write")
				}
			})},
		cost("usage", "Device time used, as the iocost controller reckons it.", func(c *procfs.IOCost) procfs.Maybe[uint64] { return c.Usage }),
		cost("wait", "Time that it waited for the iocost controller's budget.", func(c *procfs.IOCost) procfs.Maybe[uint64] { return c.Wait }),
		cost("indebt", "Time that it was in debt to the iocost controller.", func(c *procfs.IOCost) procfs.Maybe[uint64] { return c.InDebt }),
		cost("indelay", "Time that the iocost controller slowed it down for that debt.", func(c *procfs.IOCost) procfs.Maybe[uint64] { return c.InDelay }),
	}
}
