//go:build guest

package exits

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

const (
	timerResult = "workload_timer_last_result"
	lastTrigger = "workload_timer_last_trigger_timestamp_seconds"
	nextTrigger = "workload_timer_next_trigger_timestamp_seconds"
	lastSuccess = "workload_last_success_timestamp_seconds"
	lastRunTook = "workload_last_run_duration_seconds"
)

// timeOf returns one of systemd's own times, in seconds.
func timeOf(t *testing.T, unit, dbusInterface, property string) float64 {
	t.Helper()
	path := "/org/freedesktop/systemd1/unit/" + strings.NewReplacer("-", "_2d", ".", "_2e").Replace(unit)
	answer := harness.Run(t, "busctl", "get-property", "org.freedesktop.systemd1", path, "org.freedesktop.systemd1."+dbusInterface, property)
	return number(t, strings.TrimPrefix(answer, "t ")) / 1e6
}

func (r report) hasResult(app, want string) error {
	if results := r.Select(timerResult, "appname", app); len(results) != 1 || results[0].Labels["result"] != want {
		return fmt.Errorf("the result of %s is %v, want %s: %v", app, results, want, r.of(app))
	}
	return nil
}

func (r report) hasTime(want float64, name, app string) error {
	return r.Between(want-0.002, want+0.002, name, "appname", app)
}

func TestTimersTellHowTheirJobsWent(t *testing.T) {
	jobs := []struct{ name, lines, result string }{
		{"succeeds", "ExecStart=sleep 1", "completed"},
		{"fails", "ExecStart=false", "failed"},
		{"skips", "ExecStart=true\n[Unit]\nConditionPathExists=/nowhere", "skipped"},
		{"declines", "ExecCondition=false\nExecStart=true", "skipped"},
		{"lacks", "ExecStart=true\n[Unit]\nRequires=lacked.service\nAfter=lacked.service", "failed"},
		{"hangs", "ExecStart=sleep 9999", "running"},
	}
	units := map[string]string{
		"lacked.service":    "[Service]\nType=oneshot\nExecStart=false",
		"unstarted.service": "[Service]\nType=oneshot\nExecStart=true",
		"unstarted.timer":   "[Timer]\nOnCalendar=daily\n[Install]\nWantedBy=timers.target",
		"yearly.service":    "[Service]\nType=oneshot\nExecStart=true",
		"yearly.timer":      "[Timer]\nOnCalendar=yearly",
		"orphan.timer":      "[Timer]\nOnCalendar=daily",
	}
	for _, j := range jobs {
		for _, group := range []string{"watched-", "missed-"} {
			units[group+j.name+".service"] = "[Service]\nType=oneshot\n" + j.lines
			units[group+j.name+".timer"] = "[Timer]\nOnActiveSec=1ms\nOnUnitActiveSec=1h\nAccuracySec=1ms"
		}
	}
	installUnits(t, units)
	check := func(group string, r report) (err error) {
		for _, j := range jobs {
			app := group + j.name
			err = errors.Join(err, r.hasResult(app, j.result), r.hasTime(timeOf(t, app+".timer", "Timer", "LastTriggerUSec"), lastTrigger, app))
		}
		good := group + "succeeds"
		began, ended := timeOf(t, good+".service", "Unit", "InactiveExitTimestamp"), timeOf(t, good+".service", "Unit", "InactiveEnterTimestamp")
		return errors.Join(err, r.hasTime(ended, lastSuccess, good), r.hasTime(ended-began, lastRunTook, good), r.hasTime(began+3600, nextTrigger, good),
			r.ended(good, 1, "completed"), r.ended(group+"fails", 1, "error"), r.Absent(lastSuccess, "appname", group+"fails"),
			r.Equal(1, byCause, "appname", group+"lacks", "cause", "start_failed"), r.Equal(1, exits, "appname", group+"lacks"), r.isIn(group+"lacks", "failed"),
			r.Equal(0, exits, "appname", group+"declines"), r.Equal(0, exits, "appname", group+"skips"), r.Absent(nextTrigger, "appname", group+"hangs"))
	}
	fire := func(group string) {
		var timers []string
		for _, j := range jobs {
			timers = append(timers, group+j.name+".timer")
		}
		harness.Run(t, "systemctl", append([]string{"start"}, timers...)...)
		inguest.Sh(t, "until [ $(systemctl show --value -p InactiveEnterTimestampMonotonic "+group+"succeeds) != 0 ]; do sleep 0.2; done")
	}

	args := []string{"--collector.lifecycle.retention=3s", nobodysStateFile(t)}
	e := watchAsNobody(t, args...)
	inguest.Undo(t, "systemctl", "disable", "unstarted.timer")
	inguest.Sh(t, "systemctl enable unstarted.timer; systemctl start yearly.timer; ! systemctl start orphan.timer")
	fire("watched-")
	watched := func(r report) error {
		return errors.Join(check("watched-", r), r.isIn("unstarted", "stopped"), r.Absent(timerResult, "appname", "yearly"), r.Absent("", "appname", "orphan"),
			r.hasTime(timeOf(t, "yearly.timer", "Timer", "NextElapseUSecRealtime"), nextTrigger, "yearly"))
	}
	e.await(t, watched)
	e.awaitSteps(t, 3)
	harness.Must(t, watched(e.report(t)))

	harness.Must(t, e.Stop())
	fire("missed-")
	e = watchAsNobody(t, args...)
	e.await(t, func(r report) error { return errors.Join(watched(r), check("missed-", r)) })
}
