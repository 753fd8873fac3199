package logging

import (
	"sync"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
)

// maxCauses bounds the memory of Causes. Past it, a cause may be logged a second time.
const maxCauses = 4096

// Causes keeps a failure that repeats at every step from filling the log.
// The zero value is ready, and goroutines may share it.
type Causes struct {
	mu   sync.Mutex
	seen map[string]bool
}

// First reports whether cause is new, and so should be logged.
func (c *Causes) First(cause string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.seen[cause] {
		return false
	}
	if c.seen == nil || len(c.seen) == maxCauses {
		c.seen = map[string]bool{}
	}
	c.seen[cause] = true
	return true
}

// Forget makes cause new again, for when it has been cured.
func (c *Causes) Forget(cause string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.seen, cause)
}

// An Outage logs a warning when something begins to fail, and one more line when it works again.
type Outage struct {
	Logger log.Logger
	// Began and Ended are the two messages.
	Began, Ended string

	open bool
}

// Note takes the result of one attempt.
func (o *Outage) Note(err error) {
	switch {
	case err != nil && !o.open:
		level.Warn(o.Logger).Log("msg", o.Began, "err", err)
	case err == nil && o.open:
		level.Info(o.Logger).Log("msg", o.Ended)
	}
	o.open = err != nil
}
