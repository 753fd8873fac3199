package push

import (
	"context"
	"time"
)

// flushTime is how long a sink may go on sending after it was told to stop.
const flushTime = 2 * time.Second

// WithGrace returns a context that outlasts ctx by the time that a sink has for its flush.
func WithGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	graceful, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		Sleep(graceful, flushTime)
		cancel()
	})
	return graceful, func() {
		stop()
		cancel()
	}
}

// Sleep waits for d, or until ctx ends. It reports whether ctx is still live.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
