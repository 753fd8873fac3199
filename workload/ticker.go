package workload

import (
	"context"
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
	steps := time.NewTicker(s.config.Step)
	defer steps.Stop()
	var subSteps <-chan time.Time
	if s.reader.On.Any(need.Watermarks) && s.config.WatermarkInterval > 0 && s.config.WatermarkInterval < s.config.Step {
		ticker := time.NewTicker(s.config.WatermarkInterval)
		defer ticker.Stop()
		subSteps = ticker.C
	}

	s.Step()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case due := <-steps.C:
			// A late step starts the rhythm anew. Or the next would follow too soon for its rates to mean much.
			if time.Since(due) > s.config.Step/10 {
				steps.Reset(s.config.Step)
			}
			s.Step()
		case <-subSteps:
			s.subStep()
		}
	}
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
