// Package text checks strings from outside, and makes them safe to pass on.
package text

import (
	"strings"
	"unicode/utf8"
)

// Valid returns s as valid UTF-8. A byte that is not UTF-8 becomes U+FFFD and its two hex digits. So do the
// bytes of U+FFFD itself, which keeps distinct inputs distinct. It must therefore be applied only once.
func Valid(s string) string {
	if !strings.ContainsRune(s, utf8.RuneError) {
		return s
	}
	const hex = "0123456789abcdef"
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r != utf8.RuneError {
			b.WriteString(s[:size])
		} else {
			for _, c := range []byte(s[:size]) {
				b.WriteRune(utf8.RuneError)
				b.WriteByte(hex[c>>4])
				b.WriteByte(hex[c&0xf])
			}
		}
		s = s[size:]
	}
	return b.String()
}
