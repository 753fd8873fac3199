package adapter

import (
	"context"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A Store is a daemon that keeps containers' files, and can be asked for their sizes. It must be comparable, as a
// pointer is. Only Name and Key are called in the step.
type Store interface {
	// Name is the runtime's.
	Name() string
	// Key returns what Measure takes for a container, if the store has it. id is the runtime's own, with no suffix.
	Key(id string, t *workload.Target) (key string, ok bool)
	Measure(ctx context.Context, key string) (Layer, error)
	Inventory(ctx context.Context) (Inventory, error)
}

// A Layer is a store's word on one container's files. Its paths are the host's.
type Layer struct {
	Bytes procfs.Maybe[uint64]
	// Time is when it was measured.
	Time time.Time
	// Root is a folder on the file system that holds it.
	Root string
	// LogFile, if not empty, is the present log. Those that were rotated are beside it, and start with its name.
	LogFile string
	// LogOwner is set where a user chooses LogFile, and is that user. Others' files are none of the container's.
	LogOwner procfs.Maybe[uint32]
	Volumes  []string
}

// An Inventory is what a store has besides containers.
type Inventory struct {
	// Roots are the host's folders of its images, layers and volumes.
	Roots   []string
	Volumes []workload.Volume
}
