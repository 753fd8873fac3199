package dockerapi

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/workloadexporter/workload_exporter/internal/source/limits"
)

var (
	errEntryTooLarge = fmt.Errorf("an entry is %w", limits.ErrTooLarge)
	errWholeTooLarge = fmt.Errorf("the reply is %w", limits.ErrTooLarge)
)

// An objectReader cuts a stream into JSON objects. json.Decoder would hold all of a huge one in memory, and could not
// go on to the next if it were stopped.
type objectReader struct {
	in *bufio.Reader
	// left is how many more bytes may be read.
	left   int
	object []byte
}

func newObjectReader(in io.Reader) *objectReader {
	return &objectReader{in: bufio.NewReader(in), left: limits.MaxListBytes}
}

func (r *objectReader) readByte() (byte, error) {
	if r.left--; r.left < 0 {
		return 0, errWholeTooLarge
	}
	return r.in.ReadByte()
}

// peek skips white space, and returns the next byte without taking it.
func (r *objectReader) peek() (byte, error) {
	for {
		char, err := r.readByte()
		if err != nil {
			return 0, err
		}
		if char != ' ' && char != '\n' && char != '\r' && char != '\t' {
			return char, r.in.UnreadByte()
		}
	}
}

// expect takes the next byte that is not white space.
func (r *objectReader) expect(want byte) error {
	char, err := r.peek()
	if err == nil && char != want {
		return fmt.Errorf("invalid character %q in place of %q", char, want)
	} else if err != nil {
		return err
	}
	_, err = r.in.Discard(1)
	return err
}

// decode reads the next object. After errEntryTooLarge the reader stands behind it, and can go on.
func (r *objectReader) decode(into any) error {
	if err := r.expect('{'); err != nil {
		return err
	}
	const keptBytes = 64 << 10
	if cap(r.object) > keptBytes {
		r.object = nil
	}
	r.object = append(r.object[:0], '{')
	var quoted, escaped bool
	for depth := 1; depth > 0; {
		char, err := r.readByte()
		switch {
		case err != nil:
			return err
		case escaped:
			escaped = false
		case char == '"':
			quoted = !quoted
		case quoted:
			escaped = char == '\\'
		case char == '{':
			depth++
		case char == '}':
			depth--
		}
		if len(r.object) <= limits.MaxMessageBytes {
			r.object = append(r.object, char)
		}
	}
	if len(r.object) > limits.MaxMessageBytes {
		return errEntryTooLarge
	}
	// Unmarshal leaves out a field of another type than ours, and fills in the rest.
	err := json.Unmarshal(r.object, into)
	if _, partly := errors.AsType[*json.UnmarshalTypeError](err); partly {
		return nil
	}
	return err
}

// DecodeContainers calls each for the entries of a JSON array, one at a time: decoded whole, a list of tiny entries
// would take dozens of times its size. For an entry that is too large it calls skipped instead.
func DecodeContainers[T any](list io.Reader, each func(*T), skipped func()) error {
	err := decodeEntries(newObjectReader(list), each, skipped)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func decodeEntries[T any](r *objectReader, each func(*T), skipped func()) error {
	if _, err := r.peek(); err != nil {
		return err
	}
	const empty = "null" // As Go writes a nil slice.
	if opening, _ := r.in.Peek(min(len(empty), r.in.Buffered())); string(opening) == empty {
		return nil
	}
	if err := r.expect('['); err != nil {
		return err
	}
	for count := 0; ; count++ {
		if char, err := r.peek(); err != nil || char == ']' {
			return err
		}
		if count == limits.MaxContainers {
			return limits.ErrTooManyContainers
		}
		if count > 0 {
			if err := r.expect(','); err != nil {
				return err
			}
		}
		var entry T
		switch err := r.decode(&entry); {
		case errors.Is(err, errEntryTooLarge):
			skipped()
		case err != nil:
			return err
		default:
			each(&entry)
		}
	}
}
