package survey

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/phasetest"
)

// slow returns a Survey whose passes take that long, and whose result is the number of the pass.
func slow(took *time.Duration) *Survey[int] {
	passes := 0
	return &Survey[int]{count: func(ctx context.Context, _ *procfs.FS, _ []Workload) (results[int], error) {
		passes++
		select {
		case <-time.After(*took):
		case <-ctx.Done():
		}
		return results[int]{{}: {value: new(passes)}}, nil
	}}
}

func stepFor(s *Survey[int], d time.Duration) (*int, error) {
	for range d / time.Second {
		time.Sleep(time.Second)
		synctest.Wait()
		s.Step(nil)
	}
	synctest.Wait()
	return s.Of(Key{})
}

func TestPassesTakeATenthOfTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := slow(new(3 * time.Second))
		defer s.Stop()
		passes, _ := stepFor(s, 2*time.Second)
		phasetest.Equal(t, "before the first has ended", passes, nil)
		passes, _ = stepFor(s, 298*time.Second)
		phasetest.Equal(t, "passes in five minutes", *passes, 10)
	})
}

func TestOldResultsGoWhileAPassHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		took := time.Duration(0)
		s := slow(&took)
		defer s.Stop()
		stepFor(s, time.Second) //nolint:errcheck // There is no result yet.
		took = time.Hour
		passes, _ := stepFor(s, maxResultAge)
		phasetest.Equal(t, "at first", *passes, 1)
		passes, err := stepFor(s, 2*time.Second)
		phasetest.Equal(t, "later", []any{passes, err}, []any{(*int)(nil), tooSlow})
	})
}
