package adapter_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
)

func TestLabels(t *testing.T) {
	labels := map[string]string{"a": "1", "a.b": "2", "ERU_META": "x", "eru.build": "7", "traefik.auth": "hash", "z": "\xff"}
	for _, test := range []struct {
		exclude bool
		bytes   int
		want    string
	}{
		{true, 17, "[{a.b 2} {a 1} {z \xff}]"},
		{true, 16, "[{a.b 2} {a 1}]"}, // The last byte takes five once it is made valid.
		{true, 4, "[]"},
		{false, 0, "[{a.b 2} {a 1} {traefik.auth hash} {z \xff}]"},
	} {
		n := sourcetest.NewNode(t, func(c *adapter.Config) { c.LabelBytes, c.Labels.Include = test.bytes, regexp.MustCompile(".*") })
		var target workload.Target
		if test.exclude {
			n.Env.SetLabels(&target, labels)
		} else {
			n.Env.SetEruLabels(&target, labels)
		}
		sourcetest.Equal(t, "labels", fmt.Sprint(target.Labels), test.want)
		sourcetest.Equal(t, "counted", n.Step().Refused("label_bytes") == 1, !strings.Contains(test.want, "z"))
	}
}

func TestOnlyAllowedLabelsAreReported(t *testing.T) {
	labels := map[string]string{}
	for key := range strings.FieldsSeq(`com.docker.compose.project com.docker.compose.project.working_dir homepage.widget.key
		ofelia.job-exec.dump.command org.opencontainers.image.url org.opencontainers.image.version team x.com.docker.compose.service`) {
		labels[key] = ""
	}
	const names, others = "com.docker.compose.project org.opencontainers.image.version", "homepage.widget.key ofelia.job-exec.dump.command team x.com.docker.compose.service"
	byDefault, all := regexp.MustCompile(adapter.DefaultLabelInclude), regexp.MustCompile(".*")
	for _, test := range []struct {
		filter             adapter.LabelFilter
		reported, heldBack string
	}{
		{adapter.LabelFilter{Include: byDefault, ExcludeTools: true}, names, others},
		{adapter.LabelFilter{ExcludeTools: true}, "", names + " " + others},
		{adapter.LabelFilter{Include: all, ExcludeTools: true}, names + " " + others, ""},
		{adapter.LabelFilter{Include: all, Exclude: regexp.MustCompile(`^[a-s]`)}, "team x.com.docker.compose.service", ""},
	} {
		var reported, heldBack []string
		test.filter.OnHeldBack = func(key string) { heldBack = append(heldBack, key) }
		var target workload.Target
		adapter.NewEnv(adapter.Config{Labels: test.filter}).SetLabels(&target, labels)
		for _, label := range target.Labels {
			reported = append(reported, label.Key)
		}
		sorted := func(keys []string) string { return strings.Join(slices.Sorted(slices.Values(keys)), " ") }
		sourcetest.Equal(t, "reported", sorted(reported), sorted(strings.Fields(test.reported)))
		sourcetest.Equal(t, "held back", sorted(heldBack), sorted(strings.Fields(test.heldBack)))
	}
}

func BenchmarkGrowth(b *testing.B) {
	sourcetest.Growth(b, "labels", 50, labelsWork)
}

func labelsWork(b *testing.B, count int) func() {
	n, labels := sourcetest.NewNode(b, func(c *adapter.Config) { c.LabelBytes, c.Labels.Include = 0, regexp.MustCompile(".*") }), sourcetest.ManyLabels(count)
	return func() { n.Env.SetLabels(&workload.Target{}, labels) }
}
