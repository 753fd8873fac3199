package workload

import (
	"context"
	"time"
)

// Run takes a step at once and then at every interval, until ctx ends. Meanwhile it watches for OOM kills.
func (s *Sampler) Run(ctx context.Context) {
	if s.needs.has(needLifecycle) {
		defer s.watchKills()()
	}
	steps := time.NewTicker(s.config.Step)
	defer steps.Stop()
	var subSteps <-chan time.Time
	if s.hasSubSteps() {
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
