// Package history keeps the recent past of each workload in memory, for the live page.
//
// A Store (history.go) has a trail (trail.go) for each workload, with a ring (ring.go) of points (point.go). It is read as
// one workload's Past (past.go), or as a Sparkline of each (sparkline.go). An Excerpt (excerpt.go) outlives the Store.
package history

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

const (
	// MaxPoints is the most points that a workload has, its gaps included.
	MaxPoints = 120
	// MaxEnded is how many workloads that have ended keep their points.
	MaxEnded = 200

	// lateSteps is how many steps' time may pass between two before there is a gap.
	lateSteps = 2
	// graceSteps is how long a workload that has ended is safe from MaxEnded, since its incident may come later.
	graceSteps = 2
)

// A tick is a time since the Store's first step.
type tick uint32

// tickLength makes a tick last for 13 years.
const tickLength = 100 * time.Millisecond

func ticksOf(d time.Duration) tick {
	return tick(max(d, 0) / tickLength)
}

// A Store keeps the workloads' pasts. Its methods may be called from any goroutine.
type Store struct {
	window time.Duration

	mu sync.Mutex
	// trails are by id, as the outputs spell it.
	trails map[string]*trail
	// step numbers the snapshots, and skips a number where one is missing.
	step uint64
	// latest is the time of the latest snapshot, and age how long after the first that was.
	latest time.Time
	age    time.Duration
}

// New returns a Store that looks back for so long. With zero, it keeps nothing.
func New(window time.Duration) *Store {
	return &Store{window: window, trails: map[string]*trail{}}
}

// Window returns how far the Store looks back.
func (s *Store) Window() time.Duration {
	return s.window
}

// Record takes in the next snapshot.
func (s *Store) Record(snapshot *workload.Snapshot) {
	if s.window == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance(snapshot)
	span := MaxPoints * snapshot.Step
	stepsPerPoint := uint64((s.window + span - 1) / span)
	for i := range snapshot.Workloads {
		w := &snapshot.Workloads[i]
		id := text.Valid(w.ID)
		t := s.trails[id]
		if t == nil {
			t = &trail{}
			s.trails[id] = t
		}
		t.record(w, snapshot, s.step, ticksOf(s.age), s.step%stepsPerPoint != 0)
	}
	s.noteIncidents(snapshot.Incidents)
	if len(s.trails) > len(snapshot.Workloads) {
		s.forgetEnded()
	}
}

func (s *Store) advance(snapshot *workload.Snapshot) {
	if !s.latest.IsZero() {
		// The monotonic clock misses a suspend, and the wall clock may be set back.
		elapsed := max(snapshot.Time.Sub(s.latest), snapshot.Time.Round(0).Sub(s.latest.Round(0)), tickLength)
		s.age += elapsed
		s.step++
		if elapsed > lateSteps*snapshot.Step {
			s.step++
		}
	}
	s.latest = snapshot.Time
}

func (s *Store) noteIncidents(newestFirst []runs.Incident) {
	for i := range newestFirst {
		incident := &newestFirst[i]
		if s.latest.Sub(incident.Time) > s.window {
			return
		}
		if t := s.trails[text.Valid(incident.ID)]; t != nil {
			t.hadIncident = true
		}
	}
}

// forgetEnded drops the workloads that ended before the window, and those past MaxEnded.
func (s *Store) forgetEnded() {
	var ended []string
	for id, t := range s.trails {
		switch {
		case t.step+graceSteps >= s.step:
		case t.ring.newest().at < ticksOf(s.age-s.window):
			delete(s.trails, id)
		default:
			ended = append(ended, id)
		}
	}
	if len(ended) <= MaxEnded {
		return
	}
	slices.SortFunc(ended, func(a, b string) int { return cmp.Or(byWorth(s.trails[a], s.trails[b]), cmp.Compare(a, b)) })
	for _, id := range ended[MaxEnded:] {
		delete(s.trails, id)
	}
}

// byWorth puts the trails with an incident first, and then the latest.
func byWorth(a, b *trail) int {
	switch {
	case a.hadIncident == b.hadIncident:
		return cmp.Compare(b.step, a.step)
	case a.hadIncident:
		return -1
	}
	return 1
}

func (s *Store) timeOf(at tick) time.Time {
	return s.latest.Add(time.Duration(at)*tickLength - s.age)
}
