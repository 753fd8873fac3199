package history

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// Past is a copy of what is kept of one workload.
type Past struct {
	Last
	Running bool
	// Times rise. Each is that of the last step in its point.
	Times []time.Time
	// Values have an entry for each of Times. All are unknown at a point that stands for a gap or a restart.
	Values [seriesCount][]procfs.Maybe[float32]
	// LimitsAt has the limits at each of Times, and none at a gap.
	LimitsAt []Limits

	unbrokenSince time.Time
}

// Of returns the past of a workload, up to its latest step. The id is as the outputs spell it.
func (s *Store) Of(id string) (Past, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.trails[id]
	if t == nil {
		return Past{}, false
	}
	past := Past{Last: t.last, Running: t.step == s.step, unbrokenSince: s.timeOf(t.unbrokenSince)}
	end := t.ring.newest().at
	for p := range t.ring.since(end - min(end, ticksOf(s.window))) {
		past.Times = append(past.Times, s.timeOf(p.at))
		var limits Limits
		if !p.isGap() {
			limits = t.changes.at(p.at, t.last.Limits)
		}
		past.LimitsAt = append(past.LimitsAt, limits)
		for series := range seriesCount {
			past.Values[series] = append(past.Values[series], p.value(series))
		}
	}
	return past, true
}
