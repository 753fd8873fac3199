package collector

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

const referenceIntroduction = `# Metrics

<!-- Written from the table in collector/ by: go test ./collector -update -->

Each heading is a collector, switched by ` + "`--collector.NAME` and `--no-collector.NAME`" + `. A value that is not known has no
series. [Signals](signals.md) explains the labels and how to read the values. [Outputs](outputs.md) has the metrics of
the HTTP server, the sinks and the Go runtime.
`

func quoted(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "`" + strings.Join(names, "`, `") + "`"
}

func TestTheReferenceIsUpToDate(t *testing.T) {
	var page strings.Builder
	page.WriteString(referenceIntroduction)
	for _, g := range groups {
		rows := g.rows()
		fmt.Fprintf(&page, "\n## %s\n\n%s", g.Signal, g.Help)
		if !g.Default {
			page.WriteString(" Off by default.")
		}
		var common []string
		if last := rows[len(rows)-1]; last.ofWorkload != nil {
			common = schemeLabels[last.scheme]
		} else if last.ofApp != nil {
			common = appLabels
		}
		if common != nil {
			fmt.Fprintf(&page, " A workload's series have the labels %s.", quoted(common))
		}
		page.WriteString("\n\n| Metric | Type | More labels | Meaning |\n|---|---|---|---|\n")
		for _, r := range rows {
			labels := table()[slices.IndexFunc(table(), func(f *family) bool { return f.name == r.name })].Labels
			more := slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return slices.Contains(common, label) })
			fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", r.name, strings.ToLower(r.kind.String()), quoted(more), r.help)
		}
	}
	matchesFile(t, "../docs/metrics.md", page.String())
}

// Lines are only ever added to the file, by hand: dashboards and alerts rest on every one of them.
func TestPromisedMetricsStay(t *testing.T) {
	promised, err := os.ReadFile("testdata/promised.txt")
	must(t, err)
	unmet := sortedLines(string(promised))
	for _, m := range Metrics() {
		line := fmt.Sprintf("%s %s %s {%s}\n", m.Signal, m.Name, strings.ToLower(m.Type.String()), strings.Join(m.Labels, ","))
		if i, found := slices.BinarySearch(unmet, line); found {
			unmet = slices.Delete(unmet, i, i+1)
		} else {
			t.Errorf("add to testdata/promised.txt: %s", line)
		}
	}
	for _, line := range unmet {
		t.Errorf("promised, but gone or changed: %s", line)
	}
}
