package postmortem

import (
	"maps"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/output/history"
	"github.com/workloadexporter/workload_exporter/internal/output/processes"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

const step = 15 * time.Second

// A rig is an exporter with a state file.
type rig struct {
	*Store
	file workload.Records
	now  time.Time
}

func newRig() *rig {
	r := &rig{file: workload.Records{}, now: time.Unix(1_800_000_000, 0)}
	r.restart()
	return r
}

func (r *rig) restart() {
	r.Store = New(history.New(30*time.Minute), processes.Config{})
	r.Restore(r.file)
}

// step returns how many bytes it has saved.
func (r *rig) step(running bool, incidents ...runs.Incident) (saved int) {
	r.now = r.now.Add(step)
	snapshot := &workload.Snapshot{Time: r.now, Step: step}
	snapshot.Incidents, snapshot.IncidentsSince = incidents, time.Unix(1, 0)
	if running {
		w := workload.Workload{Target: &workload.Target{ID: "a\xff"}}
		w.Memory.WorkingSet = procfs.Some[uint64](1 << 20)
		snapshot.Workloads = append(snapshot.Workloads, w)
	}
	r.history.Record(snapshot)
	for name, value := range r.Record(snapshot) {
		r.file[name], saved = value, saved+len(value)
	}
	maps.DeleteFunc(r.file, func(_ string, value []byte) bool { return value == nil })
	return saved
}

// crash ends ten minutes of steps.
func (r *rig) crash() runs.Incident {
	for range 40 {
		r.step(true)
	}
	return runs.Incident{Who: runs.Who{ID: "a\xff"}, Time: r.now.Add(10 * time.Second), Kind: runs.ExitIncident, Cause: runs.ErrorCause}
}

func (r *rig) expectPoints(t *testing.T, when string, incident runs.Incident, want int) {
	t.Helper()
	var got int
	if excerpt := r.Of(&incident).History; excerpt != nil {
		got = len(excerpt.Times)
	}
	if got != want {
		t.Errorf("%s: %d points, want %d", when, got, want)
	}
}

func TestAPostmortemIsWrittenOnceAndLastsAsLongAsItsIncident(t *testing.T) {
	r := newRig()
	incident := r.crash()
	if first, second := r.step(false, incident), r.step(false, incident); first == 0 || first > 1000 || second != 0 {
		t.Errorf("saved %d bytes, and then %d", first, second)
	}
	r.file[keyPrefix+"damaged"] = []byte{0xff}
	r.restart()
	r.Record(&workload.Snapshot{}) // As where cgroup v2 cannot be read.
	r.step(false, incident)
	r.expectPoints(t, "after a restart", incident, 20)
	r.step(false)
	delete(r.file, keyPrefix+"damaged")
	if len(r.file) > 0 {
		t.Error("the record has outlived its incident")
	}
}

func TestAPostmortemFollowsACorrectionButNoRepeat(t *testing.T) {
	for moved, want := range map[time.Duration]int{-7 * time.Second: 20, time.Minute: 0, -time.Minute: 0} {
		r := newRig()
		incident := r.crash()
		r.step(false, incident)
		r.restart()
		incident.Time = incident.Time.Add(moved)
		r.step(false, incident)
		r.expectPoints(t, "moved by "+moved.String(), incident, want)
	}
}
