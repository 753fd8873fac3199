package web

import (
	"context"
	"crypto/sha256"
	"net/http"
	"sync"

	"golang.org/x/crypto/bcrypt"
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
// Behind the toolkit, it holds the request to the policy that was read before.
type passwordGate struct {
	policies *policyWatch
	unknown  *queue
	quick    chan struct{}
	refused  func()

	mu sync.Mutex
	// accepted has the credentials that were let through the last time, with the hash that they matched. They skip the queue.
	accepted map[credentials]string
}

// credentials are the digest of a user and a password.
type credentials [sha256.Size]byte

// checkKey is the context's key of the gate's check of a request that the toolkit has let through.
type checkKey struct{}

func newPasswordGate(policies *policyWatch, room int, refused func()) *passwordGate {
	return &passwordGate{
		policies: policies, unknown: &queue{capacity: 1, room: room}, quick: make(chan struct{}, maxQuickChecks),
		refused: refused, accepted: map[credentials]string{},
	}
}

// before returns the handler that goes in front of the toolkit's.
func (g *passwordGate) before(toolkit http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		policy, err := g.policies.refresh()
		if err != nil {
			refuseForNow(w, "the web config cannot be used; the exporter's log says why")
			return
		}
		if !policy.admitsCertificate(r.TLS) {
			w.Header().Set("Connection", "close")
			refuse(w, refusal{Code: http.StatusForbidden, Message: "the connection has no client certificate that the web config allows"})
			return
		}
		user, password, given := r.BasicAuth()
		hasUsers, hash := len(policy.Users) > 0, string(policy.Users[user])
		who := credentials(sha256.Sum256([]byte(user + ":" + password)))
		known := hash != "" && g.acceptedHash(who) == hash
		leave := g.enter(r.Context(), hasUsers && given && !known)
		if leave == nil {
			g.refused()
			refuseForNow(w, "too many passwords are waiting to be checked")
			return
		}
		leave = sync.OnceFunc(leave)
		defer leave()
		check := func() bool {
			defer leave()
			return !hasUsers || known || g.accept(who, hash, password)
		}
		toolkit.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), checkKey{}, check)))
	})
}

// after returns the handler that goes behind the toolkit's.
func (*passwordGate) after(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		check := r.Context().Value(checkKey{}).(func() bool)
		if !check() {
			w.Header().Set("WWW-Authenticate", "Basic")
			refuse(w, refusal{Code: http.StatusUnauthorized, Message: "a password is needed"})
			return
		}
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

func (g *passwordGate) acceptedHash(who credentials) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.accepted[who]
}

// accept reports whether the password has that hash, and remembers it if so.
func (g *passwordGate) accept(who credentials, hash, password string) bool {
	if bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) != nil {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.accepted) >= maxAccepted {
		clear(g.accepted)
	}
	g.accepted[who] = hash
	return true
}
