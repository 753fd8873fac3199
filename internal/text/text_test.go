package text

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzValidKeepsInputsDistinct(f *testing.F) {
	f.Add("\xff", "\xfe")
	f.Add("\xff", "\uFFFDff")
	f.Add("a\xc3", `a\xc3`)
	f.Add("é", "\uFFFD")
	f.Add("\x00", "\uFFFD00")
	f.Fuzz(func(t *testing.T, a, b string) {
		if !utf8.ValidString(Valid(a)) || strings.Contains(Valid(a), "\x00") || (Valid(a) == Valid(b)) != (a == b) {
			t.Errorf("%q gave %q, and %q gave %q", a, Valid(a), b, Valid(b))
		}
	})
}

func TestValid(t *testing.T) {
	for in, want := range map[string]string{`é\x2d`: `é\x2d`, "a\xffb": "a\uFFFDffb", "z\x00z": "z\uFFFD00z"} {
		if got := Valid(in); got != want {
			t.Errorf("%q gave %q, want %q", in, got, want)
		}
	}
}
