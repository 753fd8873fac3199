package poll

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// ErrHangs marks the latest answer of a question that is still running past its timeout.
var ErrHangs = errors.New("it has not answered in time")

// Pace says how much a Poller may ask. Each field but Burst must be above zero.
type Pace struct {
	// Budget is the share of time, up to 1, in which a question may be running.
	Budget float64
	// Burst is how much time the first questions of new keys may take ahead of the budget. Later questions may run ahead
	// by one Timeout of that, so that a slow answer pauses only its own key.
	Burst time.Duration
	// Interval is the least time between two questions for one key.
	Interval time.Duration
	// Timeout ends a question's context. One that goes on regardless no longer holds up the other keys.
	Timeout time.Duration
}

// A Poller asks one question for each of its keys in turn: new keys first, and then the one that has waited longest.
type Poller[K comparable, V any] struct {
	ask     func(context.Context, K) (V, error)
	pace    Pace
	newKeys chan struct{}

	mu    sync.Mutex
	byKey map[K]*entry[K, V]
	// wanted are the entries of the latest SetKeys, in its order.
	wanted []*entry[K, V]
	// repaid is when the budget will have covered all questions so far.
	repaid time.Time
}

type entry[K comparable, V any] struct {
	Question[V]
	key K
	// due is when it may next be asked, and zero until it first is.
	due time.Time
}

// New returns a Poller with no keys. It asks nothing until it is Run.
func New[K comparable, V any](pace Pace, ask func(context.Context, K) (V, error)) *Poller[K, V] {
	return &Poller[K, V]{ask: ask, pace: pace, newKeys: make(chan struct{}, 1)}
}

// SetKeys replaces the keys to ask for, and forgets the answers of all others.
func (p *Poller[K, V]) SetKeys(keys []K) {
	p.mu.Lock()
	defer p.mu.Unlock()
	byKey := make(map[K]*entry[K, V], len(keys))
	for key, e := range p.byKey {
		// If the key comes back, its question must not be started a second time.
		if _, running := e.Running(); running {
			byKey[key] = e
		}
	}
	p.wanted = p.wanted[:0]
	for _, key := range keys {
		e := p.byKey[key]
		if e == nil {
			e = &entry[K, V]{key: key}
		}
		byKey[key], p.wanted = e, append(p.wanted, e)
	}
	p.byKey = byKey
	select {
	case p.newKeys <- struct{}{}:
	default:
	}
}

// Latest returns a key's latest answer. While its question hangs, that has ErrHangs beside the old value and time.
func (p *Poller[K, V]) Latest(key K) Answer[V] {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := p.byKey[key]
	if e == nil {
		return Answer[V]{}
	}
	answer := e.Latest()
	if elapsed, _ := e.Running(); elapsed >= p.pace.Timeout {
		answer.Err = ErrHangs
	}
	return answer
}

// Run asks until ctx ends. It does not wait for a question that hangs.
func (p *Poller[K, V]) Run(ctx context.Context) {
	for ctx.Err() == nil {
		e, wait := p.next()
		if e != nil {
			began := time.Now()
			p.askFor(ctx, e)
			p.charge(e, began)
			continue
		}
		select {
		case <-ctx.Done():
		case <-p.newKeys:
		case <-time.After(wait):
		}
	}
}

// next returns the entry whose turn it is, or else how long it is until one's.
func (p *Poller[K, V]) next() (_ *entry[K, V], wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.wanted) == 0 {
		return nil, p.pace.Interval
	}
	e := slices.MinFunc(p.wanted, func(a, b *entry[K, V]) int { return a.due.Compare(b.due) })
	ahead := p.pace.Burst
	if !e.due.IsZero() {
		ahead = min(ahead, p.pace.Timeout)
	}
	if wait := max(time.Until(e.due), time.Until(p.repaid.Add(-p.toEarn(ahead)))); wait > 0 {
		return nil, wait
	}
	return e, 0
}

// toEarn returns how long the budget takes to allow for so much asking.
func (p *Poller[K, V]) toEarn(asking time.Duration) time.Duration {
	const century = 100 * 365 * 24 * time.Hour // A tiny budget must not overflow.
	return time.Duration(min(float64(asking)/p.pace.Budget, float64(century)))
}

// charge counts a question against the budget, of which one key may have half.
func (p *Poller[K, V]) charge(e *entry[K, V], began time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	cost := p.toEarn(time.Since(began))
	if p.repaid.Before(began) {
		p.repaid = began
	}
	p.repaid, e.due = p.repaid.Add(cost), began.Add(max(p.pace.Interval, 2*cost))
}

func (p *Poller[K, V]) askFor(ctx context.Context, e *entry[K, V]) {
	ctx, cancel := context.WithTimeout(ctx, p.pace.Timeout)
	defer cancel()
	if answered := e.Ask(func() (V, error) { return p.ask(ctx, e.key) }); answered != nil {
		select {
		case <-answered:
		case <-ctx.Done():
		}
	}
}
