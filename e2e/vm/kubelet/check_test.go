//go:build guest

package kubelet

import (
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

func TestCheckFindsKubernetesAndMissesNoName(t *testing.T) {
	t.Parallel()
	for _, e := range exporters {
		command := []string{harness.Binary(t), "check"}
		if e != asRoot {
			command = e.container(t).command("/workload_exporter", "check")
		}
		up := "up: kubernetes"
		if e.hasSocket {
			up += ", containerd"
		}
		if report := inguest.ExpectCheck(t, command, 0, "processes    visible", "(kubernetes ", up); strings.Contains(report, "down:") {
			t.Errorf("%s finds a runtime down", e.name)
		}
	}
}
