package text

import (
	"bytes"
	"fmt"
	"regexp"
)

// odd is a tab, or any of Unicode's spaces but the plain one, or one that has no width.
const odd = `(?:[^\P{Zs} ]|[\x{200b}\x{2060}])`

var (
	// misplaced finds one in the indentation, or after a list's dash or a key's colon, where a tab does no harm.
	misplaced = regexp.MustCompile(`^ *(?:\t|-?` + odd + `)|^[^#]*:` + odd)
	// secret finds a password, its hash, or a line of a key.
	secret = regexp.MustCompile(`(?i)(password:).*|\$2.*|[a-z0-9+/=]{32,}.*`)
)

// ExplainYAML adds to a parser's error what pasting has left in the file, and the error does not name: white space
// that looks right in an editor, or a Markdown fence. A nil error stays nil.
func ExplainYAML(content []byte, err error) error {
	if err == nil {
		return nil
	}
	number := 0
	for line := range bytes.Lines(bytes.TrimPrefix(content, []byte("\ufeff"))) {
		number++
		if bytes.HasPrefix(line, []byte("```")) {
			return fmt.Errorf("line %d is a Markdown fence, ```, which is no part of the YAML (%w)", number, err)
		}
		if misplaced.Match(line) {
			shown := secret.ReplaceAll(bytes.TrimRight(line, "\r\n"), []byte("$1..."))
			return fmt.Errorf("line %d has a tab or a no-break space where YAML needs plain spaces: %+.80q (%w)", number, shown, err)
		}
	}
	return err
}
