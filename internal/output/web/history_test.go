package web

import (
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/golden"
	"github.com/workloadexporter/workload_exporter/internal/output/history"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// withQuery adds what a route needs in order to answer 200 about a sampleNode.
func withQuery(path string) string {
	if path == historyPath || path == processesPath {
		return path + "?id=" + containerTarget(0).ID
	}
	return path
}

func TestHistoryHasTheNamesAndValuesOfState(t *testing.T) {
	snapshot := sampleNode(t, 2)
	snapshot.Workloads[1].ID = "a b&c/\xff"
	server := newTestServer(t, Config{}, snapshot)
	for _, w := range objects(readState(t, server, statePath)["workloads"]) {
		past := readState(t, server, historyPath+"?id="+url.QueryEscape(w["id"].(string)))
		expect(t, "the id", past["id"], w["id"])
		expect(t, "the times", past["times"], any([]any{float64(snapshot.Time.UnixMilli()) / 1000}))
		for name, points := range past {
			if slices.Contains([]string{"id", "times", "workload"}, name) {
				continue
			}
			if strings.Contains(name, "_limit_") {
				name = "workload_" + name
			}
			want, isRate := w["rates"].(object)[name]
			if !isRate {
				var isValue bool
				want, isValue = w["values"].(object)[name]
				if !isValue {
					t.Errorf("/state has no %s", name)
				}
			}
			got := points.([]any)[0]
			if want == nil || got == nil {
				expect(t, name, got, want)
			} else if off := got.(float64) - want.(float64); max(off, -off) > 1e-4+1e-6*want.(float64) {
				t.Errorf("%s is %v, and %v in /state", name, got, want)
			}
		}
	}
}

func TestHistoryKeepsItsPromisedFields(t *testing.T) {
	server := newTestServer(t, Config{}, sampleNode(t, 1))
	fields := slices.Concat(
		fieldsOf("history.", readState(t, server, withQuery(historyPath))),
		fieldsOf("sparklines.", readState(t, server, sparklinesPath)))
	golden.Promised(t, "testdata/promised-history-fields.txt", fields)
	manual := string(must(os.ReadFile("../../../docs/reference/routes.md")))
	for _, field := range fields {
		if name := field[strings.LastIndex(field, ".")+1:]; !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("docs/reference/routes.md lacks %s", field)
		}
	}
}

func TestHistorySaysWhyItRefuses(t *testing.T) {
	server := newTestServer(t, Config{}, sampleNode(t, 1))
	refuses := func(target string, code int, why string) {
		t.Helper()
		if reply := get(server, target); reply.Code != code || !strings.Contains(reply.Body.String(), why) || reply.Body.Len() > 200 {
			t.Errorf("%.40s: %d %s, want %d and %q", target, reply.Code, reply.Body, code, why)
		}
	}
	refuses("/history", http.StatusBadRequest, "is needed")
	refuses("/history?id=", http.StatusBadRequest, "is needed")
	refuses("/history?id=%zz", http.StatusBadRequest, "does not parse")
	refuses("/history?id=a&id=b", http.StatusBadRequest, "only one")
	refuses("/history?id=%ff", http.StatusBadRequest, "not UTF-8")
	refuses("/history?id="+strings.Repeat("a", 20_000), http.StatusBadRequest, "20000 bytes")
	refuses("/history?id=%3Cb%3E%00", http.StatusNotFound, "in the last 30m")
	refuses("/history?id="+containerTarget(0).ID[:12], http.StatusNotFound, "whole id")

	server.content.History = history.New(0)
	refuses(withQuery(historyPath), http.StatusNotFound, "--web.history is 0")
	refuses(sparklinesPath, http.StatusNotFound, "--web.history is 0")

	server = newTestServer(t, Config{}, nil)
	refuses(withQuery(historyPath), http.StatusServiceUnavailable, "first step")
}

// Random ids and noise are the worst case for gzip.
func TestSparklinesOf1000WorkloadsFitIn100kB(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	snapshot := &workload.Snapshot{Time: time.Now(), Step: time.Minute, Workloads: make([]workload.Workload, 1000)}
	for i := range snapshot.Workloads {
		id := make([]byte, 64)
		for j := range id {
			id[j] = "0123456789abcdef"[random.IntN(16)]
		}
		snapshot.Workloads[i].Target = &workload.Target{ID: string(id)}
	}
	server := newTestServer(t, Config{}, snapshot)
	for range 30 {
		snapshot.Time = snapshot.Time.Add(snapshot.Step)
		for i := range snapshot.Workloads {
			w := &snapshot.Workloads[i]
			w.CPU.Rates.Cores, w.Memory.WorkingSet = procfs.Some(random.Float64()), procfs.Some(random.Uint64N(1<<30))
		}
		server.content.History.Record(snapshot)
	}
	expect(t, "lines", len(objects(readState(t, server, sparklinesPath)["workloads"])), 1000)
	size := get(server, sparklinesPath, "Accept-Encoding", "gzip").Body.Len()
	t.Logf("%d bytes", size)
	if size > 100_000 {
		t.Error("that is over 100 kB")
	}
}
