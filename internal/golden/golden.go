// Package golden compares what a test got with a file that the repository keeps. It gives the tests that import
// it the flag -update.
package golden

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite golden files, and add new names to the lists of promised names")

// Match fails the test unless the file holds got. With -update it writes the file first.
func Match(tb testing.TB, path, got string) {
	tb.Helper()
	if *update {
		write(tb, path, got)
	}
	if got != read(tb, path) {
		tb.Errorf("%s is out of date. Run this test with -update, and read the difference.", path)
	}
}

// Promised fails the test unless the file lists exactly the names that are offered, one to a line. With -update it
// adds the new ones. It never removes one, because somebody's program may rest on it.
func Promised(tb testing.TB, path string, offered []string) {
	tb.Helper()
	promised := strings.FieldsFunc(read(tb, path), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, name := range without(promised, offered) {
		tb.Errorf("%s promises this, but it is gone or changed: %s", path, name)
	}
	added := without(offered, promised)
	if *update && len(added) > 0 {
		write(tb, path, strings.Join(slices.Compact(slices.Sorted(slices.Values(append(promised, added...)))), "\n")+"\n")
		return
	}
	for _, name := range added {
		tb.Errorf("%s lacks this. Run this test with -update to promise it for good: %s", path, name)
	}
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

func read(tb testing.TB, path string) string {
	tb.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return string(content)
}

func write(tb testing.TB, path, content string) {
	tb.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		tb.Fatal(err)
	}
}
