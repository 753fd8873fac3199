package harness

import (
	"os"
	"path/filepath"
	"testing"
)

// Program returns the path of one of the programs that `make e2e-programs` provides.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path := filepath.Join(Root(tb), ".tools", name)
	if _, err := os.Stat(path); err != nil {
		tb.Fatalf("%v: run make e2e-programs", err)
	}
	return path
}
