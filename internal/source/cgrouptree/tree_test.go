package cgrouptree_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
)

func TestDescendantCountMissesNothing(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.AddMany("/s.slice/w%d.service", 20)
	n.Mkdir("/s.slice/w0.service/helper")
	n.SetDescendants("/s.slice", 21)
	n.SetDescendants("/s.slice/w0.service", 1)
	n.Step()
	n.Step()

	// One cgroup goes and another comes, so the slice's count stays.
	n.Rmdir("/s.slice/w0.service/helper")
	n.SetDescendants("/s.slice/w0.service", 0)
	n.Mkdir("/s.slice/w1.service/lxc.payload.new")
	f := n.Step()
	sourcetest.Equal(t, "the container", f.Target("lxc-new").Cgroup, "/s.slice/w1.service/lxc.payload.new")
	sourcetest.Equal(t, "count", len(f.Targets), 20)
}

func TestCrowdedUnitIsReportedWhole(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.AddMany("/crowded.service/c%d.service", limits.MaxChildrenInUnit+1)
	n.Mkdir("/a.service")
	n.Step()
	sourcetest.Equal(t, "refusals", n.Want("a.service a/ systemd", "crowded.service crowded/ systemd").Refused("child_cgroups"), 1)
	n.WantLogged("too many children", 1)

	n.Rmdir("/crowded.service/c0.service")
	sourcetest.Equal(t, "at the limit", len(n.Step().Targets), 1+limits.MaxChildrenInUnit)
}

// addGroups makes count services below a cgroup, few enough in each place.
func addGroups(n *sourcetest.Node, cgroup string, count int) {
	for i := range count {
		n.Mkdir(fmt.Sprintf("%s/g%d/w%d.service", cgroup, i%5, i))
	}
}

func TestUnitHasOneAllowanceForAllItsLevels(t *testing.T) {
	n := sourcetest.NewNode(t)
	addGroups(n, "/wide.service", limits.MaxCgroupsInUnit)
	n.Want("wide.service wide/ systemd")
	sourcetest.Equal(t, "refusals", n.Want("wide.service wide/ systemd").Refused("child_cgroups"), 1)

	// The kernel's count spares the search, and says when it is worth another.
	n.Rmdir("/wide.service/g0/w0.service")
	n.Rmdir("/wide.service/g1")
	n.SetDescendants("/wide.service", limits.MaxCgroupsInUnit+1)
	n.Want("wide.service wide/ systemd")
	n.SetDescendants("/wide.service", limits.MaxCgroupsInUnit)
	sourcetest.Equal(t, "the unit yields again", n.Step().Target("w2.service").Cgroup, "/wide.service/g2/w2.service")
}

func TestCrowdedUnitInsideAnotherLeavesItsNeighbours(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Mkdir(sourcetest.UserManager + "/calm.service")
	addGroups(n, sourcetest.UserManager+"/wide.service", limits.MaxCgroupsInUnit/2)
	n.Want("1000/calm.service calm/ systemd", "1000/wide.service wide/ systemd")
}

func TestOverlongPathCostsOnlyItsCgroup(t *testing.T) {
	n := sourcetest.NewNode(t)
	parent := strings.Repeat("/"+strings.Repeat("d", 199), 5)
	name := strings.Repeat("a", limits.MaxPathBytes-len(parent)-len("/.service"))
	n.Mkdir(parent+"/"+name+".service", parent+"/"+name+"b.service")
	n.Step()
	sourcetest.Equal(t, "refusals", n.Want(name+".service "+name+"/ systemd").Refused("cgroup_depth"), 1)
}

func TestDepthLimit(t *testing.T) {
	n := sourcetest.NewNode(t)
	deep := strings.Repeat("/d", limits.MaxDepth-1)
	n.Mkdir(deep+"/last.service", deep+"/d/beyond.service")
	n.Step()
	sourcetest.Equal(t, "refusals", n.Want("last.service last/ systemd").Refused("cgroup_depth"), 1)
}

func BenchmarkGrowth(b *testing.B) {
	sourcetest.Growth(b, "children_of_a_unit", 200, childrenWork)
}

func childrenWork(b *testing.B, count int) func() {
	n := sourcetest.NewNode(b)
	n.AddMany("/wide.service/c%d", count)
	n.SetDescendants("/wide.service", count)
	n.Step()
	return func() { n.Discover() }
}
