// Package self measures the exporter's own process.
package self

import (
	"sync"
	"time"

	proc "github.com/prometheus/procfs"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Figures are what the process holds.
type Figures struct {
	OpenFiles, ResidentBytes procfs.Maybe[uint64]
}

// A Meter measures the process once for each snapshot that it is asked about. So the outputs of one snapshot agree,
// and a step that nobody looks at costs nothing. The zero value is ready.
type Meter struct {
	mu sync.Mutex
	// An output may still be at one snapshot while another is at the next.
	latest, previous measurement
}

// A measurement knows its snapshot by the time, so as not to keep it in memory.
type measurement struct {
	snapshot procfs.Maybe[time.Time]
	figures  Figures
}

// Usage returns the figures that go with a snapshot.
func (m *Meter) Usage(snapshot *workload.Snapshot) Figures {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch at := procfs.Some(snapshot.Time); at {
	case m.previous.snapshot:
		return m.previous.figures
	case m.latest.snapshot:
	default:
		m.previous, m.latest = m.latest, measurement{at, measure()}
	}
	return m.latest.figures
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
