package adapter_test

import (
	"fmt"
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
		n := sourcetest.NewNode(t, func(c *adapter.Config) { c.LabelBytes = test.bytes })
		var target workload.Target
		if test.exclude {
			n.Env.SetLabels(&target, labels)
		} else {
			n.Env.SetLabelsExcept(&target, labels, nil)
		}
		sourcetest.Equal(t, "labels", fmt.Sprint(target.Labels), test.want)
		sourcetest.Equal(t, "counted", n.Step().Refused("label_bytes") == 1, !strings.Contains(test.want, "z"))
	}
}

func BenchmarkGrowth(b *testing.B) {
	sourcetest.Growth(b, "labels", 50, labelsWork)
}

func labelsWork(b *testing.B, count int) func() {
	n, labels := sourcetest.NewNode(b, func(c *adapter.Config) { c.LabelBytes = 0 }), sourcetest.ManyLabels(count)
	return func() { n.Env.SetLabels(&workload.Target{}, labels) }
}
