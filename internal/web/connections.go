package web

import (
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// connectionLimit keeps clients from using up the descriptors that the sampler needs.
func connectionLimit() int {
	var files unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &files); err != nil {
		return maxConnections
	}
	return int(min(maxConnections, files.Cur/4))
}

// connections bounds the open connections. Room is made by closing the one that has waited longest without a
// request, so that clients which connect and say nothing cannot lock a scraper out.
type connections struct {
	limit   int
	refused func()

	mu sync.Mutex
	// waitingSince has the zero time for a connection that is being served.
	waitingSince map[net.Conn]time.Time
}

// track is an http.Server's ConnState.
func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.waitingSince[conn]; !known && state != http.StateNew {
		return
	}
	switch state {
	case http.StateNew, http.StateIdle:
		c.waitingSince[conn] = time.Now()
	case http.StateActive:
		c.waitingSince[conn] = time.Time{}
	case http.StateClosed, http.StateHijacked:
		delete(c.waitingSince, conn)
	}
	if len(c.waitingSince) <= c.limit {
		return
	}
	oldest := conn
	for other, since := range c.waitingSince {
		if !since.IsZero() && since.Before(c.waitingSince[oldest]) {
			oldest = other
		}
	}
	c.drop(oldest)
	c.refused()
}

// dropWaiting closes the connections with no request. Shutdown would give one that never sent any five seconds.
func (c *connections) dropWaiting() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for conn, since := range c.waitingSince {
		if !since.IsZero() {
			c.drop(conn)
		}
	}
}

func (c *connections) drop(conn net.Conn) {
	delete(c.waitingSince, conn)
	go conn.Close() // Closing TLS writes to the peer, which may not be reading.
}
