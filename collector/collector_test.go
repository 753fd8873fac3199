package collector

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"go.uber.org/goleak"

	"github.com/workloadexporter/workload_exporter/internal/golden"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func allCollectors() []workload.Signal { return collectorsWhere(func(Group) bool { return true }) }

func defaultCollectors() []workload.Signal {
	return collectorsWhere(func(g Group) bool { return g.Default })
}

func collectorsWhere(wanted func(Group) bool) (names []workload.Signal) {
	for _, g := range Groups() {
		if wanted(g) {
			names = append(names, g.Signal)
		}
	}
	return names
}

func of(s *workload.Snapshot, on ...workload.Signal) *Collector {
	return New(func() *workload.Snapshot { return s }, Options{Signals: on})
}

func scrape(tb testing.TB, c *Collector) string {
	tb.Helper()
	var out strings.Builder
	for family := range Stream(c) {
		_, err := expfmt.MetricFamilyToText(&out, family)
		must(tb, err)
	}
	return out.String()
}

// gather goes through a registry that checks every series against its description and against all others.
func gather(t *testing.T, c *Collector) []*dto.MetricFamily {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	must(t, registry.Register(c))
	families, err := registry.Gather()
	must(t, err)
	return families
}

func sortedLines(text string) []string {
	return slices.Sorted(strings.Lines(text))
}

func TestGoldenScrape(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := scrape(t, of(fullSnapshot(), allCollectors()...))
		golden.Match(t, "testdata/scrape.txt", got)
		for _, metric := range Metrics() {
			if !strings.Contains(got, "# TYPE "+metric.Name+" ") {
				t.Errorf("the golden scrape has no %s: give it a value in snapshot_test.go", metric.Name)
			}
		}
	})
}

func TestStreamAndARegistryAgree(t *testing.T) {
	for _, g := range Groups() {
		c := of(fullSnapshot(), g.Signal)
		var gathered bytes.Buffer
		for _, family := range gather(t, c) {
			_, err := expfmt.MetricFamilyToText(&gathered, family)
			must(t, err)
		}
		if streamed := scrape(t, c); streamed == "" || !slices.Equal(sortedLines(streamed), sortedLines(gathered.String())) {
			t.Errorf("%s: Stream gave\n%s\nand the registry\n%s", g.Signal, streamed, &gathered)
		}
	}
}

func TestThereAre27EruGauges(t *testing.T) {
	if count := len(gather(t, of(fullSnapshot(), workload.EruSignal))); count != 27 {
		t.Errorf("there are %d", count)
	}
}

func TestOurOwnNamesFollowTheConventions(t *testing.T) {
	ours := slices.DeleteFunc(allCollectors(), func(s workload.Signal) bool { return s == workload.EruSignal || s == workload.CAdvisorSignal })
	problems, err := testutil.CollectAndLint(of(fullSnapshot(), ours...))
	must(t, err)
	for _, problem := range problems {
		if !strings.Contains(problem.Text, "camelCase") { // containerID
			t.Errorf("%s: %s", problem.Metric, problem.Text)
		}
	}
}

func TestUnknownIsAbsent(t *testing.T) {
	s := &workload.Snapshot{Time: time.Now(), Step: time.Hour, Apps: []runs.Counters{{}}, Workloads: []workload.Workload{{
		Target: &workload.Target{ID: "a"}, NICs: []workload.NIC{{Name: "lo"}},
		// No limit, and no known size of the node.
		Memory: workload.Memory{Current: n(1), Max: n(procfs.Unlimited), Limit: n(procfs.Unlimited)},
	}}}
	var names []string
	for family := range Stream(of(s, allCollectors()...)) {
		if !strings.HasPrefix(family.GetName(), "workload_exporter_") {
			names = append(names, family.GetName())
		}
	}
	const want = "container_health_state container_last_seen container_memory_usage_bytes container_scrape_error container_spec_memory_limit_bytes " +
		"machine_scrape_error mem_usage workload_info workload_state"
	if strings.Join(names, " ") != want {
		t.Errorf("got %v, want %s", names, want)
	}
}

func TestAStaleSnapshotLeavesOnlyTheExportersOwnSeries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := fullSnapshot()
		time.Sleep(3*s.Step + 1)
		if got, want := scrape(t, of(s, allCollectors()...)), scrape(t, of(s, workload.ExporterSignal, workload.CAdvisorSignal)); got != want || !strings.Contains(got, "workload_exporter_") {
			t.Errorf("got\n%s", got)
		}
		if got := scrape(t, of(s, workload.CAdvisorSignal)); strings.Count(got, "_scrape_error 1\n") != 2 || strings.Count(got, "# TYPE") != 2 {
			t.Errorf("of cAdvisor's names, want only the two errors, got\n%s", got)
		}
	})
	if got := scrape(t, of(nil, allCollectors()...)); got != "" {
		t.Errorf("before the first step:\n%s", got)
	}
}

func TestAViewOnlyNarrows(t *testing.T) {
	s := fullSnapshot()
	c := of(nil, workload.PIDsSignal, workload.CPUSignal)
	if got, want := scrape(t, c.View(s, workload.PIDsSignal, workload.IOSignal)), scrape(t, of(s, workload.PIDsSignal)); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := scrape(t, c.View(s, workload.IOSignal)); got != "" {
		t.Errorf("a collector that is off gave\n%s", got)
	}
}

func TestLabelsFollowARenameAndANewOwner(t *testing.T) {
	before, after := fullSnapshot(), fullSnapshot()
	after.Workloads[0].Name = "renamed"
	after.Workloads[1].Target, after.Workloads[1].Network = before.Workloads[1].Target, "another"
	c := of(before, workload.InfoSignal)
	old := scrape(t, c)
	if got := scrape(t, c.View(after)); !strings.Contains(got, `name="renamed"`) || !strings.Contains(got, `network="another"`) || scrape(t, c) != old {
		t.Errorf("got\n%s", got)
	}
}

func TestTimestampsAreOnWorkloadsCountersAlone(t *testing.T) {
	s := fullSnapshot()
	s.Inactive = nil // Nothing is read of them.
	perWorkload := map[string]bool{}
	for _, metric := range Metrics() {
		perWorkload[metric.Name] = metric.PerWorkload
	}
	for _, family := range gather(t, New(func() *workload.Snapshot { return s }, Options{Signals: defaultCollectors(), CounterTimestamps: true})) {
		var want int64
		if strings.HasPrefix(family.GetName(), "workload_network_") {
			want = s.Workloads[0].NICReadTime.UnixMilli()
		} else if family.GetType() == counter && (perWorkload[family.GetName()] || strings.HasPrefix(family.GetName(), "workload_group_")) {
			want = s.Workloads[0].ReadTime.UnixMilli()
		}
		if got := family.GetMetric()[0].GetTimestampMs(); got != want {
			t.Errorf("%s has the timestamp %d, want %d", family.GetName(), got, want)
		}
	}
}

func TestABadValueIsDroppedAndCounted(t *testing.T) {
	s := fullSnapshot()
	s.Workloads[0].CPU.Rates.OfNode = f(math.NaN())
	got := scrape(t, of(s, workload.EruSignal, workload.ExporterSignal))
	if strings.Contains(got, "NaN") || !strings.Contains(got, "workload_exporter_dropped_series_total 1\n") {
		t.Errorf("got\n%s", got)
	}
}

func TestBytesThatAreNotUTF8StayDistinct(t *testing.T) {
	s := fullSnapshot()
	for i, odd := range []string{"\xff", "\xfe"} {
		w := &s.Workloads[i]
		*w = fullWorkload("a" + odd)
		w.Cgroup, w.Labels = "/"+odd, []workload.Label{{Key: odd, Value: odd}}
		w.NICs = []workload.NIC{{Name: "\xfe"}, {Name: "\xff"}, {Name: "\uFFFDff"}}
	}
	c := of(s, allCollectors()...)
	gather(t, c)
	if count := testutil.CollectAndCount(c, "workload_network_receive_bytes_total"); count != 6 {
		t.Errorf("%d series, want 6", count)
	}
}

// Prometheus' OpenMetrics parser takes a NUL in an exemplar for the end of the input, and drops the scrape.
func TestANULReachesNoLabelOrExemplar(t *testing.T) {
	s := fullSnapshot()
	s.Apps = nil
	for i, name := range []string{"z\x00z", "z\uFFFD00z", "zz"} {
		w := &s.Workloads[i]
		*w = fullWorkload(name)
		w.Appname, w.Labels, w.NICs[0].Name = name, []workload.Label{{Key: name, Value: name}}, name
		s.Apps = append(s.Apps, runs.Counters{AppName: runs.AppName{App: w.App}, Starts: n(1)})
	}
	s.Node.Summary.CPU.Exemplars[0] = workload.Exemplar{ID: "z\x00z", Appname: "z\x00z"}
	var out strings.Builder
	for _, family := range gather(t, of(s, allCollectors()...)) { // The registry refuses duplicate series.
		_, err := expfmt.MetricFamilyToOpenMetrics(&out, family)
		must(t, err)
	}
	const names = "{appname=\"z\uFFFD00z\",containerID=\"z\uFFFD00z\""
	if got := out.String(); strings.Contains(got, "\x00") || !strings.Contains(got, "# "+names) || !strings.Contains(got, "workload_pids"+names) {
		t.Errorf("want no NUL, and the exemplar spelled as its series, got\n%s", got)
	}
}

func TestNativeHistogramsAndExemplars(t *testing.T) {
	s := fullSnapshot()
	s.Node.Summary.CPU.Exemplars[1].ID = strings.Repeat("é", 200)
	for _, family := range gather(t, of(s, workload.NodeSignal)) {
		if family.GetName() != "workload_node_cpu_usage_cores" {
			continue
		}
		h := family.GetMetric()[0].GetHistogram()
		got := fmt.Sprint(h.GetSchema(), h.GetZeroCount(), h.GetPositiveSpan()[0].GetOffset(), h.GetPositiveDelta(), len(h.GetExemplars()))
		if want := "3 1 8 [2] 2"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if labels := h.GetBucket()[1].GetExemplar().GetLabel(); len(labels) != 1 || labels[0].GetValue() != strings.Repeat("é", 128-len("containerID")) {
			t.Errorf("the long exemplar has the labels %v", labels)
		}
		return
	}
	t.Error("there is no such histogram")
}

// TestMain finds a Collect that is left waiting.
func TestALoopMayBeLeftEarly(t *testing.T) {
	c := of(snapshotOf(500), workload.EruSignal)
	var seen []string
	for family := range Stream(c) {
		seen = append(seen, family.GetName())
		break
	}
	for _, families := range c.FamiliesByItem(WorkloadScope) {
		for family := range families {
			seen = append(seen, family.GetName())
			break
		}
		break
	}
	if !slices.Equal(seen, []string{"bytes_recv", "bytes_recv"}) {
		t.Errorf("saw %q", seen)
	}
}

func TestAFaultyRowPanicsInTheCallerAndNamesTheMetric(t *testing.T) {
	defer func() {
		if got := fmt.Sprint(recover()); got != `m has the labels ["a" "b"], but got 1 values` {
			t.Errorf("got %s", got)
		}
	}()
	c := of(snapshotOf(1))
	c.families = []*family{newFamily(workload.InfoSignal, row{name: "m", kind: gauge, by: []string{"a", "b"},
		from: ofNode(func(e *emitter, _ *workload.Snapshot) { e.number(1, "a") })})}
	scrape(t, c)
}

func TestAScrapeAllocatesByTheBlockAndNotByTheSeries(t *testing.T) {
	c := of(snapshotOf(500), defaultCollectors()...)
	series := 0
	allocations := testing.AllocsPerRun(3, func() {
		series = 0
		for family := range Stream(c) {
			series += len(family.GetMetric())
		}
	})
	if allocations > float64(series)/40 {
		t.Errorf("%v allocations for %d series", allocations, series)
	}
}

func BenchmarkScrape(b *testing.B) {
	for _, count := range []int{200, 2000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			c := of(snapshotOf(count), defaultCollectors()...)
			for b.Loop() {
				for family := range Stream(c) {
					_, err := expfmt.MetricFamilyToText(io.Discard, family)
					must(b, err)
				}
			}
		})
	}
}
