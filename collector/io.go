package collector

import (
	"strconv"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func ioRows() []row {
	const once = ` Sum over stacked="false" to count each once.`
	by := []string{"dev", "stacked"}
	return []row{
		deviceTotal(workloads.each, row{name: "workload_io_read_bytes_total", kind: counter, by: by, help: "Bytes read." + once}, readBytes),
		deviceTotal(workloads.each, row{name: "workload_io_written_bytes_total", kind: counter, by: by, help: "Bytes written." + once}, writtenBytes),
		deviceTotal(workloads.each, row{name: "workload_io_reads_total", kind: counter, by: by, help: "Read requests." + once}, reads),
		deviceTotal(workloads.each, row{name: "workload_io_writes_total", kind: counter, by: by, help: "Write requests." + once}, writes),
		{name: "workload_io_limit_bytes_per_second", kind: gauge, by: []string{"dev", "direction"},
			help: "The least limit on bandwidth at and above the workload, for a device that it has used. Absent without one.",
			from: workloads.each(ioLimits(readBytes, writtenBytes))},
		{name: "workload_io_limit_requests_per_second", kind: gauge, by: []string{"dev", "direction"},
			help: "The least limit on requests at and above the workload, for a device that it has used. Absent without one.",
			from: workloads.each(ioLimits(reads, writes))},
	}
}

func ioLimits(read, write func(*procfs.IO[uint64]) uint64) func(*emitter, *workload.Workload) {
	return func(e *emitter, w *workload.Workload) {
		for i := range w.Devices {
			if device := &w.Devices[i]; device.Limit.OK {
				e.limit(procfs.Some(read(&device.Limit.Value)), device.Name, "read")
				e.limit(procfs.Some(write(&device.Limit.Value)), device.Name, "write")
			}
		}
	}
}

// deviceTotal completes a row whose first label is the device, and whose second, if any, is stacked.
func deviceTotal(each workloadFeeder, r row, pick func(*procfs.IO[uint64]) uint64) row {
	r.from = each(func(e *emitter, w *workload.Workload) {
		for i := range w.Devices {
			device := &w.Devices[i]
			values := [...]string{device.Name, strconv.FormatBool(device.Stacked)}
			e.number(float64(pick(&device.Total)), values[:len(r.by)]...)
		}
	})
	return r
}

func readBytes[T any](io *procfs.IO[T]) T    { return io.ReadBytes }
func writtenBytes[T any](io *procfs.IO[T]) T { return io.WrittenBytes }
func reads[T any](io *procfs.IO[T]) T        { return io.Reads }
func writes[T any](io *procfs.IO[T]) T       { return io.Writes }
