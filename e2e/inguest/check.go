package inguest

import (
	"os/exec"
	"strings"
	"testing"
)

// ExpectCheck runs a command line that ends in `workload_exporter check`. It fails the test unless that exits with
// the given status and its report holds each of the parts. It returns the report.
func ExpectCheck(tb testing.TB, command []string, status int, parts ...string) string {
	tb.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	report, err := cmd.CombinedOutput()
	tb.Logf("%v:\n%s", cmd, report)
	if cmd.ProcessState.ExitCode() != status {
		tb.Errorf("it ended with %v, want status %d", err, status)
	}
	for _, part := range parts {
		if !strings.Contains(string(report), part) {
			tb.Errorf("the report lacks %q", part)
		}
	}
	return string(report)
}
