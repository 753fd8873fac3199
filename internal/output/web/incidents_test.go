package web

import (
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/golden"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

func TestIncidents(t *testing.T) {
	snapshot, at := sampleNode(t, 1), time.Unix(1_800_000_000, 0)
	snapshot.IncidentsSince = at.Add(-time.Hour)
	snapshot.Incidents = []runs.Incident{{
		Time: at, FirstTime: at.Add(-time.Minute), Count: 2, Kind: runs.ExitIncident, Cause: runs.OOMParentLimitCause,
		Who:      runs.Who{ID: "a\xff", App: workload.App{Appname: "db-0", Entrypoint: "db", Orchestrator: "kubernetes"}, Namespace: "prod", Name: "<db>", Image: "db:1"},
		ExitCode: procfs.Some(137), Signal: procfs.Some(9), Ran: procfs.Some(1500 * time.Millisecond), CPUTime: procfs.Some(time.Second),
		MemoryPeak: procfs.Some[uint64](63), MemoryLimit: procfs.Some[uint64](64), MemoryLimitCgroup: "/pod",
	}, {Time: at, FirstTime: at, Count: 1, Kind: runs.UnhealthyIncident, Who: runs.Who{ID: "b"}, Cgroup: "/user.slice"}}

	document := readState(t, newTestServer(t, Config{}, snapshot), incidentsPath)
	golden.Promised(t, "testdata/promised-incident-fields.txt", fieldsOf("", document))
	expect(t, "since", document["since"], any("2027-01-15T07:00:00.000Z"))
	expect(t, "incidents", objects(document["incidents"]), []object{{
		"time": "2027-01-15T08:00:00.000Z", "first_time": "2027-01-15T07:59:00.000Z", "count": 2.0, "kind": "exit", "cause": "oom_parent_limit",
		"id": "a\uFFFDff", "appname": "db-0", "entrypoint": "db", "orchestrator": "kubernetes", "namespace": "prod", "name": "<db>", "image": "db:1",
		"exit_code": 137.0, "signal": 9.0, "ran_seconds": 1.5, "cpu_seconds": 1.0,
		"memory_peak_bytes": 63.0, "memory_limit_bytes": 64.0, "memory_limit_cgroup": "/pod", "cgroup": nil,
		"summary": "was killed for memory (the 64 B limit of pod)", "troubles": []any{"oom_killed"}, "pod": "", "processes": nil, "processes_time": nil,
	}, {
		"time": "2027-01-15T08:00:00.000Z", "first_time": "2027-01-15T08:00:00.000Z", "count": 1.0, "kind": "unhealthy", "cause": nil,
		"id": "b", "appname": "", "entrypoint": "", "orchestrator": "", "namespace": "", "name": nil, "image": nil,
		"exit_code": nil, "signal": nil, "ran_seconds": nil, "cpu_seconds": nil,
		"memory_peak_bytes": nil, "memory_limit_bytes": nil, "memory_limit_cgroup": nil, "cgroup": "/user.slice",
		"summary": "failed its health check", "troubles": []any{}, "pod": "", "processes": nil, "processes_time": nil,
	}})
}
