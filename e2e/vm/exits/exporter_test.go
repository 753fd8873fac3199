//go:build guest

// Package exits makes workloads end in every way, and checks that the exporter says which did and why.
//
// A kill shows in every exporter that runs at the time, so no two tests are parallel.
package exits

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

const (
	starts   = "workload_starts_total"
	exits    = "workload_exits_total"
	byCause  = "workload_exits_by_cause_total"
	oomKills = "workload_oom_kills_total"
	state    = "workload_state"

	shortStep = "--metrics.step=2s"
	noHold    = "--collector.lifecycle.hold=0s"
)

type exporter struct {
	*harness.Exporter
}

// A report is what the exporter says at one time.
type report struct {
	harness.Samples
	incidents []incident
}

type incident struct {
	Appname, Kind, Cause string
	Count                float64
	ExitCode             int     `json:"exit_code"`
	Ran                  float64 `json:"ran_seconds"`
	Limit                int     `json:"memory_limit_bytes"`
	LimitCgroup          string  `json:"memory_limit_cgroup"`
}

// watch starts an exporter, and waits until it hears from those runtimes.
func watch(t *testing.T, sources []string, args ...string) exporter {
	t.Helper()
	e := exporter{harness.StartExporter(t, args...)}
	for _, source := range sources {
		e.await(t, func(r report) error { return r.Equal(1, "workload_exporter_source_up", "source", source) })
	}
	return e
}

func (e exporter) report(t *testing.T) report {
	t.Helper()
	r := report{Samples: e.Scrape(t, "lifecycle", "state", "timers", "exporter")}
	var reply struct{ Incidents []incident }
	harness.Must(t, json.Unmarshal(e.Get(t, "/incidents"), &reply))
	r.incidents = reply.Incidents
	return r
}

// poll returns the first report that passes, or else the last one and its fault.
func (e exporter) poll(t *testing.T, check func(report) error) (report, error) {
	t.Helper()
	for deadline := time.Now().Add(harness.WaitLimit); ; time.Sleep(time.Second) {
		r := e.report(t)
		if err := check(r); err == nil || time.Now().After(deadline) {
			return r, err
		}
	}
}

func (e exporter) await(t *testing.T, check func(report) error) report {
	t.Helper()
	r, err := e.poll(t, check)
	harness.Must(t, err)
	return r
}

// An expectation is what the exporter must say about something that a test has done.
type expectation struct {
	name  string
	check func(report) error
}

// settle waits until all expectations hold, and then for longer than the exporter waits for a late event. Each must
// still hold then, so nothing has counted twice.
func (e exporter) settle(t *testing.T, all ...expectation) {
	t.Helper()
	r, _ := e.poll(t, func(r report) (err error) {
		for _, x := range all {
			err = errors.Join(err, x.check(r))
		}
		return err
	})
	const lateEvent = 16 // seconds
	later := r.Value(t, harness.LastStep) + lateEvent
	r = e.await(t, func(r report) error { return r.Between(later, 2*later, harness.LastStep) })
	for _, x := range all {
		t.Run(x.name, func(t *testing.T) { harness.Must(t, x.check(r)) })
	}
}

// of narrows a report to one appname.
func (r report) of(app string) report {
	return report{
		Samples:   r.Select("", "appname", app),
		incidents: slices.DeleteFunc(slices.Clone(r.incidents), func(i incident) bool { return i.Appname != app }),
	}
}

func (r report) String() string {
	var lines []string
	for _, s := range r.Samples {
		lines = append(lines, fmt.Sprint(strings.TrimPrefix(s.Name, "workload_"), " ", s.Labels["entrypoint"], s.Labels["cause"], s.Labels["state"], "=", s.Value))
	}
	return fmt.Sprintf("%s; incidents %+v", strings.Join(lines, ", "), r.incidents)
}

// ended returns an error unless an app's workloads have started and ended that often, all for that cause.
func (r report) ended(app string, times float64, cause string) error {
	own := r.of(app)
	var incidents, wantIncidents float64
	for _, i := range own.incidents {
		incidents += i.Count
		if i.Kind != "exit" || i.Cause != cause {
			return fmt.Errorf("%s has an incident that is no exit by %s: %v", app, cause, own)
		}
	}
	if !slices.Contains([]string{"completed", "stopped", "unknown"}, cause) {
		wantIncidents = times
	}
	counts := []float64{own.Select(starts).Sum(), own.Select(exits).Sum(), own.Select(byCause).Sum(), own.Select(byCause, "cause", cause).Sum()}
	if slices.Min(counts) != times || slices.Max(counts) != times || incidents != wantIncidents {
		return fmt.Errorf("want %v starts and exits of %s, by %s: %v", times, app, cause, own)
	}
	return nil
}

// isIn returns an error unless an app's one workload is in that state. Empty: it is not listed.
func (r report) isIn(app, want string) error {
	var states []string
	for _, s := range r.Select(state, "appname", app) {
		states = append(states, s.Labels["state"])
	}
	if strings.Join(states, " and ") != want {
		return fmt.Errorf("the state of %s is %q, want %q", app, states, want)
	}
	return nil
}

func (e exporter) awaitState(t *testing.T, app, want string) {
	t.Helper()
	e.await(t, func(r report) error { return r.isIn(app, want) })
}

// kernelKills is the kernel's own count for the whole machine.
func kernelKills(t *testing.T) float64 {
	t.Helper()
	return number(t, inguest.Sh(t, "sed -n 's/^oom_kill //p' /proc/vmstat"))
}

func number(t *testing.T, text string) float64 {
	t.Helper()
	value, err := strconv.ParseFloat(text, 64)
	harness.Must(t, err)
	return value
}
