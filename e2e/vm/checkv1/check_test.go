//go:build guest && full

package checkv1

import (
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

func TestCheckNamesTheCureForCgroupV1(t *testing.T) {
	inguest.ExpectCheck(t, []string{harness.Binary(t), "check"}, 1, "no v2 in /sys/fs/cgroup", "systemd.unified_cgroup_hierarchy=1")
}
