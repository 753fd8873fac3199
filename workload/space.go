package workload

import (
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// A Sizer is a Source that can also tell disk space.
type Sizer interface {
	// Sizes is called after Discover, from the same goroutine, with the workloads that are reported, running or not. It
	// returns the latest measurements, and must not wait for a new one.
	Sizes(targets []*Target) Sizes
}

// Sizes is what a Sizer knows at one step. Nothing in it changes once it is returned.
type Sizes struct {
	// Footprints has an entry for each target, which is nil until that has been measured.
	Footprints []*Footprint
	Space
	Gaps []Gap
}

// A Footprint is the disk space that one container takes.
type Footprint struct {
	// Layer is the bytes of its writable layer, and Log those of its log files.
	Layer, Log procfs.Maybe[uint64]
	// Time is when the layer was measured.
	Time time.Time
	// Volumes are the names of those that it mounts, in order.
	Volumes []string
	// Storage holds the layer. Nil: unknown.
	Storage *FileSystem
}

// Space is the disk space that belongs to no one workload.
type Space struct {
	// Volumes and Storages are in the order of their orchestrators, and then of their names and devices.
	Volumes  []Volume
	Storages []Storage
	// FileSystems are those on the node's block devices, in the order of these. They take Config.Parents.
	FileSystems []FileSystem
}

// A Volume is one of Docker's or Podman's. The name of a user's own starts with the uid and a slash.
type Volume struct {
	Orchestrator, Name string
	Bytes              uint64
	// Time is when it was measured.
	Time time.Time
}

// A Storage is a file system on which a runtime keeps its images and layers.
type Storage struct {
	Orchestrator string
	FileSystem
}

// A FileSystem is what statfs says of one.
type FileSystem struct {
	// Device is the name by which it was mounted.
	Device string
	// These are bytes. Available is the part of Free that a user other than root may fill.
	Size, Free, Available uint64
	// These are unknown where inodes are made as needed, as in Btrfs.
	Inodes, FreeInodes procfs.Maybe[uint64]
}

// addSpace comes after the workloads, running or not, are published.
func (s *Sampler) addSpace(snapshot *Snapshot) {
	sizer, ok := s.config.Source.(Sizer)
	if !ok {
		return
	}
	defer func() {
		if cause := recover(); cause != nil {
			s.logPanic(cause)
		}
	}()
	targets := make([]*Target, 0, len(snapshot.Workloads)+len(snapshot.Inactive))
	for i := range snapshot.Workloads {
		targets = append(targets, snapshot.Workloads[i].Target)
	}
	for _, w := range snapshot.Inactive {
		targets = append(targets, w.Target)
	}
	sizes := sizer.Sizes(targets)

	for i := range snapshot.Workloads {
		snapshot.Workloads[i].Footprint = sizes.Footprints[i]
	}
	snapshot.Inactive = slices.Clone(snapshot.Inactive) // Earlier snapshots share the list.
	for i := range snapshot.Inactive {
		snapshot.Inactive[i].Footprint = sizes.Footprints[len(snapshot.Workloads)+i]
	}
	snapshot.Space, snapshot.Node.Gaps = sizes.Space, slices.Concat(snapshot.Node.Gaps, sizes.Gaps)
}
