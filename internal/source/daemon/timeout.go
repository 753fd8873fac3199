package daemon

import (
	"context"
	"time"
)

// WithTimeout is context.WithTimeout for a call to a daemon, but leaves out the time in which this process was paused or
// starved. The answer may have been waiting all along. The error of a call that it ends is context.Cause.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go expire(ctx.Done(), timeout, cancel)
	return ctx, func() { cancel(nil) }
}

// expire counts ticks, of which a pause of any length costs one.
func expire(answered <-chan struct{}, timeout time.Duration, cancel context.CancelCauseFunc) {
	const ticks = 10
	for range ticks {
		select {
		case <-answered:
			return
		case <-time.After(timeout / ticks):
		}
	}
	cancel(context.DeadlineExceeded)
}
