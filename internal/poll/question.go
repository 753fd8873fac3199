// Package poll asks slow questions beside the step, which takes the latest answers and never has to wait. question.go
// is one question that may hang, and poller.go asks one of many keys at a set pace.
package poll

import (
	"sync"
	"time"
)

// An Answer is what a question returned.
type Answer[V any] struct {
	Value V
	Err   error
	// Time is when it came. Zero: there has been no answer yet.
	Time time.Time
}

// A Question is asked in a goroutine of its own, one time after another. The zero value is ready, and goroutines may
// share it.
type Question[V any] struct {
	mu     sync.Mutex
	latest Answer[V]
	// began is zero while it is not being asked.
	began time.Time
}

// Ask starts ask, and returns a channel that is closed once Latest has its answer. While an earlier call has not
// returned, it starts nothing and returns nil, so a file system that hangs holds one thread and no more.
func (q *Question[V]) Ask(ask func() (V, error)) <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.began.IsZero() {
		return nil
	}
	q.began = time.Now()
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		value, err := ask()
		q.mu.Lock()
		defer q.mu.Unlock()
		q.latest, q.began = Answer[V]{Value: value, Err: err, Time: time.Now()}, time.Time{}
	}()
	return answered
}

// Latest returns the latest answer, which stays while the question is asked again.
func (q *Question[V]) Latest() Answer[V] {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.latest
}

// Running reports whether the question is being asked, and for how long it has been.
func (q *Question[V]) Running() (time.Duration, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.began.IsZero() {
		return 0, false
	}
	return time.Since(q.began), true
}
