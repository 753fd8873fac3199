package web

import (
	"context"
	"slices"
	"sync"
)

// A queue shares out a capacity, and lets the requests that do not fit wait a little.
//
// The newest waiter goes first. Under a flood the oldest are those whose clients have given up, and a request that
// comes after the flood must not wait for them.
type queue struct {
	capacity uint64
	// room bounds the holders and the waiters together, since each takes up a connection.
	room int

	mu      sync.Mutex
	taken   uint64
	holders int
	waiters []*waiter
}

type waiter struct {
	cost uint64
	// admitted gets one answer, when the waiter is taken off the list.
	admitted chan bool
}

// enter reports whether the caller got its share within queueTimeout. If so, it must call leave with the same cost.
// A cost above the capacity is admitted alone.
func (q *queue) enter(ctx context.Context, cost uint64) bool {
	w := &waiter{cost, make(chan bool, 1)}
	q.mu.Lock()
	q.waiters = append(q.waiters, w)
	q.admit()
	if q.holders+len(q.waiters) > q.room {
		q.answer(0, false)
	}
	q.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, queueTimeout)
	defer cancel()
	select {
	case admitted := <-w.admitted:
		return admitted
	case <-ctx.Done():
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := slices.Index(q.waiters, w); i >= 0 {
		q.answer(i, false)
		q.admit()
	}
	return <-w.admitted
}

func (q *queue) leave(cost uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.taken -= cost
	q.holders--
	q.admit()
}

// contended reports whether any request is waiting.
func (q *queue) contended() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiters) > 0
}

func (q *queue) admit() {
	for len(q.waiters) > 0 {
		newest := len(q.waiters) - 1
		cost := q.waiters[newest].cost
		if q.holders > 0 && q.taken+cost > q.capacity {
			return
		}
		q.taken += cost
		q.holders++
		q.answer(newest, true)
	}
}

func (q *queue) answer(i int, admitted bool) {
	q.waiters[i].admitted <- admitted
	q.waiters = slices.Delete(q.waiters, i, i+1)
}
