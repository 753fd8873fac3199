package procfs

import (
	"bytes"
	"errors"
	"math"
	"math/bits"
	"strings"
)

// Parse errors never quote the text, so that a file that stays garbled keeps giving the same one.
var (
	errEmpty     = errors.New("the file is empty")
	errNotNumber = errors.New("not a number")
	errBadLine   = errors.New("a line is garbled")
)

// nextLine cuts off the first line, without its line end.
func nextLine(text []byte) (line, rest []byte) {
	end := bytes.IndexByte(text, '\n') //nolint:modernize // bytes.Cut takes longer, and this is the innermost loop of a step.
	if end < 0 {
		return text, nil
	}
	return text[:end], text[end+1:]
}

// nextField cuts off the first run of bytes that are not blanks. The field is empty at the end of text.
func nextField(text []byte) (field, rest []byte) {
	start := 0
	for start < len(text) && isBlank(text[start]) {
		start++
	}
	end := start
	for end < len(text) && !isBlank(text[end]) {
		end++
	}
	return text[start:end], text[end:]
}

func isBlank(c byte) bool {
	return c == ' ' || c == '\n' || c == '\t'
}

// number parses decimal digits and nothing else.
func number(digits []byte) Maybe[uint64] {
	var n uint64
	for _, c := range digits {
		digit := uint64(c - '0')
		if digit > 9 || n > math.MaxUint64/10 || n*10 > math.MaxUint64-digit {
			return Maybe[uint64]{}
		}
		n = n*10 + digit
	}
	return Maybe[uint64]{Value: n, OK: len(digits) > 0}
}

// numbers fills into from the first fields of text, and reports whether they all were numbers.
func numbers(text []byte, into []uint64) bool {
	for i := range into {
		var field []byte
		field, text = nextField(text)
		n := number(field)
		if !n.OK {
			return false
		}
		into[i] = n.Value
	}
	return true
}

// onlyField returns the one field of text, or nothing if there are more.
func onlyField(text []byte) []byte {
	field, rest := nextField(text)
	if extra, _ := nextField(rest); len(extra) > 0 {
		return nil
	}
	return field
}

// parseCount parses a file that holds one number.
func parseCount(text []byte) (Maybe[uint64], error) {
	if len(text) == 0 {
		return Maybe[uint64]{}, errEmpty
	}
	n := number(onlyField(text))
	if !n.OK {
		return n, errNotNumber
	}
	return n, nil
}

// parseLimit parses a file that holds one number or "max".
func parseLimit(text []byte) (Maybe[uint64], error) {
	if string(onlyField(text)) == "max" {
		return Some(Unlimited), nil
	}
	return parseCount(text)
}

// A key names a line of a flat keyed file, and where its number goes.
type key struct {
	name     string
	value    *Maybe[uint64]
	optional bool
}

func required(name string, value *Maybe[uint64]) key { return key{name: name, value: value} }

// optional is for a key that may be missing without error.
func optional(name string, value *Maybe[uint64]) key {
	return key{name: name, value: value, optional: true}
}

// parseKeyed sets each of up to 64 keys from its "key value" line. It leaves other lines unparsed.
func parseKeyed(text []byte, keys []key) error {
	if len(text) == 0 {
		return errEmpty
	}
	// byInitial has a bit for each key that may begin with a letter, so that most lines meet few keys or none.
	var byInitial [32]uint64
	for i := range keys {
		byInitial[keys[i].name[0]%32] |= 1 << i
	}
	var seen, all uint64 = 0, 1<<len(keys) - 1
	for len(text) > 0 && seen != all {
		candidates := byInitial[text[0]%32]
		var line []byte
		for line, text = nextLine(text); candidates != 0; candidates &= candidates - 1 {
			i := bits.TrailingZeros64(candidates)
			k := &keys[i]
			if n := len(k.name); len(line) > n && line[n] == ' ' && string(line[:n]) == k.name {
				*k.value = number(onlyField(line[n:]))
				seen |= 1 << i
				break
			}
		}
	}
	for i, k := range keys {
		if !k.value.OK && (!k.optional || seen&(1<<i) != 0) {
			// The copy keeps the keys, and so the values that they point to, off the heap.
			return errors.New("no number for " + strings.Clone(k.name))
		}
	}
	return nil
}
