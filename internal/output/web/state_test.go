package web

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/golden"
	"github.com/workloadexporter/workload_exporter/workload"
)

func TestState(t *testing.T) {
	snapshot := sampleNode(t, 2)
	state := readState(t, newTestServer(t, Config{TelemetryPath: "/numbers"}, snapshot), statePath)
	pick := func(from any, fields ...string) (picked []any) {
		for _, field := range fields {
			value, ok := from.(object)[field]
			if !ok {
				t.Errorf("there is no %s", field)
			}
			picked = append(picked, value)
		}
		return picked
	}
	expect(t, "head", pick(state, "stale", "demo", "step_seconds", "metrics_path"), []any{false, false, 3600.0, "/numbers"})
	expect(t, "node", pick(state["node"], "hostname", "cgroup_v2", "cpus", "containers", "vms", "throttled", "working_set_bytes"),
		[]any{"node-1.example.org", true, 4.0, 2.0, 0.0, 2.0, float64(4<<20 + 4<<16)})
	expect(t, "sources", objects(state["sources"]), []object{{"name": "docker", "state": "down", "reason": "permission denied", "cure": "join the docker group"}})

	broken, whole := objects(state["workloads"])[0], objects(state["workloads"])[1]
	expect(t, "names", pick(whole, "appname", "kind", "image", "labels", "network", "health", "gaps"),
		[]any{"web-1", "container", "web:1", object{"team": "shop"}, "own", "healthy", []any{}})
	expect(t, "rates", pick(whole["rates"], "cpu_cores", "throttled_share"), []any{snapshot.Workloads[1].CPU.Rates.Cores.Value, 0.1})
	expect(t, "values", pick(whole["values"], "mem_rss", "workload_pids_limit", "workload_network_receive_bytes_total"),
		[]any{float64(4 << 20), nil, []any{object{"nic": "eth0", "value": 6000.0}}})

	expect(t, "unknown values", pick(broken["values"], "mem_usage", "bytes_recv"), []any{nil, nil})
	if gaps := objects(broken["gaps"]); !slices.ContainsFunc(gaps, func(gap object) bool { return gap["subject"] == "memory" && gap["reason"] != "" }) {
		t.Errorf("no reason for the missing memory among %v", gaps)
	}
}

// fieldsOf lists the paths of a document's fields, down to the objects whose keys are data.
func fieldsOf(prefix string, value any) (fields []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			fields = append(fields, fieldsOf(prefix, item)...)
		}
	case object:
		for name, member := range value {
			fields = append(fields, prefix+name)
			if name != "values" && name != "labels" {
				fields = append(fields, fieldsOf(prefix+name+".", member)...)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(fields)))
}

func TestStateKeepsItsPromisedFields(t *testing.T) {
	snapshot := sampleNode(t, 1)
	snapshot.Node.Gaps = []workload.Gap{{Subject: workload.PressureSubject}}
	snapshot.Groups, snapshot.Rest, snapshot.Node.LargestInRest = []workload.Group{{}}, []workload.Rest{{}}, []workload.Unreported{{}}
	snapshot.Inactive = []workload.Inactive{{Target: &workload.Target{}}}
	snapshot.Jobs = []workload.Job{{Timer: workload.Timer{Target: &workload.Target{}}}}
	fields := fieldsOf("", readState(t, newTestServer(t, Config{}, snapshot), statePath))
	golden.Promised(t, "testdata/promised-state-fields.txt", fields)
	manual := string(must(os.ReadFile("../../../docs/reference/routes.md")))
	for _, field := range fields {
		if name := field[strings.LastIndex(field, ".")+1:]; !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("docs/reference/routes.md lacks %s", field)
		}
	}
}
