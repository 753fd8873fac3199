package workload

import (
	"context"
	"hash/maphash"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
)

// Run takes a step at once and then at every interval, until ctx ends. Between the steps it watches for OOM kills
// and short jobs.
func (s *Sampler) Run(ctx context.Context) {
	if s.reader.On.Any(need.AppCPU) {
		s.watcher.Start()
		defer s.watcher.Stop()
	}
	var subSteps <-chan time.Time
	if s.reader.On.Any(need.Watermarks) && s.config.WatermarkInterval > 0 && s.config.WatermarkInterval < s.config.Step {
		ticker := time.NewTicker(s.config.WatermarkInterval)
		defer ticker.Stop()
		subSteps = ticker.C
	}

	start := time.Now()
	pace := newPacer(append([]time.Duration{s.config.Step}, s.config.ShorterSteps...), start)
	s.pacedStep(pace, start)
	for ctx.Err() == nil {
		due := pace.due()
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(due)):
			s.pacedStep(pace, due)
		case arrived := <-s.scrapes:
			pace.scraped(arrived)
		case <-subSteps:
			s.subStep()
		}
	}
}

// Scraped tells Run that a client reads the metrics now, so that it can suit its steps to those that come regularly.
// It never waits.
func (s *Sampler) Scraped(client string) {
	if len(s.config.ShorterSteps) == 0 {
		return
	}
	select {
	case s.scrapes <- scrape{client: maphash.String(clientSeed, client), at: time.Now()}:
	default:
	}
}

var clientSeed = maphash.MakeSeed()

func (s *Sampler) pacedStep(pace *pacer, due time.Time) {
	began := time.Now()
	pace.tick(due, began)
	s.mu.Lock()
	s.reader.Interval = pace.step
	s.mu.Unlock()
	s.Step()
	pace.took = time.Since(began)
}

// subStep reads only what the watermarks need. What cannot be read is left for the next step to explain.
func (s *Sampler) subStep() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.running {
		c := t.cgroup.Cgroup
		if c == nil {
			continue
		}
		var cpu procfs.CPUStat
		at := s.reader.Clock.Timed(s.config.WatermarkInterval, func() { cpu, _ = c.CPUStat() })
		current, _ := c.MemoryCurrent()
		memory, _ := c.MemoryStat()
		t.stats.SubStep(at, cpu.Usage, read.WorkingSet(current, &memory), s.config.WatermarkInterval)
		c.Rest()
	}
}
