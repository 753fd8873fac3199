package collector

import (
	"slices"

	"github.com/workloadexporter/workload_exporter/workload"
)

// cadvisorDiskRows are those that the kernel keeps only for a whole device, and so are the root's alone.
func cadvisorDiskRows() []row {
	type disk = workload.Disk
	const milliseconds = 1000 // in a second
	total := func(name, help string, perUnit float64, pick func(*disk) uint64) row {
		return row{name: "container_fs_" + name, kind: counter, by: byDevice, help: help + ` Only for id="/".`,
			from: cadvisorParents.each(func(e *emitter, w *workload.Workload) {
				disks := disksOf(e.snapshot, w)
				for i := range disks {
					e.number(float64(pick(&disks[i]))/perUnit, disks[i].Source)
				}
			})}
	}
	current := total("io_current", "Requests in progress.", 1, func(d *disk) uint64 { return d.InProgress })
	current.kind = gauge
	return []row{
		current,
		total("sector_reads_total", "Sectors of 512 bytes read.", 1, func(d *disk) uint64 { return d.Read.Sectors }),
		total("sector_writes_total", "Sectors of 512 bytes written.", 1, func(d *disk) uint64 { return d.Write.Sectors }),
		total("reads_merged_total", "Read requests that were joined to another.", 1, func(d *disk) uint64 { return d.Read.Merged }),
		total("writes_merged_total", "Write requests that were joined to another.", 1, func(d *disk) uint64 { return d.Write.Merged }),
		total("read_seconds_total", "Time that read requests took.", milliseconds, func(d *disk) uint64 { return d.Read.Time }),
		total("write_seconds_total", "Time that write requests took.", milliseconds, func(d *disk) uint64 { return d.Write.Time }),
		total("io_time_seconds_total", "Time with any request in progress.", milliseconds, func(d *disk) uint64 { return d.BusyTime }),
		total("io_time_weighted_seconds_total", "Time in progress, summed over requests.", milliseconds, func(d *disk) uint64 { return d.WeightedTime }),
	}
}

func disksOf(s *workload.Snapshot, w *workload.Workload) []workload.Disk {
	if w.Cgroup != "/" {
		return nil
	}
	return s.Node.Disks
}

// withPartitions is cadvisorCgroups for a count of requests. The root also has one for each mounted device that
// io.stat lacks, so that its time can be divided by it.
func withPartitions(pick func(*workload.Disk) uint64) workloadFeeder {
	return func(emit func(*emitter, *workload.Workload)) []feed {
		return cadvisorCgroups(func(e *emitter, w *workload.Workload) {
			emit(e, w)
			for _, disk := range disksOf(e.snapshot, w) {
				if !slices.ContainsFunc(w.Devices, func(d workload.Device) bool { return d.Name == disk.Source }) {
					e.number(float64(pick(&disk)), disk.Source)
				}
			}
		})
	}
}
