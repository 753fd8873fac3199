package web

import (
	"net/http"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/internal/golden"
	"github.com/workloadexporter/workload_exporter/internal/output/processes"
	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/workload"
)

const session = "/user.slice/session-1.scope"

// serverWithProcesses has one process in its container, and one in a login session.
func serverWithProcesses(t *testing.T, config Config) (*Server, *simnode.Node) {
	t.Helper()
	snapshot, node := sampleNode(t, 1), simnode.New(t.TempDir(), func(err error) { t.Fatal(err) })
	snapshot.Node.LargestInRest = []workload.Unreported{{Cgroup: session}}
	for pid, cgroup := range map[int]string{7: containerTarget(0).Cgroup, 8: session} {
		node.WriteProcess(simnode.Process{PID: pid, Name: "a\n\xff", RSS: 1 << 20, Threads: 3, Started: 150, Cgroup: cgroup, Namespace: simnode.HostNamespace})
		node.WriteCgroup(cgroup, simnode.Cgroup{Procs: []int{pid}})
	}
	plain := newTestServer(t, config, snapshot)
	plain.content.Processes = processes.Config{Paths: node.Paths(), Latest: plain.content.Latest}
	return must(New(plain.config, plain.content, log.NewNopLogger())), node
}

func TestProcesses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, node := serverWithProcesses(t, Config{})
		document := readState(t, server, withQuery(processesPath))
		golden.Promised(t, "testdata/promised-process-fields.txt", fieldsOf("", document))
		expect(t, "id and count", []any{document["id"], document["count"]}, []any{containerTarget(0).ID, 1.0})
		expect(t, "processes", objects(document["processes"]), []object{{
			"pid": 7.0, "name": "a\n\uFFFDff", "state": "sleeping", "threads": 3.0, "cpu_cores": 0.0, "memory_rss_bytes": 1048576.0,
			"started": "2023-11-14T22:13:21.500Z",
		}})
		document = readState(t, server, processesPath+"?cgroup="+session)
		expect(t, "the session", []any{document["id"], objects(document["processes"])[0]["pid"]}, []any{nil, 8.0})

		node.Write("proc/7/stat", "")
		document = readState(t, server, withQuery(processesPath))
		expect(t, "unreadable", []any{document["count"], document["reason"] != nil, document["cure"]}, []any{nil, true, processes.Cure})
	})
}

func TestProcessesOfWhatIsNotKnown(t *testing.T) {
	server, _ := serverWithProcesses(t, Config{})
	for query, want := range map[string]int{
		"": 400, "id=": 400, "id=a&id=b": 400, "id=a&cgroup=/": 400, "id=%zz": 400,
		"id=0000": 404, "id=" + url.QueryEscape(session): 404, "cgroup=" + session + "/": 404, "cgroup=" + session + "/../session-1.scope": 404,
	} {
		expect(t, query, get(server, processesPath+"?"+query).Code, want)
	}
}

func TestRequestsThatWaitForProcessesHoldUpNoScrape(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, _ := serverWithProcesses(t, Config{MaxRequests: 1})
		go get(server, withQuery(processesPath))
		synctest.Wait()
		began := time.Now()
		expect(t, "the scrape", get(server, "/metrics").Code, http.StatusOK)
		expect(t, "its wait", time.Since(began), 0)
		time.Sleep(time.Minute)
	})
}
