// Package harness drives the built exporter and the real programs around it. It serves the tests on the host
// and those in the guest alike. Whatever it starts listens on loopback and ends with the test.
package harness

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

const (
	// WaitLimit is how long Eventually waits. It is sized for a loaded emulator; a passing test never uses it up.
	WaitLimit = 4 * time.Minute

	pollInterval     = 200 * time.Millisecond
	slowPollInterval = 3 * time.Second
	// guestMarker is the kernel argument that e2e/guest boots with.
	guestMarker = "workload_exporter.guest"
)

// InGuest reports whether this is the throw-away machine of e2e/guest.
func InGuest() bool {
	cmdline, err := os.ReadFile("/proc/cmdline")
	return err == nil && bytes.Contains(cmdline, []byte(guestMarker))
}

// Must ends the test if err is not nil.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Eventually calls check until it returns nil, and ends the test with its last error after WaitLimit.
func Eventually(tb testing.TB, check func() error) {
	tb.Helper()
	Within(tb, WaitLimit, check)
}

// Within is Eventually with a limit of its own.
func Within(tb testing.TB, limit time.Duration, check func() error) {
	tb.Helper()
	poll(tb, limit, pollInterval, check)
}

// Slowly is Within for a check that costs the emulator much. It leaves the cores to what it waits for.
func Slowly(tb testing.TB, limit time.Duration, check func() error) {
	tb.Helper()
	poll(tb, limit, slowPollInterval, check)
}

func poll(tb testing.TB, limit, interval time.Duration, check func() error) {
	tb.Helper()
	deadline := time.Now().Add(limit)
	for {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			tb.Fatalf("after %v: %v", limit, err)
		}
		time.Sleep(interval)
	}
}

// Between returns an error unless low ≤ got ≤ high.
func Between(what string, got, low, high float64) error {
	if got >= low && got <= high {
		return nil
	}
	return fmt.Errorf("%s is %.10g, want %.10g to %.10g", what, got, low, high)
}

// Near returns an error unless got is within the given fraction of want.
func Near(what string, got, want, fraction float64) error {
	margin := math.Abs(want) * fraction
	return Between(what, got, want-margin, want+margin)
}

// Output runs a command to its end and returns its trimmed standard output. The error has its standard error.
func Output(name string, args ...string) (string, error) {
	cmd := exec.Command(name, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%v: %w\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), err
}

// Run is Output for a command that must succeed.
func Run(tb testing.TB, name string, args ...string) string {
	tb.Helper()
	stdout, err := Output(name, args...)
	Must(tb, err)
	return stdout
}

// FreeAddress returns a loopback address on which a server can listen.
func FreeAddress(tb testing.TB) string {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(tb, err)
	// A connection that our side closes first leaves the port in TIME_WAIT. For a minute the kernel then gives
	// it to nobody else, while a server that asks for it by number still gets it.
	client, err := net.Dial("tcp", listener.Addr().String())
	Must(tb, err)
	server, err := listener.Accept()
	Must(tb, err)
	Must(tb, errors.Join(server.Close(), client.Close(), listener.Close()))
	return listener.Addr().String()
}
