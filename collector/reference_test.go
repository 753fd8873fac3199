package collector

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/golden"
)

const referenceIntroduction = `# Metrics

<!-- Written from the table in collector/ by: go test ./collector -update -->

This page lists every metric that the exporter takes from its snapshot of the node. Each heading is a collector, which
is a set of metrics with one switch. For example, ` + "`--no-collector.pids`" + ` turns the pids metrics off, and
` + "`--collector.cadvisor`" + ` turns cAdvisor's on. When the exporter does not know a value, it leaves the series out.

[Values](values.md) explains the labels and how to read the values. [Routes](routes.md#the-exporters-own-metrics) has
the metrics of the HTTP server, of statsd and OTLP, and of the Go runtime. The first collector below is for users of
[Eru](../from-eru.md), a scheduler of containers and VMs.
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
	for _, g := range collectors {
		rows := g.rows()
		fmt.Fprintf(&page, "\n## %s\n\n%s", g.Signal, g.Help)
		if !g.Default {
			page.WriteString(" Off by default.")
		}
		last := rows[len(rows)-1].from[0]
		common := last.identity.names
		if common != nil {
			fmt.Fprintf(&page, " The series of %s have the labels %s.", last.scope, quoted(common))
		}
		page.WriteString("\n\n| Metric | Type | More labels | Meaning |\n|---|---|---|---|\n")
		for _, r := range rows {
			labels := newFamily(g.Signal, r).labels
			more := slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return slices.Contains(common, label) })
			fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", r.name, strings.ToLower(r.kind.String()), quoted(more), r.help)
		}
	}
	golden.Match(t, "../docs/reference/metrics.md", page.String())
}

// Dashboards and alerts rest on every line of the file.
func TestPromisedMetricsStay(t *testing.T) {
	var offered []string
	for _, m := range Metrics() {
		offered = append(offered, fmt.Sprintf("%s %s %s {%s}", m.Signal, m.Name, strings.ToLower(m.Type.String()), strings.Join(m.Labels, ",")))
	}
	golden.Promised(t, "testdata/promised.txt", offered)
}
