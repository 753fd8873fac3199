package lifecycle

import (
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/phasetest"
)

func TestTwoAccountsOfOneLifeCountOnceAndAreForgotten(t *testing.T) {
	_, r := phasetest.Node(t, need.Lifecycle)
	tracker := NewTracker(phasetest.Interval, 0, time.Hour)
	step := func(during func()) []Counters {
		phasetest.Step(r)
		phasetest.Equal(t, "error", tracker.Begin(r.Step.Number, r.FS), nil)
		during()
		return tracker.Finish(nil, r.Step.Began, true)
	}
	w := &Workload{Identity: Identity{ID: "a", App: App{Appname: "a"}, Cgroup: "/a"}}
	step(func() {})
	step(func() {
		tracker.Saw(w, true)
		tracker.Started(w.Identity)
		tracker.Exited(w.Identity, procfs.Some(3))
	})
	a := step(func() { tracker.Saw(w, false) })[1]
	phasetest.Equal(t, "starts, exits and code", []int{int(a.Starts.Value), int(a.Exits.Value), a.LastExitCode.Value}, []int{1, 1, 3})
	for range 7 {
		step(func() {})
	}
	phasetest.Equal(t, "histories left", len(tracker.histories), 0)
}
