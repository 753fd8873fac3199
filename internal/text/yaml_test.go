package text

import (
	"errors"
	"strings"
	"testing"
)

func TestExplain(t *testing.T) {
	cause := errors.New("the parser's words")
	for content, want := range map[string]string{
		"a:\r\n\tb: 1\r\n":                     `line 2 has a tab or a no-break space where YAML needs plain spaces: "\tb: 1" (the parser's words)`,
		"a:\n  b:\n  \u00a0\u00a0c: 1\n":       `line 3 has a tab or a no-break space where YAML needs plain spaces: "  \u00a0\u00a0c: 1"`,
		"\ufeff\u3000a: 1":                     `"\u3000a: 1"`,
		"```yaml\na: 1\n```\n":                 "line 1 is a Markdown fence",
		"a:\u202f1":                            `"a:\u202f1"`,
		"a:\n  -\u00a0b":                       `"  -\u00a0b"`,
		"auth:\n\tpassword: hunter2":           `"\tpassword:..."`,
		"users:\n\tprometheus: $2y$10$hunter2": `"\tprometheus: ..."`,
		"key: |\n\t" + strings.Repeat("k", 64): `"\t..."`,
	} {
		if err := ExplainYAML([]byte(content), cause); !errors.Is(err, cause) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
	for _, content := range []string{"", "a:\n  b:\t1", "a: 1 # note:\u00a0this"} {
		if err := ExplainYAML([]byte(content), cause); err.Error() != cause.Error() {
			t.Errorf("%q: got %v", content, err)
		}
	}
}
