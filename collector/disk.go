package collector

import (
	"slices"

	"github.com/workloadexporter/workload_exporter/workload"
)

// The scopes of disk space.
const (
	// VolumeScope has the items of Snapshot.Space.Volumes.
	VolumeScope Scope = "volumes"
	// StorageScope has the items of Snapshot.Space.Storages.
	StorageScope Scope = "storages"
)

func labelPair(names []string, values [2]string) labelSet {
	return newLabels(names, values[:]...)
}

var volumes = labelledBy(
	list[workload.Volume]{scope: VolumeScope, items: func(s *workload.Snapshot) []workload.Volume { return s.Space.Volumes }},
	[]string{"orchestrator", "volume"},
	func(_ *workload.Snapshot, v *workload.Volume) [2]string { return [2]string{v.Orchestrator, v.Name} }, labelPair)

var storages = labelledBy(
	list[workload.Storage]{scope: StorageScope, items: func(s *workload.Snapshot) []workload.Storage { return s.Space.Storages }},
	[]string{"device", "orchestrator"},
	func(_ *workload.Snapshot, s *workload.Storage) [2]string { return [2]string{s.Device, s.Orchestrator} }, labelPair)

func diskRows() []row {
	type footprint = workload.Footprint
	return []row{
		{name: "workload_disk_bytes", kind: gauge, by: []string{"type"}, help: "Disk space of the container's writable layer, and of its log files.",
			from: footprints(func(e *emitter, f *footprint) {
				e.count(f.Layer, "layer")
				e.count(f.Log, "log")
			})},
		{name: "workload_disk_timestamp_seconds", kind: gauge, help: "When the container's writable layer was measured, in seconds since 1970.",
			from: footprints(func(e *emitter, f *footprint) {
				if f.Layer.OK {
					e.number(epochSeconds(f.Time))
				}
			})},
		{name: "workload_volume_info", kind: gauge, by: []string{"volume"}, help: "1 for each volume that the container mounts.",
			from: footprints(func(e *emitter, f *footprint) {
				for _, volume := range f.Volumes {
					e.number(1, volume)
				}
			})},
		{name: "workload_volume_bytes", kind: gauge, help: "Disk space of a volume of Docker or Podman, in use or not.",
			from: volumes.each(func(e *emitter, v *workload.Volume) { e.number(float64(v.Bytes)) })},
		{name: "workload_volume_timestamp_seconds", kind: gauge, help: "When the volume was measured, in seconds since 1970.",
			from: volumes.each(func(e *emitter, v *workload.Volume) { e.number(epochSeconds(v.Time)) })},
		{name: "workload_storage_size_bytes", kind: gauge, help: "The size of the file system that holds a runtime's images and layers.",
			from: storages.each(func(e *emitter, s *workload.Storage) { e.number(float64(s.Size)) })},
		{name: "workload_storage_available_bytes", kind: gauge, help: "Space on the file system of a runtime's storage that any user may fill.",
			from: storages.each(func(e *emitter, s *workload.Storage) { e.number(float64(s.Available)) })},
		{name: "workload_storage_inodes", kind: gauge, help: "Inodes of the file system of a runtime's storage. Absent where they have no limit.",
			from: storages.each(func(e *emitter, s *workload.Storage) { e.count(s.Inodes) })},
		{name: "workload_storage_free_inodes", kind: gauge, help: "Free inodes of the file system of a runtime's storage.",
			from: storages.each(func(e *emitter, s *workload.Storage) { e.count(s.FreeInodes) })},
	}
}

// footprints feeds a row with the containers that have been measured, running or not.
func footprints(emit func(*emitter, *workload.Footprint)) []feed {
	ifMeasured := func(e *emitter, f *workload.Footprint) {
		if f != nil {
			emit(e, f)
		}
	}
	return slices.Concat(
		workloads.each(func(e *emitter, w *workload.Workload) { ifMeasured(e, w.Footprint) }),
		inactiveWorkloads.each(func(e *emitter, w *workload.Inactive) { ifMeasured(e, w.Footprint) }))
}
