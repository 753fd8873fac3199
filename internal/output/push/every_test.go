package push

import (
	"slices"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/workload"
)

type recordingSink struct {
	Sink
	seconds []int64
}

func (s *recordingSink) Offer(snapshot *workload.Snapshot) {
	s.seconds = append(s.seconds, snapshot.Time.Unix())
}

func TestEveryKeepsItsPaceWhileTheStepIsShorter(t *testing.T) {
	var got recordingSink
	sink, now := Every(15*time.Second, &got), time.Unix(0, 0)
	for _, seconds := range []int{15, 15, 5, 5, 5, 5, 5, 5, 15, 15} {
		step := time.Duration(seconds) * time.Second
		sink.Offer(&workload.Snapshot{Time: now, Step: step})
		now = now.Add(step)
	}
	if want := []int64{0, 15, 30, 45, 60, 75}; !slices.Equal(got.seconds, want) {
		t.Errorf("sent at %v, want %v", got.seconds, want)
	}
}
