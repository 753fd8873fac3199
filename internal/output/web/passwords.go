package web

import (
	"context"
	"crypto/sha256"
	"net/http"
	"sync"
)

const (
	// maxQuickChecks bounds the requests that are reading the web config, each with a descriptor.
	maxQuickChecks = 2
	// maxAccepted is as many credentials as the toolkit remembers.
	maxAccepted = 100
)

// A passwordGate stands on both sides of the toolkit's check of the web config. That check hashes one password at a
// time, for tens of milliseconds, and lets any number wait for it, whether or not their clients are still there.
// The gate lets in one unknown password at a time, and keeps the others in a queue that they can leave.
// It decides nothing: the toolkit still checks every request.
type passwordGate struct {
	protection *protectionWatch
	unknown    *queue
	quick      chan struct{}
	refused    func()

	mu sync.Mutex
	// accepted has the credentials that the toolkit let through the last time. They skip the queue.
	accepted map[credentials]bool
}

// credentials are the digest of a user and a password.
type credentials [sha256.Size]byte

// passedKey is the context's key of the function that tells the gate that the toolkit has let a request through.
type passedKey struct{}

func newPasswordGate(protection *protectionWatch, room int, refused func()) *passwordGate {
	return &passwordGate{
		protection: protection, unknown: &queue{capacity: 1, room: room}, quick: make(chan struct{}, maxQuickChecks),
		refused: refused, accepted: map[credentials]bool{},
	}
}

// before returns the handler that goes in front of the toolkit's.
func (g *passwordGate) before(toolkit http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hasUsers := g.protection.refresh().users > 0
		user, password, given := r.BasicAuth()
		hashed, who := hasUsers && given, credentials(sha256.Sum256([]byte(user+":"+password)))
		leave := g.enter(r.Context(), hashed && !g.wasAccepted(who))
		if leave == nil {
			g.refused()
			refuseForNow(w, "too many passwords are waiting to be checked")
			return
		}
		var once sync.Once
		checked := func(accepted bool) {
			once.Do(func() {
				if hashed {
					g.remember(who, accepted)
				}
				leave()
			})
		}
		defer checked(false)
		toolkit.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), passedKey{}, func() { checked(true) })))
	})
}

// after returns the handler that goes behind the toolkit's.
func (*passwordGate) after(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Context().Value(passedKey{}).(func())()
		next.ServeHTTP(w, r)
	})
}

// enter waits for a turn at the toolkit's check. It returns nil if there is none.
func (g *passwordGate) enter(ctx context.Context, unknown bool) (leave func()) {
	if unknown {
		if !g.unknown.enter(ctx, 1) {
			return nil
		}
		return func() { g.unknown.leave(1) }
	}
	g.quick <- struct{}{}
	return func() { <-g.quick }
}

func (g *passwordGate) wasAccepted(who credentials) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.accepted[who]
}

func (g *passwordGate) remember(who credentials, accepted bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !accepted {
		delete(g.accepted, who)
		return
	}
	if len(g.accepted) >= maxAccepted {
		clear(g.accepted)
	}
	g.accepted[who] = true
}
