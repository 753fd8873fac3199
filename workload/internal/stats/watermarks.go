package stats

import (
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// Watermarks are the extremes of recent readings.
type Watermarks struct {
	High, Low float64
}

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
