package check

import (
	"fmt"
	"slices"
	"sync"
)

// A gapLog is a log.Logger that keeps what is said of a path: a broken file or a cgroup that cannot be listed
// costs names or workloads, and leaves no trace in the snapshot.
type gapLog struct {
	mu   sync.Mutex
	gaps []gap
}

// Log implements log.Logger.
func (l *gapLog) Log(keyvals ...any) error {
	value := func(key any) (text string) {
		for pair := range slices.Chunk(keyvals, 2) {
			if pair[0] == key {
				text = fmt.Sprint(pair[1:]...)
			}
		}
		return text
	}
	if path := value("path"); path != "" {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.gaps = append(l.gaps, gap{topic: path, reason: value("msg") + ": " + value("err"), cure: "Mend its content or its permissions"})
	}
	return nil
}

func (l *gapLog) all() []gap {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.gaps)
}
