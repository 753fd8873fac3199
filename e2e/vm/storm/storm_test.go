//go:build guest && full

// Package storm checks that the exporter keeps up with a flood of short jobs.
package storm

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// TestAStormOfStarts makes the cgroups itself, since an emulated systemd cannot start twenty units in a second.
func TestAStormOfStarts(t *testing.T) {
	const perSecond, count = 20, 20 * 60
	inguest.Sh(t, "systemctl set-property --runtime storm.slice MemoryAccounting=yes; systemctl start storm.slice")
	e := harness.StartExporter(t, "--metrics.step=5s", "--collector.lifecycle.hold=0s")
	await := func(check func(harness.Samples) error) harness.Samples {
		return e.ScrapeUntil(t, check, "lifecycle", "exporter")
	}
	awaitStepAfter := func(s harness.Samples, seconds float64) harness.Samples {
		due := s.Value(t, harness.LastStep) + seconds
		return await(func(s harness.Samples) error { return s.Between(due, 2*due, harness.LastStep) })
	}
	descriptors := func() float64 {
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", e.PID()))
		harness.Must(t, err)
		return float64(len(open))
	}
	awaitStepAfter(await(func(s harness.Samples) error { return s.Equal(1, "workload_exporter_source_up", "source", "systemd") }), 6)
	before, began := descriptors(), time.Now()

	var jobs sync.WaitGroup
	for i := range count {
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / perSecond)))
		jobs.Go(func() {
			if err := runInCgroup(fmt.Sprintf("%s/storm.slice/run-u%d.service", inguest.CgroupRoot, i)); err != nil {
				t.Error(err)
			}
		})
	}
	jobs.Wait()
	t.Logf("%d starts took %v", count, time.Since(began))

	keptUp := func(s harness.Samples) error {
		return errors.Join(
			s.Equal(0, "workload_exporter_step_overruns_total"),
			harness.Between("descriptors", descriptors(), 1, before+2),
			s.Equal(count, "workload_starts_total", "appname", "run"),
			s.Equal(count, "workload_exits_total", "appname", "run"),
			s.Equal(count, "workload_exits_by_cause_total", "appname", "run", "cause", "unknown"),
			harness.Near("exits of all causes", s.Select("workload_exits_by_cause_total", "appname", "run").Sum(), count, 0),
		)
	}
	// The counts must hold for longer than the exporter waits for a late event, so nothing has counted twice.
	const lateEvent = 16
	harness.Must(t, keptUp(awaitStepAfter(await(keptUp), lateEvent)))

	var reply struct {
		Incidents []struct{ Appname, Cause string }
	}
	harness.Must(t, json.Unmarshal(e.Get(t, "/incidents"), &reply))
	for _, incident := range reply.Incidents {
		if incident.Appname == "run" {
			t.Errorf("a job has an incident with the cause %q", incident.Cause)
		}
	}
}

func runInCgroup(path string) error {
	if err := os.Mkdir(path, 0o755); err != nil {
		return err
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	cmd := exec.Command("/bin/busybox", "sleep", "0.5")
	cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(dir.Fd())}
	return errors.Join(cmd.Run(), dir.Close(), os.Remove(path))
}
