package trouble

import (
	"slices"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

func testJudge() Judge {
	now := time.Now()
	return NewJudge(&workload.Snapshot{
		Time: now,
		Groups: []workload.Group{
			{Cgroup: "/busy.slice", Throttled: procfs.Some(0.5)},
			{Cgroup: "/busy.slice/calm.slice", Throttled: procfs.Some(0.0)},
		},
		Views: runs.Views{Incidents: []runs.Incident{
			{Who: runs.Who{ID: "crashed"}, Time: now, Kind: runs.ExitIncident, Cause: runs.SignalCause},
			{Who: runs.Who{ID: "survivor"}, Time: now, Kind: runs.OOMKillIncident},
			{Who: runs.Who{ID: "victim"}, Time: now.Add(-14 * time.Minute), Kind: runs.ExitIncident, Cause: runs.OOMParentLimitCause},
			{Who: runs.Who{ID: "old victim"}, Time: now.Add(-15 * time.Minute), Kind: runs.ExitIncident, Cause: runs.OOMOwnLimitCause},
		}},
	})
}

func TestTroublesOfARunningWorkload(t *testing.T) {
	type W = workload.Workload
	headroom := func(left, limit uint64) func(*W) {
		return func(w *W) { w.Memory.Headroom, w.Memory.HeadroomLimit = procfs.Some(left), procfs.Some(limit) }
	}
	inBusyGroup := func(cores float64, heldBack ...float64) func(*W) {
		return func(w *W) {
			w.Cgroup, w.CPU.Rates.Cores = "/busy.slice/calm.slice/a.service", procfs.Some(cores)
			for _, share := range heldBack {
				w.CPU.Rates.HeldBack = procfs.Some(share)
			}
		}
	}
	for name, c := range map[string]struct {
		change func(*W)
		want   []Trouble
	}{
		"nothing is known":           {func(*W) {}, nil},
		"killed and back":            {func(w *W) { w.ID = "victim" }, []Trouble{OOMKilled}},
		"lost a process":             {func(w *W) { w.ID = "survivor" }, []Trouble{OOMKilled}},
		"killed long ago":            {func(w *W) { w.ID = "old victim" }, nil},
		"crashed and back":           {func(w *W) { w.ID = "crashed" }, nil},
		"unhealthy":                  {func(w *W) { w.Health = "unhealthy" }, []Trouble{Unhealthy}},
		"starting":                   {func(w *W) { w.Health = "starting" }, nil},
		"under a tenth left":         {headroom(99, 1000), []Trouble{NearMemoryLimit}},
		"a tenth left":               {headroom(100, 1000), nil},
		"the node is what is short":  {func(w *W) { w.Memory.Headroom = procfs.Some[uint64](0) }, nil},
		"throttled":                  {func(w *W) { w.CPU.Rates.Throttled = procfs.Some(0.25) }, []Trouble{Throttled}},
		"hardly throttled":           {func(w *W) { w.CPU.Rates.Throttled = procfs.Some(0.24) }, nil},
		"below a throttled group":    {inBusyGroup(0.2), []Trouble{Throttled}},
		"idle in a throttled group":  {inBusyGroup(0.001), nil},
		"held back":                  {inBusyGroup(0.2, 0.1), []Trouble{Throttled}},
		"hardly held back":           {inBusyGroup(0.2, 0.09), nil},
		"held back, but did not run": {inBusyGroup(0, 0.5), nil},
		"refused a fork":             {func(w *W) { w.PIDs.LastRefusal = time.Now().Add(-14 * time.Minute) }, []Trouble{ForksRefused}},
		"refused one long ago":       {func(w *W) { w.PIDs.LastRefusal = time.Now().Add(-16 * time.Minute) }, nil},
		"beside a throttled group":   {func(w *W) { w.Cgroup = "/busy.slice2/a.service" }, nil},
		"stalled":                    {func(w *W) { w.Pressure.Rates.IO = procfs.Some(0.1) }, []Trouble{Stalled}},
	} {
		w := W{Target: &workload.Target{ID: "a", Cgroup: "/system.slice/a.service"}}
		c.change(&w)
		if got := testJudge().Running(&w); got == nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %#v, want %v", name, got, c.want)
		}
	}
}

func TestTroublesOfAnInactiveWorkload(t *testing.T) {
	for state, want := range map[runs.State][]Trouble{
		runs.FailedState: {Down, OOMKilled}, runs.RestartingState: {Down, OOMKilled},
		runs.StoppedState: {OOMKilled}, runs.CreatedState: {OOMKilled},
	} {
		if got := testJudge().Inactive(&workload.Inactive{Target: &workload.Target{ID: "victim"}, State: state}); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", state, got, want)
		}
	}
}
