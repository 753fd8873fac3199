package daemon

import "context"

// Follow handles a stream's messages and the steps' requests for names, one at a time, so that an answer never
// overtakes a later event. next must return once ctx ends.
func Follow[M any](ctx context.Context, known *Containers, next func() (M, error), handle func(M) error, lookUp func(keys []string) error) error {
	return FollowWithChores(ctx, known, next, handle, lookUp, nil)
}

// FollowWithChores is Follow for a session that has timers or calls of its own, whose results take their turn too.
func FollowWithChores[M any](ctx context.Context, known *Containers, next func() (M, error), handle func(M) error,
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
	for {
		var err error
		select {
		case message := <-messages:
			err = handle(message)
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
