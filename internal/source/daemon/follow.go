package daemon

import (
	"context"
	"time"
)

// QuietTime is how long a stream must be silent to count as read to its end. It also covers events that belong together,
// as Docker's "stop" follows its "die".
const QuietTime = 400 * time.Millisecond

// Follow handles a stream's messages, the steps' requests for names and the session's chores, one at a time, so that an
// answer never overtakes a later event. next must return once ctx ends. chores may be nil.
func Follow[M any](ctx context.Context, known *Containers, next func() (M, error), handle func(M) error,
	lookUp func(keys []string) error, chores <-chan func() error,
) error {
	messages, failed := make(chan M), make(chan error, 1)
	go func() {
		failed <- known.env.Contain(known.Daemon.name, func() error {
			for {
				message, err := next()
				if err != nil {
					return err
				}
				select {
				case messages <- message:
				case <-ctx.Done():
					return ctx.Err()
				}
			}
		})
	}()

	// silentSince is zero while the timer rests, so that a quiet node costs one wait a step.
	quiet, silentSince := time.NewTimer(QuietTime), time.Now()
	defer quiet.Stop()
	listen := func() {
		silentSince = time.Now()
		quiet.Reset(QuietTime)
	}
	for {
		var err error
		select {
		case message := <-messages:
			err = handle(message)
			listen()
		case <-known.Daemon.nudged:
			if silentSince.IsZero() {
				listen()
			}
		case <-quiet.C:
			if time.Since(silentSince) > 2*QuietTime {
				listen() // Nobody was reading, as when the process is paused.
				break
			}
			known.HeardUntil(silentSince.Add(QuietTime / 2))
			silentSince = time.Time{}
		case <-known.asked:
			if keys := known.takeQuestions(); len(keys) > 0 {
				err = lookUp(keys)
			}
		case chore := <-chores:
			err = chore()
		case err = <-failed:
		}
		if err != nil {
			return err
		}
	}
}
