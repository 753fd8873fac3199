package source

// recentCount is how many of the latest keys a recent is sure to have.
const recentCount = 256

// recent is a map that forgets its older entries. The zero value is empty.
type recent[T any] struct {
	young, old map[string]T
}

func (r *recent[T]) get(key string) (T, bool) {
	value, ok := r.young[key]
	if !ok {
		value, ok = r.old[key]
	}
	return value, ok
}

func (r *recent[T]) put(key string, value T) {
	if r.young == nil || len(r.young) == recentCount {
		r.old, r.young = r.young, map[string]T{}
	}
	r.young[key] = value
}
