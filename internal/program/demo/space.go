package demo

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	diskBytes  = 480 * gib
	diskInodes = 31_000_000
	// imageBytes is all on the disk that is no container's and no volume's.
	imageBytes = 96 * gib
)

// volumeSizes has a volume for some containers, by their names. Nothing uses the last one any more.
var volumeSizes = []struct {
	user, name string
	bytes      uint64
}{
	{"shop-cache-1", "shop_cache-data", 900 * mib},
	{"shop-db-1", "shop_db-data", 182 * gib},
	{"", "shop_db-data-old", 61 * gib},
}

// Sizes makes up disk space, which plain files cannot stand for. Layers and logs grow with the node's age.
func (n *Node) Sizes(targets []*workload.Target) workload.Sizes {
	measured := time.Now().Truncate(time.Minute)
	sizes := workload.Sizes{Footprints: make([]*workload.Footprint, len(targets))}
	storage, used := &workload.FileSystem{Device: "/dev/" + disk.name, Size: diskBytes, Inodes: procfs.Some[uint64](diskInodes)}, uint64(imageBytes)
	for i, t := range targets {
		if t.Kind != workload.Container {
			continue
		}
		weight := uint64(len(t.Image) * len(t.Name))
		f := &workload.Footprint{Layer: procfs.Some(weight * mib / 4), Log: procfs.Some(weight * uint64(uptime+n.machine.now) / 2), Time: measured, Storage: storage}
		for _, v := range volumeSizes {
			if v.user == t.Name {
				f.Volumes = append(f.Volumes, v.name)
			}
		}
		sizes.Footprints[i], used = f, used+f.Layer.Value+f.Log.Value
	}
	for _, v := range volumeSizes {
		sizes.Volumes, used = append(sizes.Volumes, workload.Volume{Orchestrator: Orchestrator, Name: v.name, Bytes: v.bytes, Time: measured}), used+v.bytes
	}
	storage.Free = diskBytes - min(used, diskBytes)
	storage.Available, storage.FreeInodes = storage.Free, procfs.Some(diskInodes-min(used/(128*kib), diskInodes))
	sizes.Storages, sizes.FileSystems = []workload.Storage{{Orchestrator: Orchestrator, FileSystem: *storage}}, []workload.FileSystem{*storage}
	return sizes
}
