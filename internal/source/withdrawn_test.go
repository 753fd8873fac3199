package source_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
)

func wantWithdrawn(n *sourcetest.Node, reason workload.WithdrawalReason, cgroups ...string) {
	n.TB.Helper()
	var want []workload.Withdrawal
	for _, cgroup := range cgroups {
		want = append(want, workload.Withdrawal{Cgroup: cgroup, Reason: reason})
	}
	sourcetest.Equal(n.TB, "withdrawn", n.Step().Withdrawn, want)
}

func TestUnitIsWithdrawnForAsLongAsItYields(t *testing.T) {
	n := sourcetest.NewNode(t, func(c *adapter.Config) { c.Exclude = regexp.MustCompile(`^/unwanted`) })
	n.Mkdir("/ci.service/lxc.payload.job", "/unwanted.service/lxc.payload.other")
	wantWithdrawn(n, workload.Yielded, "/ci.service")
	wantWithdrawn(n, workload.Yielded, "/ci.service")
	n.Rmdir("/ci.service/lxc.payload.job")
	wantWithdrawn(n, workload.Yielded)
	n.Mkdir("/ci.service/lxc.payload.job")
	wantWithdrawn(n, workload.Yielded, "/ci.service")
	n.Rmdir("/ci.service")
	wantWithdrawn(n, workload.Yielded)
}

func TestWorkloadIsWithdrawnWhenItsNameFailsAFilter(t *testing.T) {
	n := sourcetest.NewNode(t, func(c *adapter.Config) { c.Sources = []string{"systemd"} })
	n.Mkdir("/a.service", "/ended.service")
	n.Step()
	n.Rmdir("/ended.service")
	n.WriteFile("/run/eru/workloads/a.json", `{"id": "a", "kind": "process", "cgroup": "/sys/fs/cgroup/a.service"}`)
	wantWithdrawn(n, workload.Filtered, "/a.service")
	wantWithdrawn(n, workload.Filtered)
}

func TestWorkloadIsWithdrawnWhenTheLimitDropsIt(t *testing.T) {
	n := sourcetest.NewNode(t, func(c *adapter.Config) { c.Limit = 1 })
	n.Mkdir("/a.service", "/b.service")
	// The cgroup with the lower inode comes first. It leaves for a step, so that the other has the one place.
	first, second := n.Step().Targets[0].Cgroup, "/a.service"
	if first == second {
		second = "/b.service"
	}
	sourcetest.Must(t, os.Rename(n.Root+"/cgroup"+first, n.Root+"/aside"))
	sourcetest.Equal(t, "reported", n.Step().Targets[0].Cgroup, second)

	// Under a new id, the second is as young as the first.
	sourcetest.Must(t, os.Rename(n.Root+"/aside", n.Root+"/cgroup"+first))
	n.WriteFile("/run/eru/workloads/a.json", `{"id": "new", "kind": "process", "cgroup": "/sys/fs/cgroup`+second+`"}`)
	wantWithdrawn(n, workload.Filtered, second)
	wantWithdrawn(n, workload.Filtered)
}

func TestWorkloadIsWithdrawnWhenTheWalkGivesUpAboveIt(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Mkdir("/ci.scope/a.service", "/ci.scope/ended.service")
	n.Step()
	n.Rmdir("/ci.scope/ended.service")
	n.AddMany("/ci.scope/c%d", limits.MaxChildrenInUnit)
	wantWithdrawn(n, workload.Filtered, "/ci.scope/a.service")
}
