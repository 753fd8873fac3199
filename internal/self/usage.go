// Package self measures the exporter's own process.
package self

import (
	"runtime"
	"sync"
	"weak"

	proc "github.com/prometheus/procfs"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Figures are what the process holds.
type Figures struct {
	OpenFiles, ResidentBytes procfs.Maybe[uint64]
}

type snapshotKey = weak.Pointer[workload.Snapshot]

// measured has an entry for each snapshot that was asked about and is still in use.
var measured = struct {
	sync.Mutex
	figures map[snapshotKey]Figures
}{figures: map[snapshotKey]Figures{}}

// Usage measures the process at the first call for a snapshot, and gives the same answer from then on. So the
// outputs of one snapshot agree, and a step that nobody looks at costs nothing.
func Usage(snapshot *workload.Snapshot) Figures {
	if snapshot == nil {
		return measure()
	}
	key := weak.Make(snapshot)
	measured.Lock()
	defer measured.Unlock()
	figures, ok := measured.figures[key]
	if !ok {
		figures = measure()
		measured.figures[key] = figures
		runtime.AddCleanup(snapshot, forget, key)
	}
	return figures
}

func forget(key snapshotKey) {
	measured.Lock()
	defer measured.Unlock()
	delete(measured.figures, key)
}

func measure() Figures {
	figures := Figures{OpenFiles: openFiles()}
	if process, err := proc.Self(); err == nil {
		if stat, err := process.Stat(); err == nil {
			figures.ResidentBytes = procfs.Some(uint64(stat.ResidentMemory()))
		}
	}
	return figures
}
