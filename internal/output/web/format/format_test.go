package format

import (
	"bufio"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

const everyKind = `# HELP a_cores Cores.
# TYPE a_cores histogram
a_cores_bucket{le="0.5"} 1
a_cores_bucket{le="+Inf"} 3
a_cores_sum 4.5
a_cores_count 3
# TYPE b_seconds summary
b_seconds{quantile="0.5"} 2
b_seconds_sum 7
b_seconds_count 2
# TYPE c_info gauge
c_info{version="1"} 1
# TYPE d_total counter
d_total{appname="x",containerID="z 1",dev="8:0",labels="k=v"} 67108864 1500
d_total{appname="x",containerID="a",dev="100%",labels="k=v"} 1e-7
# TYPE e gauge
e NaN
# TYPE f_stats gauge
f_stats{stat="sum2"} +Inf
f_stats{stat="n"} 2
f_stats{stat="sum"} 5
# TYPE g gauge
g{appname="a_b",entrypoint="c"} 1
g{appname="a",entrypoint="b_c"} 2
g{appname="a_d",entrypoint=""} 3
`

func encode(t *testing.T, encoder Encoder, input string) string {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	byName, err := parser.TextToMetricFamilies(strings.NewReader(input))
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	w := bufio.NewWriterSize(&out, 16)
	err = encoder(w, func(yield func(*dto.MetricFamily, time.Time) bool) {
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			if !yield(byName[name], time.Unix(60, 0)) {
				return
			}
		}
	})
	if err := errors.Join(err, w.Flush()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestVarz(t *testing.T) {
	const want = `d_total a_100%25:1e-07 z%201_8%3A0:67108864
e NaN
f_stats n:2 sum:5 sum2:+Inf
g a%5Fb_c:1 a_b%5Fc:2 a_d_:3
`
	if got := encode(t, Varz, everyKind); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestJSON(t *testing.T) {
	want := strings.ReplaceAll(`[{"name":"a_cores_bucket","description":"Cores.","type":"Counter","value":4,"metrics":[{@"le":"0.5","value":1},{@"le":"+Inf","value":3}]},
{"name":"a_cores_sum","description":"Cores.","type":"Counter","value":4.5},
{"name":"a_cores_count","description":"Cores.","type":"Counter","value":3},
{"name":"b_seconds_sum","description":"","type":"Counter","value":7},
{"name":"b_seconds_count","description":"","type":"Counter","value":2},
{"name":"c_info","description":"","type":"Gauge","value":1,"metrics":[{@"version":"1","value":1}]},
{"name":"d_total","description":"","type":"Counter","value":6.71088640000001e+07,"metrics":[`+
		`{"timestamp":"1970-01-01T00:00:01.500Z","appname":"x","containerID":"z 1","dev":"8:0","labels":"k=v","value":67108864},`+
		`{@"appname":"x","containerID":"a","dev":"100%","labels":"k=v","value":1e-07}]},
{"name":"e","description":"","type":"Gauge","value":null},
{"name":"f_stats","description":"","type":"Gauge","value":null,"metrics":[{@"stat":"sum2","value":null},{@"stat":"n","value":2},{@"stat":"sum","value":5}]},
{"name":"g","description":"","type":"Gauge","value":6,"metrics":[`+
		`{@"appname":"a_b","entrypoint":"c","value":1},{@"appname":"a","entrypoint":"b_c","value":2},{@"appname":"a_d","entrypoint":"","value":3}]}]
`, "@", `"timestamp":"1970-01-01T00:01:00.000Z",`)
	if got := encode(t, JSON, everyKind); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestOpenMetricsFamiliesDoNotClash(t *testing.T) {
	const input = "# TYPE a gauge\na 1\n# TYPE a_total counter\na_total 2\n# TYPE b_total counter\nb_total 3\n"
	const want = "# TYPE a gauge\na 1.0\n# TYPE a_total unknown\na_total 2.0\n# TYPE b counter\nb_total 3.0\n# EOF\n"
	if got := encode(t, OpenMetrics, input); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestRatesCountEachByteOnceAndNeverAPart(t *testing.T) {
	traffic := procfs.Some(procfs.Traffic[float64]{Received: procfs.Flow[float64]{Bytes: 100}, Sent: procfs.Flow[float64]{Bytes: 7}})
	io := procfs.Some(procfs.IO[float64]{ReadBytes: 1000, WrittenBytes: 30})
	w := workload.Workload{
		NICs:    []workload.NIC{{Name: "lo", PerSecond: traffic}, {Name: "eth0", PerSecond: traffic}, {Name: "eth1", PerSecond: traffic}},
		Devices: []workload.Device{{Name: "/dev/dm-0", Stacked: true, PerSecond: io}, {Name: "/dev/sda", PerSecond: io}},
	}
	w.CPU.Rates.Cores = procfs.Some(0.0)
	check := func(want string) {
		t.Helper()
		w.Target = &workload.Target{}
		r := describeRates(&w, nil)
		if got, err := json.Marshal([]*float64{r.CPUCores, r.ThrottledShare, r.NetworkReceiveBytes, r.NetworkTransmitBytes, r.IOReadBytes, r.IOWrittenBytes}); string(got) != want {
			t.Errorf("got %s, %v, want %s", got, err, want)
		}
	}
	check("[0,null,200,14,1000,30]")
	w.NICs, w.Devices = append(w.NICs, workload.NIC{Name: "new0"}), nil
	check("[0,null,null,null,null,null]")
}
