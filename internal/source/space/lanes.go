package space

import (
	"context"
	"sync"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/poll"
)

const (
	// quickTimeout is how long a question may take before it moves to the slow lane.
	quickTimeout = 3 * time.Second
	slowTimeout  = 10 * time.Minute
	// The bursts let a node's containers have their first sizes soon after the start.
	quickBurst, slowBurst = time.Minute, 2 * slowTimeout
)

// lanes are two pollers with half of a budget each. In one, a container that takes minutes would be paid for with hours
// in which no other is measured.
type lanes[K comparable, V any] struct {
	quick, slow *poll.Poller[K, struct{}]

	mu    sync.Mutex
	byKey map[K]*laneEntry[V]
}

type laneEntry[V any] struct {
	latest poll.Answer[V]
	isSlow bool
}

func newLanes[K comparable, V any](budget float64, ask func(context.Context, K) (V, error)) *lanes[K, V] {
	l := &lanes[K, V]{}
	newLane := func(timeout, burst time.Duration) *poll.Poller[K, struct{}] {
		return poll.New(poll.Pace{Budget: budget / 2, Burst: burst, Interval: interval, Timeout: timeout}, func(ctx context.Context, key K) (struct{}, error) {
			value, err := ask(ctx, key)
			l.note(key, poll.Answer[V]{Value: value, Err: err}, timeout == quickTimeout && ctx.Err() != nil)
			return struct{}{}, nil
		})
	}
	l.quick, l.slow = newLane(quickTimeout, quickBurst), newLane(slowTimeout, slowBurst)
	return l
}

func (l *lanes[K, V]) note(key K, answer poll.Answer[V], tookTooLong bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch e := l.byKey[key]; {
	case e == nil:
	case tookTooLong && answer.Err != nil:
		e.isSlow = true // Its last answer stays, since that tells its own age.
	case answer.Err != nil:
		e.latest = poll.Answer[V]{Err: answer.Err}
	default:
		e.latest = answer
	}
}

// want replaces the keys to ask for, and returns their latest answers.
func (l *lanes[K, V]) want(keys []K) map[K]poll.Answer[V] {
	l.mu.Lock()
	defer l.mu.Unlock()
	var quick, slow []K
	byKey, answers := make(map[K]*laneEntry[V], len(keys)), make(map[K]poll.Answer[V], len(keys))
	for _, key := range keys {
		e := l.byKey[key]
		if e == nil {
			e = &laneEntry[V]{}
		}
		byKey[key], answers[key] = e, e.latest
		if e.isSlow {
			slow = append(slow, key)
		} else {
			quick = append(quick, key)
		}
	}
	l.byKey = byKey
	l.quick.SetKeys(quick)
	l.slow.SetKeys(slow)
	return answers
}
