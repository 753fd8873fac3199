package golden

import (
	"path/filepath"
	"strings"
	"testing"
)

type errorCounter struct {
	testing.TB
	errors int
}

func (c *errorCounter) Errorf(string, ...any) { c.errors++ }

func TestUpdateRewritesAGoldenFileButOnlyAddsToAPromise(t *testing.T) {
	promise := func(tb testing.TB, path, got string) { Promised(tb, path, strings.Fields(got)) }
	for name, c := range map[string]struct {
		check     func(testing.TB, string, string)
		update    bool
		got, file string
		errors    int
	}{
		"same names":            {promise, false, "c a", "a\nc\n", 0},
		"new name":              {promise, false, "a b c", "a\nc\n", 1},
		"new name, updated":     {promise, true, "a b b c", "a\nb\nc\n", 0},
		"lost name":             {promise, false, "a", "a\nc\n", 1},
		"changed name, updated": {promise, true, "a b", "a\nb\nc\n", 1},
		"same text":             {Match, false, "a\nc\n", "a\nc\n", 0},
		"other text":            {Match, false, "a\n", "a\nc\n", 1},
		"other text, updated":   {Match, true, "a\n", "a\n", 0},
	} {
		path, counter := filepath.Join(t.TempDir(), "file"), &errorCounter{TB: t}
		write(t, path, "a\nc\n")
		*update = c.update
		c.check(counter, path, c.got)
		if file := read(t, path); file != c.file || counter.errors != c.errors {
			t.Errorf("%s: got %q and %d errors, want %q and %d", name, file, counter.errors, c.file, c.errors)
		}
	}
}
