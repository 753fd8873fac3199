package web

import (
	"net"
	"net/http"
	"sync"
	"time"
)

// connections bounds the open connections. At the limit no more are accepted, so that newcomers wait in the kernel's
// backlog, where they cost no descriptor. Room is made by closing the connection that has been silent for longest,
// so that clients which connect and say nothing cannot lock a scraper out. One with a request is never closed.
type connections struct {
	limit   int
	refused func()
	// vacated wakes a listener that waits for room.
	vacated chan struct{}

	mu sync.Mutex
	// silentSince has the zero time for a connection that is being served.
	silentSince map[net.Conn]time.Time
	stopping    bool
}

func newConnections(limit int, refused func()) *connections {
	return &connections{limit: limit, refused: refused, vacated: make(chan struct{}, 1), silentSince: map[net.Conn]time.Time{}}
}

// track is an http.Server's ConnState.
func (c *connections) track(conn net.Conn, state http.ConnState) {
	if state == http.StateNew {
		// The server reports a new connection from its accept loop, so waiting here holds that up.
		for !c.add(conn) {
			select {
			case <-c.vacated:
			case <-time.After(silenceTimeout / 20):
			}
		}
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.silentSince[conn]; !known {
		return
	}
	switch state {
	case http.StateIdle:
		c.silentSince[conn] = time.Now()
	case http.StateActive:
		c.silentSince[conn] = time.Time{}
	default:
		delete(c.silentSince, conn)
		select {
		case c.vacated <- struct{}{}:
		default:
		}
	}
}

// add reports false if the connection has to wait.
func (c *connections) add(conn net.Conn) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopping {
		c.drop(conn)
		return true
	}
	if len(c.silentSince) >= c.limit {
		silent := c.longestSilent()
		if silent == nil {
			return false
		}
		c.drop(silent)
		c.refused()
	}
	c.silentSince[conn] = time.Now().Add(-newSocket(conn).silenceInBacklog())
	return true
}

// longestSilent returns nil if no connection has been silent for silenceTimeout.
func (c *connections) longestSilent() (longest net.Conn) {
	earliest := time.Now().Add(-silenceTimeout)
	for conn, since := range c.silentSince {
		if !since.IsZero() && since.Before(earliest) && !newSocket(conn).hasUnread() {
			longest, earliest = conn, since
		}
	}
	return longest
}

// rotate ends each connection with its reply while they are all taken, so that busy clients cannot keep them for good.
func (c *connections) rotate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		full := len(c.silentSince) >= c.limit
		c.mu.Unlock()
		if full {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}

// stop closes the connections with no request. Shutdown would give one that never sent any five seconds.
func (c *connections) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopping = true
	for conn, since := range c.silentSince {
		if !since.IsZero() {
			c.drop(conn)
		}
	}
}

// drop closes under the lock, so that the descriptor is free at once, and no reply can begin on it.
func (c *connections) drop(conn net.Conn) {
	delete(c.silentSince, conn)
	_ = newSocket(conn).Close()
}
