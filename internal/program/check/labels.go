package check

import (
	"fmt"
	"maps"
	"slices"
	"sync"
)

// labelKeys is a set that the runtimes' clients add to.
type labelKeys struct {
	mu   sync.Mutex
	keys map[string]bool
}

func (l *labelKeys) add(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.keys == nil {
		l.keys = map[string]bool{}
	}
	l.keys[key] = true
}

func (l *labelKeys) sorted() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(maps.Keys(l.keys))
}

func (r *report) describeHeldBack(keys []string) {
	if len(keys) == 0 {
		return
	}
	r.fact("labels", fmt.Sprintf("%d %s held back, since a value may be a secret: %s", len(keys), choose(len(keys) == 1, "key", "keys"), examples(keys)))
	r.fact("", "To allow some, name them as in --workload.label-include='^(team|tier)$'. To allow all, give it '.*'")
}
