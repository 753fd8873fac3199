package push_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// A node is an exporter under --demo, and every /state that the test has seen of it.
type node struct {
	*harness.Exporter
	hostname string
	// states are by their time, in milliseconds.
	states map[int64]state
}

type state struct {
	Time     time.Time
	Exporter struct {
		OpenFiles     float64 `json:"open_files"`
		ResidentBytes float64 `json:"resident_bytes"`
	}
	Node      struct{ Values values }
	Workloads []struct {
		ID, Appname, Entrypoint string
		Values                  values
	}
}

type values map[string]json.RawMessage

func startNode(t *testing.T, hostname string, env []string, args ...string) *node {
	t.Helper()
	return &node{hostname: hostname, states: map[int64]state{}, Exporter: harness.StartExporterWith(t, harness.Options{
		Args: append(args, "--demo", "--metrics.step=1s", "--node.hostname="+hostname),
		Env:  append(env, "OTEL_METRIC_EXPORT_INTERVAL=1000"),
	})}
}

func (n *node) poll(t *testing.T, query string) {
	t.Helper()
	var s state
	harness.Must(t, json.Unmarshal(n.Get(t, "/state"+query), &s))
	n.states[s.Time.UnixMilli()] = s
}

// samples flattens the values. Unknown ones are left out.
func (v values) samples(t *testing.T) harness.Samples {
	t.Helper()
	var samples harness.Samples
	for name, raw := range v {
		list := []map[string]json.RawMessage{{"value": raw}}
		if raw[0] == '[' {
			list = nil
			harness.Must(t, json.Unmarshal(raw, &list))
		}
		for _, fields := range list {
			if string(fields["value"]) == "null" {
				continue
			}
			sample := harness.Sample{Name: name, Labels: map[string]string{}}
			harness.Must(t, json.Unmarshal(fields["value"], &sample.Value))
			delete(fields, "value")
			for label, quoted := range fields {
				var value string
				harness.Must(t, json.Unmarshal(quoted, &value))
				sample.Labels[label] = value
			}
			samples = append(samples, sample)
		}
	}
	return samples
}
