// Package inguest has what tests need inside the machine that e2e/guest boots. They run as root there and
// change cgroups, units and interfaces freely, so a binary that imports it refuses to start anywhere else.
package inguest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// CgroupRoot is where the guest's cgroup tree is mounted.
const CgroupRoot = "/sys/fs/cgroup"

//nolint:gochecknoinits // Unlike a TestMain, this cannot be forgotten.
func init() {
	if !harness.InGuest() {
		fmt.Fprintln(os.Stderr, "These tests run only in the guest: use `make e2e-guest`.")
		os.Exit(2)
	}
}

// Sh runs a shell script that must succeed, and returns its trimmed output.
func Sh(tb testing.TB, script string) string {
	tb.Helper()
	return harness.Run(tb, "sh", "-ec", script)
}

// Undo runs a command when the test ends. It may fail, since the test may have undone the thing itself.
func Undo(tb testing.TB, name string, args ...string) {
	tb.Cleanup(func() { _, _ = harness.Output(name, args...) })
}

// ReadFile returns the trimmed text of a file.
func ReadFile(tb testing.TB, path string) string {
	tb.Helper()
	text, err := os.ReadFile(path)
	harness.Must(tb, err)
	return strings.TrimSpace(string(text))
}

// WriteFile writes text to a file, which may be the kernel's.
func WriteFile(tb testing.TB, path, text string) {
	tb.Helper()
	harness.Must(tb, os.WriteFile(path, []byte(text), 0o644))
}

// RunService starts NAME.service with systemd-run's options and command, and stops it when the test ends.
// It returns the unit's name.
func RunService(tb testing.TB, name string, args ...string) string {
	tb.Helper()
	unit := name + ".service"
	Undo(tb, "systemctl", "stop", unit)
	harness.Run(tb, "systemd-run", append([]string{"--quiet", "--collect", "--unit=" + unit}, args...)...)
	return unit
}
