// Package deploy_test checks the files under deploy/, and what `make dist` builds, with real programs.
package deploy_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func deployPath(t *testing.T, name string) string {
	t.Helper()
	return filepath.Join(harness.Root(t), "deploy", name)
}

func readDeployed(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(deployPath(t, name))
	harness.Must(t, err)
	return string(text)
}

func TestRulesFireAndKeepQuiet(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(deployPath(t, "prometheus"), "alerts*_test.yml"))
	harness.Must(t, err)
	var cases string
	for _, file := range files {
		harness.Run(t, "promtool", "test", "rules", file)
		cases += readDeployed(t, "prometheus/"+filepath.Base(file))
	}
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(readDeployed(t, "prometheus/alerts.yml"), -1) {
		if !strings.Contains(cases, "- alertname: "+alert[1]+"\n") || !strings.Contains(cases, "{alertname: "+alert[1]+",") {
			t.Errorf("%s needs a case in which it fires and one in which it does not", alert[1])
		}
	}
}

type dashboard struct {
	Templating struct {
		List []struct{ Type, Name, Query, AllValue string }
	}
	Panels []struct {
		Type, Title string
		Targets     []struct{ Expr, LegendFormat string }
	}
}

func TestDashboardAndRulesFindData(t *testing.T) {
	var board dashboard
	harness.Must(t, json.Unmarshal([]byte(readDeployed(t, "grafana/dashboards/workloads.json")), &board))

	// Prometheus goes first, to see the lifecycle counters at zero.
	address := harness.FreeAddress(t)
	prometheus := harness.StartPrometheus(t, strings.NewReplacer(
		"workload-exporter:9753", address, "15s", "1s", "alerts.yml", deployPath(t, "prometheus/alerts.yml"), "sizing.yml", quickSizingRules(t),
	).Replace(readDeployed(t, "prometheus/prometheus.yml")))
	prometheus.AwaitQuery(t, "up")
	harness.StartExporterWith(t, harness.Options{Address: address, Args: []string{"--demo", "--collector.descriptors", "--collector.disk", "--metrics.step=1s", "--collector.lifecycle.hold=5s"}})

	// Each choice is one way to set all the variables.
	choices := [][]string{{"$__rate_interval", "1m", "$__range", "1h"}}
	labelValues := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	for _, variable := range board.Templating.List {
		if variable.Type != "query" {
			continue
		}
		if variable.AllValue != "" {
			for i := range choices {
				choices[i] = append(choices[i], "$"+variable.Name, variable.AllValue)
			}
			continue
		}
		call, chosen := labelValues.FindStringSubmatch(variable.Query), choices[0]
		choices = nil
		for _, option := range prometheus.AwaitQuery(t, strings.NewReplacer(chosen...).Replace(call[1])) {
			choices = append(choices, slices.Concat(chosen, []string{"$" + variable.Name, strings.ReplaceAll(option.Labels[call[2]], `\`, `\\`)}))
		}
	}

	queries := 0
	for _, panel := range board.Panels {
		if panel.Type != "row" && len(panel.Targets) == 0 {
			t.Errorf("%s has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			queries++
			harness.Eventually(t, func() error {
				for _, choice := range choices {
					if samples := prometheus.Query(t, strings.NewReplacer(choice...).Replace(target.Expr)); hasLegend(samples, target.LegendFormat) {
						return nil
					}
				}
				return fmt.Errorf("%s: %s gives nothing with the labels of %q", panel.Title, target.Expr, target.LegendFormat)
			})
		}
	}
	t.Logf("%d queries gave data", queries)

	// promtool's cases make up their series, so they cannot tell that a name is wrong.
	for _, name := range regexp.MustCompile(`[^:](workload_[a-z]+_\w+)`).FindAllStringSubmatch(readDeployed(t, "prometheus/alerts.yml")+readDeployed(t, "prometheus/sizing.yml"), -1) {
		prometheus.AwaitQuery(t, name[1])
	}
	prometheus.AwaitQuery(t, `ALERTS{alertname="WorkloadOOMKilled", alertstate="firing", appname!=""}`)
}

// hasLegend reports whether there are samples, and whether each label that the legend names is on one of them.
func hasLegend(samples harness.Samples, legend string) bool {
	for _, label := range regexp.MustCompile(`{{(\w+)}}`).FindAllStringSubmatch(legend, -1) {
		// Many workloads have no entrypoint.
		if label[1] != "entrypoint" && len(samples.Select("", label[1], "")) == len(samples) {
			return false
		}
	}
	return len(samples) > 0
}
