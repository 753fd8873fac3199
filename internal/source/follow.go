package source

import "context"

// follow handles a stream's messages and the registry's questions, one at a time, so that an answer never
// overtakes a later event. next must return once ctx ends.
func follow[M any](ctx context.Context, r *registry, next func() (M, error), handle func(M) error, lookUp func(keys []string) error) error {
	messages, failed := make(chan M), make(chan error, 1)
	go func() {
		failed <- r.env.contain(r.daemon.name, func() error {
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
		case <-r.asked:
			if keys := r.takeQuestions(); len(keys) > 0 {
				err = lookUp(keys)
			}
		case err = <-failed:
		}
		if err != nil {
			return err
		}
	}
}
