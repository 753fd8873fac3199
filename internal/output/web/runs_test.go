package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/golden"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

func TestRuns(t *testing.T) {
	snapshot, at := sampleNode(t, 1), time.Unix(1_800_000_000, 0)
	report := runs.Who{ID: "a\xff", App: runs.App{Appname: "report", Orchestrator: "systemd"}}
	snapshot.Runs = []*runs.Run{
		{Who: runs.Who{ID: "timeless"}, EndedBy: at.Add(-time.Hour), Verdict: runs.Verdict{State: runs.StoppedState, Cause: runs.UnknownCause}},
		{
			Who: report, Started: at.Add(-time.Minute), Ended: at, EndedBy: at, CPUTime: procfs.Some(time.Second), MemoryPeak: procfs.Some[uint64](63),
			Verdict: runs.Verdict{
				State: runs.FailedState, Cause: runs.OOMOwnLimitCause, ExitCode: procfs.Some(137), Signal: procfs.Some(9),
				MemoryLimit: procfs.Some[uint64](64), Evidence: []string{"Its cgroup counted 1 OOM kill."},
			},
		},
		{Who: report, Started: at.Add(time.Second), Verdict: runs.Verdict{State: runs.RunningState}},
	}
	server := newTestServer(t, Config{}, snapshot)

	document := readState(t, server, runsPath)
	golden.Promised(t, "testdata/promised-run-fields.txt", fieldsOf("", document))
	expect(t, "the run that was killed", objects(document["runs"])[1], object{
		"id": "a\uFFFDff", "appname": "report", "entrypoint": "", "orchestrator": "systemd", "namespace": "", "name": nil, "image": nil,
		"pod": "", "summary": "was killed for memory (its own 64 B limit)",
		"state": "failed", "started": "2027-01-15T07:59:00.000Z", "ended": "2027-01-15T08:00:00.000Z", "cause": "oom_own_limit", "exit_code": 137.0, "signal": 9.0,
		"cpu_seconds": 1.0, "memory_peak_bytes": 63.0, "memory_limit_bytes": 64.0, "evidence": []any{"Its cgroup counted 1 OOM kill."},
	})
	for query, want := range map[string]string{
		"":                              "running <nil>, failed 2027-01-15T08:00:00.000Z, stopped <nil>",
		"?appname=report":               "running <nil>, failed 2027-01-15T08:00:00.000Z",
		"?id=a%EF%BF%BDff&appname=none": "",
		"?id=timeless":                  "stopped <nil>",
	} {
		var got []string
		for _, run := range objects(readState(t, server, runsPath+query)["runs"]) {
			got = append(got, fmt.Sprint(run["state"], " ", run["ended"]))
		}
		expect(t, runsPath+query, strings.Join(got, ", "), want)
	}
	for query, why := range map[string]string{"?name=a": "no parameter", "?id=a&id=b": "more than once", "?id=": "empty", "?id=%zz": "percent-encoded"} {
		reply := httptest.NewRecorder()
		server.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, runsPath+query, nil))
		if reply.Code != http.StatusBadRequest || !strings.Contains(reply.Body.String(), why) {
			t.Errorf("%s gave %d %s", query, reply.Code, reply.Body)
		}
	}
}
