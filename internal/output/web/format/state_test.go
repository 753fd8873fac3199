package format

import (
	"bufio"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/workloadexporter/workload_exporter/collector"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

func TestStateHasAKeyForEveryMetric(t *testing.T) {
	snapshot := &workload.Snapshot{Time: time.Now(), Step: time.Hour, Apps: []runs.Counters{{}}, Workloads: []workload.Workload{{Target: &workload.Target{}}}}
	snapshot.Groups, snapshot.Rest = []workload.Group{{}}, []workload.Rest{{}}
	snapshot.Jobs = []workload.Job{{Timer: workload.Timer{Target: &workload.Target{}}}}
	snapshot.Space = workload.Space{Volumes: []workload.Volume{{}}, Storages: []workload.Storage{{}}}
	var options collector.Options
	for _, group := range collector.Groups() {
		options.Signals = append(options.Signals, group.Signal)
	}
	var document strings.Builder
	w := bufio.NewWriter(&document)
	state := State{Snapshot: snapshot, Values: collector.New(nil, options).View(snapshot)}
	if err := errors.Join(state.Encode(w), w.Flush()); err != nil {
		t.Fatal(err)
	}
	for _, metric := range collector.Metrics() {
		if strings.Contains(metric.Help, `Only for id="/"`) {
			continue // /state has no parents.
		}
		if key := metric.Name + string(partsOf(metric.Type)[0]); !strings.Contains(document.String(), `"`+key+`":`) {
			t.Errorf("/state lacks %s: add its scope to the lists of State.Encode, and an item to this test's snapshot", key)
		}
	}
}

func TestValuesKeepLabelsThatAreNamedLikeFields(t *testing.T) {
	m := &dto.Metric{Gauge: &dto.Gauge{Value: new(1.0)}, Label: []*dto.LabelPair{
		{Name: new("kind"), Value: new("b")}, {Name: new("name"), Value: new("a")}, {Name: new("namespace"), Value: new("c")},
	}}
	got := appendValues(nil, slices.Values([]*dto.MetricFamily{{Name: new("m"), Type: dto.MetricType_GAUGE.Enum(), Metric: []*dto.Metric{m}}}))
	if want := `{"m":[{"kind":"b","name":"a","namespace":"c","value":1}]}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
