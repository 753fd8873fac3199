package workload

import (
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// extremes folds readings into one high and one low for each step.
type extremes struct {
	open procfs.Maybe[Watermarks]
	past []datedMarks
}

type datedMarks struct {
	Watermarks
	at time.Duration
}

func (w Watermarks) widen(other Watermarks) Watermarks {
	return Watermarks{High: max(w.High, other.High), Low: min(w.Low, other.Low)}
}

func (e *extremes) observe(value float64) {
	marks := Watermarks{High: value, Low: value}
	if e.open.OK {
		marks = marks.widen(e.open.Value)
	}
	e.open = procfs.Some(marks)
}

// endStep returns the extremes of the steps that are less than hold ago, and of this one.
func (e *extremes) endStep(now, hold time.Duration) procfs.Maybe[Watermarks] {
	latest := e.open
	e.open = procfs.Maybe[Watermarks]{}
	e.past = slices.DeleteFunc(e.past, func(old datedMarks) bool {
		return now-old.at >= hold || latest.OK && latest.Value.widen(old.Watermarks) == latest.Value
	})
	if latest.OK {
		e.past = append(e.past, datedMarks{Watermarks: latest.Value, at: now})
	}
	if len(e.past) == 0 {
		return procfs.Maybe[Watermarks]{}
	}
	marks := e.past[0].Watermarks
	for _, old := range e.past[1:] {
		marks = marks.widen(old.Watermarks)
	}
	return procfs.Some(marks)
}

func (s *Sampler) setWatermarks(t *track) {
	w := &t.workload
	if cores := w.CPU.Rates.Cores; cores.OK {
		t.cpuMarks.observe(cores.Value)
	}
	if w.Memory.WorkingSet.OK {
		t.memoryMarks.observe(float64(w.Memory.WorkingSet.Value))
	}
	// Like every other series of a subject, its marks are absent while it cannot be read.
	if marks := t.cpuMarks.endStep(s.began.uptime, s.config.WatermarkHold); w.CPU.Usage.OK {
		w.CPU.Watermarks = marks
	}
	if marks := t.memoryMarks.endStep(s.began.uptime, s.config.WatermarkHold); w.Memory.WorkingSet.OK {
		w.Memory.Watermarks = marks
	}
}

func (s *Sampler) hasSubSteps() bool {
	return s.needs.has(needWatermarks) && s.config.WatermarkInterval > 0 && s.config.WatermarkInterval < s.config.Step
}

// timedUsage is the cpu time of the last sub-step.
type timedUsage struct {
	at    procfs.Maybe[time.Duration]
	usage procfs.Maybe[uint64]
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
		var stat procfs.CPUStat
		at := s.clock.timed(s.config.WatermarkInterval, func() { stat, _ = c.CPUStat() })
		s.observeUsage(t, timedUsage{at: at, usage: stat.Usage})
		current, _ := c.MemoryCurrent()
		memory, _ := c.MemoryStat()
		if bytes := workingSet(current, memory); bytes.OK {
			t.memoryMarks.observe(float64(bytes.Value))
		}
		c.Rest()
	}
}

func (s *Sampler) observeUsage(t *track, now timedUsage) {
	before := t.lastUsage
	seconds := secondsBetween(before.at, now.at)
	// The kernel adds up cpu time tick by tick, so a much shorter interval would show bursts that never were.
	if !now.at.OK || before.at.OK && seconds < s.config.WatermarkInterval.Seconds()/2 {
		return
	}
	t.lastUsage = now
	if before.usage.OK && now.usage.OK && now.usage.Value >= before.usage.Value {
		t.cpuMarks.observe(float64(now.usage.Value-before.usage.Value) / 1e6 / seconds)
	}
}
