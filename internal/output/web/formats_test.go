package web

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/workloadexporter/workload_exporter/collector"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

func expectSameValues(t *testing.T, format string, got, want map[string]float64) {
	t.Helper()
	for key, value := range want {
		if other, ok := got[key]; !ok || other != value {
			t.Fatalf("%s: %s is %v (there: %t), want %v", format, key, other, ok, value)
		}
	}
	for key := range got {
		if _, ok := want[key]; !ok {
			t.Fatalf("%s has the extra series %s", format, key)
		}
	}
}

// asVarz applies the documented rules to the series of the metric table.
func asVarz(all series) map[string]float64 {
	plain := map[model.LabelValue]bool{}
	for _, metric := range collector.Metrics() {
		plain[model.LabelValue(metric.Name)] = metric.Type.String() != "HISTOGRAM" && !strings.HasSuffix(metric.Name, "_info")
	}
	values := map[string]float64{}
	for _, sample := range all {
		labels := sample.Metric.Clone()
		name := labels[model.MetricNameLabel]
		delete(labels, model.MetricNameLabel)
		var parts []string
		if id, ok := labels["containerID"]; ok {
			parts = append(parts, string(id))
			for _, implied := range []model.LabelName{"containerID", "hostname", "appname", "entrypoint", "orchestrator", "labels", "pod", "owner_kind"} {
				delete(labels, implied)
			}
			if name != "workload_state" {
				delete(labels, "namespace")
			}
		} else if _, ofApp := labels["appname"]; ofApp && labels["namespace"] == "" {
			delete(labels, "namespace")
		}
		for _, label := range slices.Sorted(maps.Keys(labels)) {
			parts = append(parts, string(labels[label]))
		}
		if plain[name] {
			values[string(name)+" "+strings.Join(parts, "_")] = float64(sample.Value)
		}
	}
	return values
}

// expectStateHas checks that the values of /state and the series are the same, one for one.
func expectStateHas(t *testing.T, state object, all series) {
	t.Helper()
	unmatched := maps.Clone(all)
	claim := func(values any, owns func(model.Metric) bool) {
		owned := map[model.LabelValue][]string{}
		for key, sample := range unmatched {
			if name := sample.Metric[model.MetricNameLabel]; owns(sample.Metric) {
				owned[name] = append(owned[name], key)
			}
		}
		for name, value := range values.(object) {
			var entries []object
			switch value := value.(type) {
			case float64:
				entries = []object{{"value": value}}
			case []any:
				entries = objects(value)
			}
			for _, entry := range entries {
				matches := slices.DeleteFunc(slices.Clone(owned[model.LabelValue(name)]), func(key string) bool {
					labels := model.LabelSet(all[key].Metric)
					return !labels.Merge(model.LabelSet(labelsOf(name, entry, "value"))).Equal(labels)
				})
				if len(matches) != 1 || float64(all[matches[0]].Value) != entry["value"] {
					t.Fatalf("/state has %s %v, which matches %q", name, entry, matches)
				}
				delete(unmatched, matches[0])
			}
		}
	}
	is := func(label model.LabelValue, field any) bool { return string(label) == field }
	for _, w := range objects(state["workloads"]) {
		claim(w["values"], func(m model.Metric) bool {
			if id, ok := m["containerID"]; ok {
				return is(id, w["id"])
			}
			return is(m["id"], w["cgroup"])
		})
	}
	for _, app := range objects(state["apps"]) {
		claim(app["values"], func(m model.Metric) bool {
			return is(m["appname"], app["appname"]) && is(m["entrypoint"], app["entrypoint"]) && is(m["orchestrator"], app["orchestrator"])
		})
	}
	for _, item := range slices.Concat(objects(state["groups"]), objects(state["rest"])) {
		claim(item["values"], func(m model.Metric) bool { return is(m["cgroup"], item["cgroup"]) })
	}
	claim(state["node"].(object)["values"], func(model.Metric) bool { return true })
	for key := range unmatched {
		t.Fatalf("/state lacks %s", key)
	}
}

// expectOutputsAgree returns the series on which all outputs of a snapshot agree.
func expectOutputsAgree(t *testing.T, snapshot *workload.Snapshot) series {
	t.Helper()
	server := newTestServer(t, Config{}, snapshot, SnapshotSignals(allSignals())...)
	all := readPrometheus(t, server, "/metrics", textType)
	for _, contentType := range []string{stargateText, openMetrics, protobufType} {
		expectSameValues(t, contentType, readPrometheus(t, server, "/metrics", contentType).values(), all.values())
	}
	expectSameValues(t, "JSON", readJSON(t, server, "/metrics").values(), all.values())
	expectSameValues(t, "varz", readVarz(t, server, varzPath), asVarz(all))
	expectStateHas(t, readState(t, server, statePath), all)
	return all
}

func TestEveryFormatHasTheCollectorsValues(t *testing.T) {
	snapshot := sampleNode(t, 3)
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(newTestServer(t, Config{}, snapshot).content.Collector)
	gathered := series{}
	for _, sample := range must(expfmt.ExtractSamples(&expfmt.DecodeOptions{}, must(registry.Gather())...)) {
		gathered.add(t, sample.Metric, float64(sample.Value))
	}
	if len(gathered) < 300 {
		t.Fatalf("only %d series to compare", len(gathered))
	}
	expectSameValues(t, "text", expectOutputsAgree(t, snapshot).values(), gathered.values())
}

func FuzzAnyNameReachesEveryOutput(f *testing.F) {
	for _, seed := range []string{"a b:c", `"},{\`, "line\nbreak\r", "\xff\xfe", "\ufffdff", "\x1b[2J\x00", "<script>", "%41_", "数据库\u2028", "# EOF", "value"} {
		f.Add(seed)
	}
	original := sampleNode(f, 2)
	f.Fuzz(func(t *testing.T, name string) {
		snapshot := *original
		snapshot.Node.Hostname = name
		snapshot.Workloads, snapshot.Apps = slices.Clone(snapshot.Workloads[1:]), slices.Clone(snapshot.Apps)
		w := &snapshot.Workloads[0]
		w.Target = &workload.Target{
			App: workload.App{Appname: "z" + name, Entrypoint: name, Orchestrator: "docker"},
			ID:  "z" + name, Kind: workload.Container, Cgroup: "/z" + name,
			Name: name, Image: name, Namespace: name, Labels: []workload.Label{{Key: "k" + name, Value: name}},
		}
		w.NICs, w.Devices = slices.Clone(w.NICs), slices.Clone(w.Devices)
		w.NICs[0].Name, w.Devices[0].Name = "z"+name, "z"+name
		w.Gaps = []workload.Gap{{Subject: workload.IOSubject, Reason: name, Cure: name}}
		snapshot.Apps[len(snapshot.Apps)-1].App = w.App

		want := model.LabelValue(text.Valid("z" + name))
		for _, sample := range expectOutputsAgree(t, &snapshot) {
			if m := sample.Metric; m["containerID"] == want && m["appname"] == want && m["nic"] == want {
				return
			}
		}
		t.Errorf("no series has the name %q", want)
	})
}

func TestTheExportersOwnMetricsAreInEveryFormat(t *testing.T) {
	server := newTestServer(t, Config{}, nil)
	get(server, readyPath)
	const notReady = `{http_method="GET", response_code="503", url="/-/ready", url_template="/-/ready"}`
	for format, read := range map[string]series{
		"text":        readPrometheus(t, server, "/metrics", textType),
		"OpenMetrics": readPrometheus(t, server, "/metrics", openMetrics),
		"protobuf":    readPrometheus(t, server, "/metrics", protobufType),
		"JSON":        readJSON(t, server, "/metrics"),
	} {
		for _, key := range []string{
			"go_goroutines", "go_gc_duration_seconds_count", "process_open_fds",
			"workload_exporter_http_requests_total" + notReady, "workload_exporter_http_response_size_bytes_count" + notReady,
		} {
			if read[key] == nil {
				t.Errorf("%s lacks %s", format, key)
			}
		}
	}
	expect(t, "varz", readVarz(t, server, varzPath)["workload_exporter_http_requests_total GET_503_/-/ready_/-/ready"], 1)
}

func TestCompression(t *testing.T) {
	server := newTestServer(t, Config{}, sampleNode(t, 8), workload.EruSignal, workload.CAdvisorSignal)
	plain := body(t, server, "/metrics")
	for accepted, want := range map[string]string{
		"gzip": "gzip", "zstd": "zstd", "br, GZIP;q=0.5, zstd;q=0.6": "zstd", "*": "gzip", "gzip;q=0, *": "zstd",
		"br": "", "gzip;q=0": "", "identity, gzip;q=0.5": "", "\x00;=": "",
	} {
		for range 2 { // The second reply goes through a pipeline that was used before.
			reply := get(server, "/metrics", "Accept-Encoding", accepted)
			expect(t, accepted, reply.Header().Get("Content-Encoding"), want)
			unpacked := reply.Body.Bytes()
			switch want {
			case "gzip":
				unpacked = must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(unpacked)))))
			case "zstd":
				unpacked = must(zstd.DecodeTo(nil, unpacked))
			}
			if string(unpacked) != plain || want != "" && reply.Body.Len() > len(plain)/4 {
				t.Errorf("%s: %d bytes unpack to %d, want the %d of the plain reply", accepted, reply.Body.Len(), len(unpacked), len(plain))
			}
		}
	}
}
