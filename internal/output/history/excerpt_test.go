package history

import (
	"reflect"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func TestAnExcerptIsThePastUpToItsEnd(t *testing.T) {
	r := newRig(30 * time.Minute)
	for n := range uint64(30) {
		w := using("a", n)
		w.Memory.Limit = procfs.Some(1_000_000_001 + n/25)
		r.step(w)
	}
	whole, _ := r.Of("a")
	ended := r.now.Add(time.Second)
	r.idle(1)
	r.step(using("a", 99))

	got := r.Excerpt("a", ended, 5*time.Minute).Past(*whole.Target)
	want := Past{Last: whole.Last, Times: whole.Times[10:], LimitsAt: whole.LimitsAt[10:]}
	for series := range want.Values {
		want.Values[series] = whole.Values[series][10:]
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if r.Excerpt("a", ended.Add(time.Hour), 5*time.Minute) != nil || r.Excerpt("b", ended, 5*time.Minute) != nil {
		t.Error("there is an excerpt of a time in which nothing ran")
	}
}

func TestAnExcerptHasThePointThatItsEndFallsIn(t *testing.T) {
	r := newRig(3 * MaxPoints * step)
	for _, n := range []uint64{1, 1, 1, 9, 2} {
		r.step(using("a", n))
	}
	cpu := r.Excerpt("a", r.now.Add(-step/2), 5*time.Minute).Past(workload.Target{}).Values[CPU]
	if want := []procfs.Maybe[float32]{procfs.Some[float32](1), procfs.Some[float32](9)}; !reflect.DeepEqual(cpu, want) {
		t.Errorf("got %v, want %v", cpu, want)
	}
}

func TestAnExcerptOfAWorkloadsFirstPoint(t *testing.T) {
	r := newRig(3 * MaxPoints * step)
	r.step(using("a", 1))
	r.step(using("a", 2))
	if r.Excerpt("a", r.now.Add(-step/2), time.Minute) == nil {
		t.Error("there is none for a time between its steps")
	}
	if r.Excerpt("a", r.now.Add(-2*step), time.Minute) != nil {
		t.Error("there is one for a time before them")
	}
}
