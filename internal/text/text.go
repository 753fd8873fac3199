// Package text checks strings from outside, and makes them safe to pass on.
package text

import (
	"strings"
	"unicode/utf8"
)

// Valid returns s as text that every output can carry: UTF-8 without NUL. Prometheus drops a whole scrape for a
// byte that is not UTF-8, or for a NUL in an exemplar. Such a byte becomes U+FFFD and its two hex digits. So do the
// bytes of U+FFFD itself, which keeps distinct inputs distinct. It must therefore be applied only once.
func Valid(s string) string {
	if !strings.ContainsFunc(s, needsSpelling) {
		return s
	}
	const hex = "0123456789abcdef"
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if !needsSpelling(r) {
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

func needsSpelling(r rune) bool {
	return r == 0 || r == utf8.RuneError
}
