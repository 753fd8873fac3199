package check

import (
	"fmt"
	"slices"
	"sync"
)

// complaints is a log.Logger that keeps what is said of a path: a broken file or a cgroup that cannot be listed
// costs names or workloads, and leaves no trace in the snapshot.
type complaints struct {
	mu       sync.Mutex
	problems []problem
}

// Log implements log.Logger.
func (c *complaints) Log(keyvals ...any) error {
	value := func(key any) (text string) {
		for pair := range slices.Chunk(keyvals, 2) {
			if pair[0] == key {
				text = fmt.Sprint(pair[1:]...)
			}
		}
		return text
	}
	if path := value("path"); path != "" {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.problems = append(c.problems, problem{topic: path, reason: value("msg") + ": " + value("err"), cure: "Mend its content or its permissions"})
	}
	return nil
}

func (c *complaints) all() []problem {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.problems)
}
