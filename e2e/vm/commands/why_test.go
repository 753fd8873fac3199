//go:build guest

package commands

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// growing has a worker, tail, that holds 2 MiB more each second, beside a process that outlives it.
const growing = `sleep 1000 & while head -c 2M /dev/zero; do sleep 1; done | tail; wait`

type incident struct {
	ID        string
	Processes []process
}

func runUnit(t *testing.T, name string, args ...string) {
	t.Helper()
	inguest.Undo(t, "systemctl", "reset-failed", name+".service")
	inguest.Undo(t, "systemctl", "stop", name+".service")
	_, _ = harness.Output("systemd-run", append([]string{"--quiet", "--unit=" + name}, args...)...) // One fails to start on purpose.
}

// The step is the default, at which the worker may never be seen in the last tenth of its limit.
func TestWhyTellsTheTrueStory(t *testing.T) {
	dir := inguest.Sh(t, "mktemp -d") // nobody cannot reach t.TempDir.
	inguest.Undo(t, "rm", "-r", dir)
	harness.Must(t, os.Chown(dir, 65534, 65534))
	stateFile := "--state.file=" + dir + "/state"
	e := start(t, nil, stateFile)
	e.ScrapeUntil(t, func(s harness.Samples) error { return s.Equal(1, "workload_exporter_source_up", "source", "systemd") }, "exporter")

	for name, policy := range map[string]string{"leaky": "stop", "pool": "continue"} {
		runUnit(t, name, "-p", "MemoryMax=120M", "-p", "MemorySwapMax=0", "-p", "OOMPolicy="+policy, "sh", "-c", growing, secret)
	}
	runUnit(t, "looping", "-p", "Restart=always", "-p", "RestartSec=2", "-p", "StartLimitIntervalSec=0", "-p", "WorkingDirectory="+t.TempDir(),
		"sh", "-c", "mkdir 1 || mkdir 2 || mkdir 3 || mkdir 4 || exec sleep 1000; exit 3", secret)
	runUnit(t, "missing", "-p", "Type=exec", "-p", "WorkingDirectory=/no/such/"+secret, "true")
	inguest.Undo(t, "systemctl", "stop", "nightly.timer")
	runUnit(t, "nightly", "--on-active=1", "--timer-property=AccuracySec=1", "--on-calendar=yearly", "-p", "Type=oneshot", "sh", "-c", "exit 7", secret)

	var reply struct{ Incidents []incident }
	harness.Slowly(t, harness.WaitLimit, func() error {
		err := e.fetch(t, "/incidents", &reply)
		for _, id := range []string{"leaky.service", "pool.service", "looping.service", "missing.service", "nightly.service"} {
			if !slices.ContainsFunc(reply.Incidents, func(one incident) bool { return one.ID == id }) {
				return fmt.Errorf("%s has no incident: %+v (%w)", id, reply.Incidents, err)
			}
		}
		return nil
	})
	e.expectStories(t)
	harness.Must(t, e.Stop())
	start(t, nil, stateFile, "--metrics.step=2s").expectStories(t)
}

func (e exporter) expectStories(t *testing.T) {
	t.Helper()
	e.ScrapeUntil(t, func(s harness.Samples) error {
		return s.Equal(1, "workload_state", "appname", "leaky", "state", "failed")
	}, "state")
	const kept = `Memory in the \d+ \w+ before \S+ .*MiB Largest processes \d+ \w+ before tail \d+ MiB \(gone\)`
	for _, story := range [][2]string{
		{"leaky", `^leaky.service \(systemd leaky\) was killed for memory \(its own 120 MiB limit\) at .* counted 1 OOM kill.*` + kept + `.* its state is failed`},
		{"pool", `^pool.service \(systemd pool\) lost a process to the OOM killer \(its own 120 MiB limit\) at .*` + kept + `.*, (sh|sleep) [\d.]+ .iB(,.*)? pool.service (has run since|is running)`},
		{"looping", `^looping.service \(systemd looping\) exited with status 3 at .* That has happened 4 times since .* has run since .* Other runs of looping(.* looping.service error 3){3}`},
		{"missing.service", `^missing.service \(systemd missing\) failed to start .* its state is failed`},
		{"nightly", `^nightly.service \(systemd nightly\) exited with status 7 at .* Its next run is due `},
		{"", `leaky.service failed \(oom_own_limit\).* Latest incidents .* looping.service error 3 4 times .*Jobs whose last run failed \S+ nightly.service error`},
	} {
		want := regexp.MustCompile(story[1])
		if !want.MatchString(e.ask(t, "why", story[0])) {
			t.Errorf("why %s does not match %s", story[0], want)
		}
	}
	for _, route := range []string{"/state", "/runs", "/incidents", "/metrics", "/history?id=leaky.service"} {
		expectNoSecret(t, string(e.Get(t, route)))
	}
}
