package poll

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// recorder runs a Poller whose answers say when they were asked for.
type recorder struct {
	*Poller[string, time.Duration]
	mu    sync.Mutex
	asked []string
}

func record(t *testing.T, pace Pace, work func(ctx context.Context, key string) error) *recorder {
	r, began := &recorder{}, time.Now()
	r.Poller = New(pace, func(ctx context.Context, key string) (time.Duration, error) {
		at := time.Since(began)
		r.mu.Lock()
		r.asked = append(r.asked, fmt.Sprint(key, " ", at))
		r.mu.Unlock()
		return at, work(ctx, key)
	})
	go r.Run(t.Context())
	return r
}

// after lets time pass, and checks the questions that were started meanwhile.
func (r *recorder) after(t *testing.T, pause time.Duration, want ...string) {
	t.Helper()
	time.Sleep(pause)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.asked, want) {
		t.Errorf("asked %q, want %q", r.asked, want)
	}
	r.asked = nil
}

func oneSecond(context.Context, string) error {
	time.Sleep(time.Second)
	return nil
}

func TestBudgetSpacesTheQuestionsAndNewKeysGoFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := record(t, Pace{Budget: 0.1, Interval: time.Second, Timeout: time.Minute}, oneSecond)
		r.SetKeys([]string{"a", "b"})
		r.after(t, 25*time.Second, "a 0s", "b 10s", "a 20s")
		r.SetKeys([]string{"a", "b", "new"})
		r.after(t, 30*time.Second, "new 30s", "b 40s", "a 50s")
	})
}

func TestASlowAnswerHoldsBackOnlyItsOwnKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := record(t, Pace{Budget: 0.01, Burst: time.Minute, Interval: time.Minute, Timeout: 5 * time.Second}, func(_ context.Context, key string) error {
			if key == "slow" {
				time.Sleep(3 * time.Second)
			}
			return nil
		})
		r.SetKeys([]string{"slow", "a", "b"})
		r.after(t, 90*time.Second, "slow 0s", "a 3s", "b 3s", "a 1m3s", "b 1m3s")
		r.SetKeys([]string{"slow"})
		r.after(t, 9*time.Minute, "slow 10m0s")
	})
}

func TestKeyWaitsItsIntervalAndIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := record(t, Pace{Budget: 1, Interval: time.Minute, Timeout: time.Minute}, oneSecond)
		r.SetKeys([]string{"a"})
		r.after(t, 30*time.Second, "a 0s")
		r.SetKeys([]string{"a", "b"})
		r.after(t, 40*time.Second, "b 30s", "a 1m0s")
		if got := r.Latest("a"); got.Value != time.Minute || got.Err != nil || time.Since(got.Time) != 9*time.Second {
			t.Errorf("got %+v", got)
		}
		r.SetKeys(nil)
		r.after(t, time.Hour)
		if got := r.Latest("a"); !got.Time.IsZero() {
			t.Errorf("a key that is gone has %+v", got)
		}
	})
}

func TestQuestionThatHangsCostsOnlyItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		r := record(t, Pace{Budget: 1, Interval: time.Minute, Timeout: 5 * time.Second}, func(_ context.Context, key string) error {
			if key == "nfs" {
				<-release
			}
			return nil
		})
		r.SetKeys([]string{"nfs", "disk"})
		r.after(t, 90*time.Second, "nfs 0s", "disk 5s", "disk 1m5s")
		r.SetKeys([]string{"disk"})
		r.SetKeys([]string{"nfs", "disk"})
		r.after(t, time.Minute, "disk 2m5s")
		if hung, sound := r.Latest("nfs").Err, r.Latest("disk").Err; !errors.Is(hung, ErrHangs) || sound != nil {
			t.Errorf("the errors are %v and %v", hung, sound)
		}
		close(release)
		r.after(t, 31*time.Second, "nfs 3m0s")
		if err := r.Latest("nfs").Err; err != nil {
			t.Error(err)
		}
	})
}

func TestTimeoutEndsAQuestionAndCountsAgainstTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := record(t, Pace{Budget: 0.5, Interval: time.Second, Timeout: 5 * time.Second}, func(ctx context.Context, _ string) error {
			<-ctx.Done()
			return ctx.Err()
		})
		r.SetKeys([]string{"a"})
		r.after(t, 26*time.Second, "a 0s", "a 20s")
		if err := r.Latest("a").Err; !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}
