package logging

import (
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Harmless returns a writer that spells out whatever a terminal would act on, line feeds apart. logfmt and JSON
// escape only ASCII's controls, and let through the 8-bit ones and those that reorder text. The spelling is
// JSON's, so a JSON line keeps its meaning. Each write must end on a whole character.
func Harmless(w io.Writer) io.Writer {
	return harmlessWriter{w}
}

type harmlessWriter struct{ out io.Writer }

func (w harmlessWriter) Write(p []byte) (int, error) {
	safe := make([]byte, 0, len(p))
	for _, r := range string(p) {
		if r == '\n' || unicode.IsGraphic(r) {
			safe = utf8.AppendRune(safe, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
	}
	if _, err := w.out.Write(safe); err != nil {
		return 0, err
	}
	return len(p), nil
}
