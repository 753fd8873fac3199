package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/collector"
	"github.com/workloadexporter/workload_exporter/internal/output/history"
	"github.com/workloadexporter/workload_exporter/internal/output/postmortem"
	"github.com/workloadexporter/workload_exporter/internal/output/processes"
	"github.com/workloadexporter/workload_exporter/internal/output/self"
	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func signalsWhere(keep func(collector.Group) bool) (signals []workload.Signal) {
	for _, group := range Groups() {
		if keep(group) {
			signals = append(signals, group.Signal)
		}
	}
	return signals
}

func allSignals() []workload.Signal {
	return signalsWhere(func(collector.Group) bool { return true })
}

type fixedSource []*workload.Target

func (s fixedSource) Discover() workload.Discovery {
	return workload.Discovery{Targets: s, Statuses: []workload.SourceStatus{
		{Name: "docker", State: workload.SourceDown, Reason: "permission denied", Cure: "join the docker group"},
	}}
}

// sampleNode returns the second snapshot of a node with that many containers. The first has no memory files and
// is on the host's network. The snapshot does not go stale.
func sampleNode(tb testing.TB, containers int) *workload.Snapshot {
	tb.Helper()
	node := simnode.New(tb.TempDir(), func(err error) { tb.Fatal(err) })
	var targets fixedSource
	for i := range containers {
		targets = append(targets, containerTarget(i))
	}
	node.WriteDevice(8, 0, "sda")
	node.WriteDevice(253, 0, "dm-0", "sda")
	// What a step shows of those that count beside it depends on the time.
	inStep := signalsWhere(func(g collector.Group) bool {
		return g.Signal != workload.DescriptorsSignal && g.Signal != workload.TCPSignal
	})
	sampler := must(workload.NewSampler(workload.Config{
		Paths: node.Paths(), Source: targets, Hostname: "node-1.example.org", Step: time.Hour,
		Signals: SnapshotSignals(inStep), HistogramBounds: []float64{0.5, 1}, WatermarkHold: time.Minute, LifecycleRetention: time.Minute,
	}))
	defer sampler.Close()
	for step := range uint64(2) {
		node.WriteStat(simnode.Stat{CPUs: simnode.CPUs, User: 1000 * (step + 1), System: 100 * (step + 1), BootTime: simnode.BootTime})
		for i, target := range targets {
			n := (step + 1) * uint64(i+1)
			traffic := procfs.Traffic[uint64]{Received: procfs.Flow[uint64]{Bytes: 1500 * n, Packets: n}, Sent: procfs.Flow[uint64]{Bytes: 90 * n, Packets: 2 * n}}
			namespace := simnode.HostNamespace
			if i > 0 {
				namespace = target.Name
				node.WriteNamespace(namespace, simnode.NIC{Name: "lo", Traffic: traffic}, simnode.NIC{Name: "eth0", Traffic: traffic})
			}
			if step == 0 {
				node.WriteProcess(simnode.Process{PID: 100 + i, Started: 500, Cgroup: target.Cgroup, Namespace: namespace})
			}
			io := procfs.IO[uint64]{ReadBytes: 4096 * n, WrittenBytes: 512 * n, Reads: n, Writes: n}
			node.WriteCgroup(target.Cgroup, simnode.Cgroup{
				Procs: []int{100 + i}, User: 731 * n, System: 97 * n, Quota: 50_000, Periods: 10 * n, ThrottledPeriods: n, ThrottledTime: 31 * n,
				Anon: n << 20, File: n << 16, Peak: n << 21, MemoryMax: 8 << 30, Tasks: n, CPUStall: simnode.Stall{Some: 13 * n, Full: n},
				Disks: []simnode.Disk{{Major: 8, IO: io}, {Major: 253, IO: io}},
			})
		}
		node.RemoveCgroupFile(targets[0].Cgroup, "memory.current")
		sampler.Step()
	}
	return sampler.Snapshot()
}

func containerTarget(i int) *workload.Target {
	id, name := fmt.Sprintf("%04d%060x", i, uint64(i+1)*0x9e3779b97f4a7c15), fmt.Sprint("web-", i)
	return &workload.Target{
		App: workload.App{Appname: name, Entrypoint: "http", Orchestrator: "docker"},
		ID:  id, Kind: workload.Container, Cgroup: "/system.slice/docker-" + id + ".scope",
		Name: name, Image: "web:1", Health: "healthy", Labels: []workload.Label{{Key: "team", Value: "shop"}},
	}
}

// newTestServer serves a snapshot, which may be nil. Unless signals are given, every collector is on.
func newTestServer(tb testing.TB, config Config, snapshot *workload.Snapshot, signals ...workload.Signal) *Server {
	tb.Helper()
	if config.TelemetryPath == "" {
		config.TelemetryPath = "/metrics"
	}
	if config.MaxRequests == 0 {
		config.MaxRequests = 40
	}
	if config.Breakdown == nil {
		config.Breakdown = BreakdownLabels()
	}
	if signals == nil {
		signals = allSignals()
	}
	past := history.New(30 * time.Minute)
	if snapshot != nil {
		past.Record(snapshot)
	}
	latest := func() *workload.Snapshot { return snapshot }
	return must(New(config, Content{
		Process: &self.Meter{}, History: past, Postmortems: postmortem.New(past, processes.Config{}), Processes: processes.Config{Paths: procfs.Paths{Proc: tb.TempDir(), Cgroup: tb.TempDir()}, Latest: latest},
		Latest: latest, Scraped: func(string) {}, Step: time.Second, Signals: signals,
		Collector: collector.New(latest, collector.Options{Signals: SnapshotSignals(allSignals())}),
	}, log.NewNopLogger()))
}

// newRequest takes headers as name, value, ….
func newRequest(method, target string, headers ...string) *http.Request {
	request := httptest.NewRequest(method, target, nil)
	for header := range slices.Chunk(headers, 2) {
		request.Header.Add(header[0], header[1])
	}
	return request
}

func serve(server *Server, request *http.Request) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	server.ServeHTTP(reply, request)
	return reply
}

func get(server *Server, target string, headers ...string) *httptest.ResponseRecorder {
	return serve(server, newRequest(http.MethodGet, target, headers...))
}
