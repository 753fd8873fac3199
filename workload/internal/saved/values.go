package saved

import (
	"net/url"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// Text is percent-encoded, because JSON strings cannot hold bytes that are not UTF-8.
type Text string

// MarshalText implements encoding.TextMarshaler.
func (t Text) MarshalText() ([]byte, error) {
	return []byte((&url.URL{Fragment: string(t)}).EscapedFragment()), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Text) UnmarshalText(text []byte) error {
	raw, err := url.PathUnescape(string(text))
	*t = Text(raw)
	return err
}

// Pointer is nil for what is unknown.
func Pointer[T any](m procfs.Maybe[T]) *T {
	if !m.OK {
		return nil
	}
	return &m.Value
}

// Maybe undoes Pointer.
func Maybe[T any](p *T) procfs.Maybe[T] {
	if p == nil {
		return procfs.Maybe[T]{}
	}
	return procfs.Some(*p)
}

// Convert applies one to each element. It gives nil for none.
func Convert[From, To any](list []From, one func(From) To) []To {
	var converted []To
	for _, element := range list {
		converted = append(converted, one(element))
	}
	return converted
}
