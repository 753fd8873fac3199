package dockerapi_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/dockerapi"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/procfs"
)

// offlineNode has one runtime, whose events are those that the client is handed.
func offlineNode(tb testing.TB) (n *sourcetest.Node, d dockerapi.Offline) {
	n = sourcetest.NewNodeOf(tb, []adapter.Runtime{{Name: "docker", New: func(e *adapter.Env) adapter.Adapter {
		d = dockerapi.NewOffline(e)
		return adapter.Adapter{Facts: d.TakeFacts}
	}}})
	return n, d
}

func TestEventFloodIsBounded(t *testing.T) {
	n, d := offlineNode(t)
	d.ApplyEvents(strings.NewReader(strings.Repeat(sourcetest.EngineEventLine("oom", sourcetest.IDA, ""), limits.MaxEvents+5)))
	f := n.Step()
	sourcetest.Equal(t, "kept", len(f.Reports), limits.MaxEvents)
	sourcetest.Equal(t, "dropped", f.Refused("daemon_events"), 5)
}

func FuzzEngineReplies(f *testing.F) {
	f.Add([]byte(sourcetest.EngineEventLine("start", sourcetest.IDA, `"name": "web"`) + sourcetest.EngineEventLine("die", sourcetest.IDA, `"exitCode": "1"`)))
	f.Add([]byte(`[{"Id": "` + sourcetest.IDA + `", "Names": ["/web"], "Status": "Up (healthy)", "Labels": {"a": "b"}}]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		d := dockerapi.NewOffline(adapter.NewEnv(adapter.Config{Paths: procfs.Paths{Cgroup: "/dev/null"}}))
		_ = d.TakeList(bytes.NewReader(data))
		for _, w := range d.Inactive() {
			sourcetest.Equal(t, "has an id", text.IsContainerID(w.ID), true)
		}
		d.ApplyEvents(bytes.NewReader(data))
		for _, e := range d.TakeFacts().Reports {
			if !text.IsContainerID(e.ID) || e.Appname == "" {
				t.Fatalf("an event of %+v", e)
			}
		}
	})
}

func BenchmarkGrowth(b *testing.B) {
	sourcetest.Growth(b, "docker_containers", 200, listWork)
	sourcetest.Growth(b, "docker_events", 200, eventsWork)
}

func listWork(b *testing.B, count int) func() {
	_, d := offlineNode(b)
	list := "[" + sourcetest.Numbered(count, ",", func(id string) string {
		return `{"Id": "` + id + `", "Names": ["/web"], "Image": "web:1", "Status": "Up 2 hours", "Labels": {"team": "pay"}}`
	}) + "]"
	return func() {
		sourcetest.Must(b, d.TakeList(strings.NewReader(list)))
	}
}

func eventsWork(b *testing.B, count int) func() {
	n, d := offlineNode(b)
	events := sourcetest.Numbered(count, "", func(id string) string { return sourcetest.EngineEventLine("oom", id, `"name": "web"`) })
	return func() {
		d.ApplyEvents(strings.NewReader(events))
		sourcetest.Equal(b, "events", len(n.Discover().Reports), count)
	}
}
