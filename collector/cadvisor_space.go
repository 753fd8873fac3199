package collector

import (
	"slices"

	"github.com/workloadexporter/workload_exporter/workload"
)

// cadvisorSpaceRows have series only with the collector disk.
func cadvisorSpaceRows() []row {
	type fileSystem = workload.FileSystem
	ofRoot := func(emit func(*emitter, *fileSystem)) []feed {
		return cadvisorParents.each(func(e *emitter, w *workload.Workload) {
			for i := 0; w.Cgroup == "/" && i < len(e.snapshot.Space.FileSystems); i++ {
				emit(e, &e.snapshot.Space.FileSystems[i])
			}
		})
	}
	ofContainers := func(emit func(*emitter, *workload.Footprint)) []feed {
		return cadvisorWorkloads.each(func(e *emitter, w *workload.Workload) {
			if f := w.Footprint; f != nil && f.Layer.OK && f.Storage != nil {
				emit(e, f)
			}
		})
	}
	size := func(e *emitter, f *fileSystem) { e.number(float64(f.Size), f.Device) }
	return []row{
		{name: "container_fs_usage_bytes", kind: gauge, by: byDevice,
			help: `A container's writable layer, and its logs where they can be read. For id="/", all that is used of a file system.`,
			from: slices.Concat(
				ofContainers(func(e *emitter, f *workload.Footprint) {
					e.number(float64(f.Layer.Value+f.Log.Value), f.Storage.Device)
				}),
				ofRoot(func(e *emitter, f *fileSystem) { e.number(float64(f.Size-f.Free), f.Device) }))},
		{name: "container_fs_limit_bytes", kind: gauge, by: byDevice, help: "The size of the file system.",
			from: slices.Concat(ofContainers(func(e *emitter, f *workload.Footprint) { size(e, f.Storage) }), ofRoot(size))},
		{name: "container_fs_inodes_total", kind: gauge, by: byDevice, help: `Inodes of the file system. Only for id="/".`,
			from: ofRoot(func(e *emitter, f *fileSystem) { e.count(f.Inodes, f.Device) })},
		{name: "container_fs_inodes_free", kind: gauge, by: byDevice, help: `Free inodes of the file system. Only for id="/".`,
			from: ofRoot(func(e *emitter, f *fileSystem) { e.count(f.FreeInodes, f.Device) })},
	}
}
