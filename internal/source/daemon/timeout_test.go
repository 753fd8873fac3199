package daemon

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestACallThatHangsTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, cancel := WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		<-ctx.Done()
		if took := time.Since(began); took != 10*time.Second || !errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
			t.Errorf("it ended after %v with %v", took, context.Cause(ctx))
		}
	})
}

// The test runs again in a child, which stops itself for longer than its timeout. No fake clock can do that.
func TestAPauseOfTheCallerIsNoTimeout(t *testing.T) {
	const timeout = time.Second
	if os.Getenv("PAUSE") != "" {
		ctx, cancel := WithTimeout(t.Context(), timeout)
		defer cancel()
		time.Sleep(time.Millisecond)
		if err := syscall.Kill(os.Getpid(), syscall.SIGSTOP); err != nil {
			t.Fatal(err)
		}
		select {
		case <-ctx.Done():
			t.Fatal("the pause has ended the call")
		case <-time.After(timeout / 5):
		}
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
	child.Env, child.Stdout = append(os.Environ(), "PAUSE=1"), t.Output()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	_, stopErr := syscall.Wait4(child.Process.Pid, nil, syscall.WUNTRACED, nil)
	time.Sleep(timeout + timeout/5)
	if err := errors.Join(stopErr, child.Process.Signal(syscall.SIGCONT), child.Wait()); err != nil {
		t.Error(err)
	}
}
