package systemd

import (
	"context"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
)

func TestAPauseOfTheExporterIsNoTimeout(t *testing.T) {
	const timeout = 10 * time.Second
	for slept, wantFailure := range map[int]bool{1: false, timeoutSlices: true} {
		// However long a pause is, it ends one sleep.
		wakes := make(chan time.Time)
		b := &bus{env: &adapter.Env{RequestTimeout: timeout}, socket: &socket{}, after: func(time.Duration) <-chan time.Time { return wakes }}
		b.ctx, b.fail = context.WithCancelCause(t.Context())
		err := b.withTimeout("systemd", func() error {
			for range slept {
				wakes <- time.Now().Add(25 * time.Second)
			}
			if wantFailure {
				<-b.ctx.Done()
			} else {
				wakes <- time.Now() // It is still waiting.
			}
			return nil
		})
		if (err != nil) != wantFailure {
			t.Errorf("after %d sleeps, the error is %v", slept, err)
		}
	}
}

func TestABusThatIsBusyIsNoTimeout(t *testing.T) {
	wakes := make(chan time.Time)
	b := &bus{env: &adapter.Env{RequestTimeout: time.Second}, socket: &socket{}}
	b.ctx, b.fail = context.WithCancelCause(t.Context())
	b.after = func(time.Duration) <-chan time.Time {
		b.socket.lastRead.Store(new(time.Now())) // A signal has come, but not the answer.
		return wakes
	}
	err := b.withTimeout("systemd", func() error {
		for range 3 * timeoutSlices {
			select {
			case wakes <- time.Now():
			case <-b.ctx.Done():
			}
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
