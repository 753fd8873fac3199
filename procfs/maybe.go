package procfs

import "math"

// Maybe is a value that can be unknown, as the zero Maybe is.
type Maybe[T any] struct {
	Value T
	OK    bool
}

// Some returns a known value.
func Some[T any](value T) Maybe[T] {
	return Maybe[T]{Value: value, OK: true}
}

// Unlimited stands for the word "max" in a limit file.
const Unlimited uint64 = math.MaxUint64
