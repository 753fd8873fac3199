package harness

import (
	"bytes"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	stopGrace = 20 * time.Second
	// shownLogBytes is how much of a process's output a failed test shows.
	shownLogBytes = 3000
)

// A Process is a program that runs beside a test.
type Process struct {
	cmd    *exec.Cmd
	output lockedBuffer
	done   chan struct{}
	err    error
}

// Start starts cmd and stops it when the test ends. A failed test shows the end of its output.
func Start(tb testing.TB, cmd *exec.Cmd) *Process {
	tb.Helper()
	p := &Process{cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.output, &p.output
	cmd.WaitDelay = time.Second // A child that it leaves behind may hold the pipe open.
	Must(tb, cmd.Start())
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	tb.Cleanup(func() {
		_ = p.Stop()
		if log := p.Log(); tb.Failed() && log != "" {
			tb.Logf("output of %s:\n%s", filepath.Base(cmd.Path), log[max(0, len(log)-shownLogBytes):])
		}
	})
	return p
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns what the process has written so far, to either stream.
func (p *Process) Log() string { return p.output.String() }

// Signal sends a signal, which must reach the process.
func (p *Process) Signal(tb testing.TB, signal syscall.Signal) {
	tb.Helper()
	Must(tb, p.cmd.Process.Signal(signal))
}

// Wait waits for the process to end. It returns nil for exit status 0.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Stop sends SIGTERM, then SIGKILL if that is ignored, and returns what Wait does. It may be called again.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	_ = p.cmd.Process.Signal(syscall.SIGCONT)
	select {
	case <-p.done:
	case <-time.After(stopGrace):
		_ = p.cmd.Process.Kill()
	}
	return p.Wait()
}

// Await is Eventually, but ends the test at once if the process exits.
func (p *Process) Await(tb testing.TB, check func() error) {
	tb.Helper()
	Eventually(tb, func() error {
		tb.Helper()
		select {
		case <-p.done:
			tb.Fatalf("%v ended early: %v", p.cmd, p.err)
		default:
		}
		return check()
	})
}

// AwaitListening waits until the address takes connections.
func (p *Process) AwaitListening(tb testing.TB, address string) {
	tb.Helper()
	p.Await(tb, func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return fmt.Errorf("%v is not listening: %w", p.cmd, err)
		}
		return conn.Close()
	})
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
