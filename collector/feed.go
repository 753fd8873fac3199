package collector

import (
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/workloadexporter/workload_exporter/workload"
)

// A feed gives a metric the series of the items of one list.
type feed struct {
	scope    Scope
	identity *identity
	count    func(*workload.Snapshot) int
	emit     func(e *emitter, item int)
}

// A list is a part of the snapshot whose items have series.
type list[T any] struct {
	scope Scope
	items func(*workload.Snapshot) []T
	// readTime, if set, says when an item's counters were read.
	readTime func(*T) time.Time
	identity *identity
}

// labelledBy returns l with labels of the given names. They are built from an item's key, and again only when
// that has changed.
func labelledBy[T any, K comparable](l list[T], names []string, key func(*workload.Snapshot, *T) K, build func(names []string, key K) labelSet) list[T] {
	l.identity = &identity{names: names}
	l.identity.labels = func(cache *labelCache, s *workload.Snapshot) []labelSet {
		items := l.items(s)
		keyOf := func(i int) K { return key(s, &items[i]) }
		return cachedLabels(cache, l.identity, len(items), keyOf, func(i int) labelSet { return build(names, keyOf(i)) })
	}
	return l
}

// only returns l with just some of its labels.
func (l list[T]) only(names ...string) list[T] {
	whole := l.identity
	l.identity = &identity{names: names}
	l.identity.labels = func(cache *labelCache, s *workload.Snapshot) []labelSet {
		all := whole.labels(cache, s)
		// Labels that are built anew have new pairs, so the first stands for them all.
		key := func(i int) *dto.LabelPair { return all[i][0] }
		return cachedLabels(cache, l.identity, len(all), key, func(i int) labelSet { return all[i].pick(names) })
	}
	return l
}

// each feeds a row with what emit gives for each item. A row that draws on several lists joins their feeds.
func (l list[T]) each(emit func(*emitter, *T)) []feed {
	return []feed{{
		scope: l.scope, identity: l.identity,
		count: func(s *workload.Snapshot) int { return len(l.items(s)) },
		emit: func(e *emitter, i int) {
			item := &l.items(e.snapshot)[i]
			if e.counterTimestamps && l.readTime != nil {
				e.readAt(l.readTime(item))
			}
			emit(e, item)
		},
	}}
}

// A workloadFeeder is the each of a list of workloads, or of several.
type workloadFeeder func(emit func(*emitter, *workload.Workload)) []feed

// ofNode feeds a row with series that belong to no item of any list.
func ofNode(emit func(*emitter, *workload.Snapshot)) []feed {
	return []feed{{
		scope: NodeScope, identity: nameless,
		count: func(*workload.Snapshot) int { return 1 },
		emit:  func(e *emitter, _ int) { emit(e, e.snapshot) },
	}}
}

var nameless = &identity{labels: func(*labelCache, *workload.Snapshot) []labelSet { return []labelSet{nil} }}
