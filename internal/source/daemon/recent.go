package daemon

// recentCount is how many of the latest keys a Recent is sure to have.
const recentCount = 256

// Recent is a map that forgets its older entries. The zero value is empty.
type Recent[T any] struct {
	young, old map[string]T
}

// Get returns what was last put under key.
func (r *Recent[T]) Get(key string) (T, bool) {
	value, ok := r.young[key]
	if !ok {
		value, ok = r.old[key]
	}
	return value, ok
}

// Put adds or replaces an entry.
func (r *Recent[T]) Put(key string, value T) {
	if r.young == nil || len(r.young) == recentCount {
		r.old, r.young = r.young, map[string]T{}
	}
	r.young[key] = value
}
