package collector

import (
	"sync"

	"github.com/workloadexporter/workload_exporter/workload"
)

// An identity is the labels that say which item of a list a series belongs to.
type identity struct {
	names []string
	// labels returns those of each item, in the list's order.
	labels func(*labelCache, *workload.Snapshot) []labelSet
}

// A labelCache keeps the labels of the last snapshot that was scraped, most of which serve for the next too.
type labelCache struct {
	mu sync.Mutex
	// last has a keyedLabels for each identity, whose type of key is its own.
	last map[*identity]any
}

// keyedLabels has each item's labels, and all that they were built from. A scrape may be reading them, so they
// never change.
type keyedLabels[K comparable] struct {
	keys   []K
	labels []labelSet
}

// cachedLabels returns the labels of count items, and builds only those whose key the last call did not have.
func cachedLabels[K comparable](c *labelCache, id *identity, count int, key func(item int) K, build func(item int) labelSet) []labelSet {
	c.mu.Lock()
	defer c.mu.Unlock()
	old, _ := c.last[id].(keyedLabels[K])
	same := len(old.keys) == count
	for i := 0; same && i < count; i++ {
		same = old.keys[i] == key(i)
	}
	if same {
		return old.labels
	}
	known := make(map[K]labelSet, len(old.keys))
	for i, k := range old.keys {
		known[k] = old.labels[i]
	}
	fresh := keyedLabels[K]{make([]K, count), make([]labelSet, count)}
	for i := range count {
		fresh.keys[i] = key(i)
		fresh.labels[i] = known[fresh.keys[i]]
		if fresh.labels[i] == nil {
			fresh.labels[i] = build(i)
		}
	}
	c.last[id] = fresh
	return fresh.labels
}
