package inguest

import (
	"strings"
	"testing"
)

// OnDebian12 reports whether the guest is the older of the two releases.
func OnDebian12(tb testing.TB) bool {
	tb.Helper()
	return strings.HasPrefix(ReadFile(tb, "/etc/debian_version"), "12.")
}

// SkipOnDebian12 skips a test that needs what only Debian 13 has, such as Compose or Quadlet.
func SkipOnDebian12(tb testing.TB, missing string) {
	tb.Helper()
	if OnDebian12(tb) {
		tb.Skipf("Debian 12 has no %s", missing)
	}
}
