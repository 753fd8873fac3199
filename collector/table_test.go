package collector

import (
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"

	"github.com/workloadexporter/workload_exporter/workload"
)

func TestEveryRowsLabelsFitEveryOutput(t *testing.T) {
	for _, f := range table() {
		if len(slices.Compact(slices.Clone(f.labels))) < len(f.labels) {
			t.Errorf("%s has a label twice, as its own and as its items': %q", f.name, f.labels)
		}
		// The JSON formats put a series' labels beside these keys.
		for _, key := range []string{"le", "timestamp", "value"} {
			if slices.Contains(f.labels, key) {
				t.Errorf("%s must give its label %q another name", f.name, key)
			}
		}
		for i, feed := range f.from {
			if !slices.Equal(feed.identity.names, f.from[0].identity.names) || f.feedOf(feed.scope) != &f.from[i] {
				t.Errorf("the lists of %s must have the same labels, and each its own scope", f.name)
			}
		}
	}
}

// This row has all that a row may: several lists, many labels, and labels that are also fields of /state.
func TestARowKeepsItsOwnLabelsWhateverTheirNumberAndNames(t *testing.T) {
	sources := labelledBy(
		list[workload.SourceStatus]{scope: "sources", items: func(s *workload.Snapshot) []workload.SourceStatus { return s.Sources[:1] }},
		[]string{"containerID"},
		func(_ *workload.Snapshot, status *workload.SourceStatus) string { return status.Name },
		func(names []string, name string) labelSet { return newLabels(names, name) })
	s := snapshotOf(1)
	s.Workloads[0].ID = "w"
	c := of(s)
	c.families = []*family{newFamily(workload.InfoSignal, row{name: "m", kind: gauge, by: []string{"namespace", "name", "kind"}, from: slices.Concat(
		workloads.only("containerID").each(func(e *emitter, _ *workload.Workload) { e.number(1, "a", "b", "c") }),
		sources.each(func(e *emitter, _ *workload.SourceStatus) { e.number(2, "d", "e", "f") }))})}

	const head = "# HELP m \n# TYPE m gauge\n"
	gather(t, c)
	if got, want := scrape(t, c), head+`m{containerID="w",kind="c",name="b",namespace="a"} 1`+"\n"+`m{containerID="docker",kind="f",name="e",namespace="d"} 2`+"\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	var byItem strings.Builder
	for _, families := range c.FamiliesByItem(WorkloadScope) {
		for family := range families {
			_, err := expfmt.MetricFamilyToText(&byItem, family)
			must(t, err)
		}
	}
	if want := head + `m{kind="c",name="b",namespace="a"} 1` + "\n"; byItem.String() != want {
		t.Errorf("by item, got\n%swant\n%s", &byItem, want)
	}
}
