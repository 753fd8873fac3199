//go:build guest

package core

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// trace returns the exporter's system calls on files and descriptors while act runs, each with its path.
func trace(t *testing.T, e exporter, act func()) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "trace")
	strace := harness.Start(t, exec.Command("strace", "--follow-forks", "--decode-fds=path", "--trace=%file,%desc",
		"--output="+file, "--attach="+strconv.Itoa(e.PID())))
	strace.Await(t, func() error {
		if !strings.Contains(strace.Log(), "attached") {
			return errors.New("strace has not attached")
		}
		return nil
	})
	act()
	_ = strace.Stop() // It passes the signal on as its status.
	return inguest.ReadFile(t, file)
}

// TestScrapeReadsNoCgroupFile is not parallel, since the exporter reads any new cgroup between steps.
func TestScrapeReadsNoCgroupFile(t *testing.T) {
	service := newService(t, "traced")

	idle := watch(t, "traced", "--metrics.step=1h")
	calls := trace(t, idle, func() {
		for range 3 {
			check(t, present(idle.scrape(t), "mem_usage", id, service.name()))
		}
	})
	if replies := strings.Count(calls, "HTTP/1.1 200"); replies != 3 {
		t.Errorf("the trace has %d replies, want 3", replies)
	}
	for call := range strings.Lines(calls) {
		// The systemd source looks up a service's cgroup when it hears of it, which may be at any time.
		if strings.Contains(call, " newfstatat(AT_FDCWD") && strings.Contains(call, `.service"`) && !strings.Contains(call, service.name()) {
			continue
		}
		if strings.Contains(call, "<"+inguest.CgroupRoot) || strings.Contains(call, fmt.Sprintf(`, "%s`, inguest.CgroupRoot)) {
			t.Errorf("a scrape made this call: %s", call)
		}
	}

	stepping := watch(t, "traced")
	if calls := trace(t, stepping, func() { stepping.next(t) }); !strings.Contains(calls, "<"+service.file("cpu.stat")) {
		t.Error("the trace does not show a step's reads, so it would not show a scrape's")
	}
}

// TestStepMakesOneSystemCallForEachFile is not parallel, since a starved exporter repeats the reads that it must time.
func TestStepMakesOneSystemCallForEachFile(t *testing.T) {
	const services, files = 10, 9
	// Without cpuset, whose missing file must cost nothing.
	slice := newSlice(t, "counted", "+cpu +memory +io +pids")
	for i := range services {
		slice.child(t, fmt.Sprintf("counted%d.service", i)).sleep(t)
	}
	e := watch(t, "counted", "--metrics.step=3s")
	for range 3 { // The second step starts the watches.
		e.next(t)
	}

	var calls, reads, steps float64
	for call := range strings.Lines(trace(t, e, func() { e.next(t); e.next(t) })) {
		// A call that another thread interrupts takes two lines, and the path is in the first.
		if !strings.Contains(call, "counted") || !strings.Contains(call, ".service") || strings.Contains(call, "resumed>") || strings.Contains(call, "write(") {
			continue
		}
		calls++
		if strings.Contains(call, " pread64(") {
			reads++
		}
		if strings.Contains(call, "/memory.stat>") {
			steps++
		}
	}
	// The trace begins and ends in the middle of steps, and a read that was too slow to time is made again.
	check(t,
		harness.Between("calls that are not reads of a held file", calls-reads, 0, 0),
		harness.Between("reads for each workload and step", reads/steps, files-1, files+5),
	)
}
