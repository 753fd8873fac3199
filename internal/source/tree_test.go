package source

import (
	"fmt"
	"strings"
	"testing"
)

func (n *node) setDescendants(cgroup string, count int) {
	n.write("/cgroup"+cgroup+"/cgroup.stat", fmt.Sprintf("nr_descendants %d\nnr_dying_descendants 3\n", count))
}

func (n *node) addMany(format string, count int) {
	for i := range count {
		n.mkdir(fmt.Sprintf(format, i))
	}
}

func TestDescendantCountMissesNothing(t *testing.T) {
	n := newNode(t)
	n.addMany("/s.slice/w%d.service", 20)
	n.mkdir("/s.slice/w0.service/helper")
	n.setDescendants("/s.slice", 21)
	n.setDescendants("/s.slice/w0.service", 1)
	n.step()
	n.step()

	// One cgroup goes and another comes, so the slice's count stays.
	n.rmdir("/s.slice/w0.service/helper")
	n.setDescendants("/s.slice/w0.service", 0)
	n.mkdir("/s.slice/w1.service/lxc.payload.new")
	f := n.step()
	equal(t, "the container", f.target("lxc-new").Cgroup, "/s.slice/w1.service/lxc.payload.new")
	equal(t, "count", len(f.Targets), 20)
}

func TestSteadyWalkAllocatesNothingPerWorkload(t *testing.T) {
	allocations := func(services int) float64 {
		n := newNode(t)
		n.addMany("/s.slice/w%d.service", services)
		n.setDescendants("/s.slice", services)
		n.step()
		return testing.AllocsPerRun(20, func() { n.Discover() })
	}
	if few, many := allocations(20), allocations(400); many > few+20 {
		t.Errorf("%v allocations at 20 services, and %v at 400", few, many)
	}
}

func TestCrowdedUnitIsReportedWhole(t *testing.T) {
	n := newNode(t)
	n.addMany("/crowded.service/c%d.service", maxChildrenInUnit+1)
	n.mkdir("/a.service")
	n.step()
	equal(t, "refusals", n.want("a.service a/ systemd", "crowded.service crowded/ systemd").refused("child_cgroups"), 1)
	n.wantLogged("too many children", 1)

	n.rmdir("/crowded.service/c0.service")
	equal(t, "at the limit", len(n.step().Targets), 1+maxChildrenInUnit)
}

// addGroups makes count services below a cgroup, few enough in each place.
func (n *node) addGroups(cgroup string, count int) {
	for i := range count {
		n.mkdir(fmt.Sprintf("%s/g%d/w%d.service", cgroup, i%5, i))
	}
}

func TestUnitHasOneAllowanceForAllItsLevels(t *testing.T) {
	n := newNode(t)
	n.addGroups("/wide.service", maxCgroupsInUnit)
	n.want("wide.service wide/ systemd")
	equal(t, "refusals", n.want("wide.service wide/ systemd").refused("child_cgroups"), 1)

	// The kernel's count spares the search, and says when it is worth another.
	n.rmdir("/wide.service/g0/w0.service")
	n.rmdir("/wide.service/g1")
	n.setDescendants("/wide.service", maxCgroupsInUnit+1)
	n.want("wide.service wide/ systemd")
	n.setDescendants("/wide.service", maxCgroupsInUnit)
	equal(t, "the unit yields again", n.step().target("w2.service").Cgroup, "/wide.service/g2/w2.service")
}

func TestCrowdedUnitInsideAnotherLeavesItsNeighbours(t *testing.T) {
	n := newNode(t)
	n.mkdir(userManager + "/calm.service")
	n.addGroups(userManager+"/wide.service", maxCgroupsInUnit/2)
	n.want("1000/calm.service calm/ systemd", "1000/wide.service wide/ systemd")
}

func TestOverlongPathCostsOnlyItsCgroup(t *testing.T) {
	n := newNode(t)
	parent := strings.Repeat("/"+strings.Repeat("d", 199), 5)
	name := strings.Repeat("a", maxPathBytes-len(parent)-len("/.service"))
	n.mkdir(parent+"/"+name+".service", parent+"/"+name+"b.service")
	n.step()
	equal(t, "refusals", n.want(name+".service "+name+"/ systemd").refused("cgroup_depth"), 1)
}

func TestDepthLimit(t *testing.T) {
	n := newNode(t)
	deep := strings.Repeat("/d", maxDepth-1)
	n.mkdir(deep+"/last.service", deep+"/d/beyond.service")
	n.step()
	equal(t, "refusals", n.want("last.service last/ systemd").refused("cgroup_depth"), 1)
}

func BenchmarkDiscover(b *testing.B) {
	for _, size := range []int{200, 2000} {
		for name, fill := range map[string]func(*node){
			"services": func(n *node) {
				n.addMany("/s.slice/w%d.service", size)
				n.setDescendants("/s.slice", size)
			},
			"services_beside_10000_children": func(n *node) {
				n.addMany("/s.slice/w%d.service", size)
				n.addMany("/s.slice/w0.service/c%d", 10000)
				n.setDescendants("/s.slice", size+10000)
				n.setDescendants("/s.slice/w0.service", 10000)
			},
			"docker": func(n *node) {
				d := n.serveEngine(n.env.DockerSocket)
				for i := range size {
					id := fmt.Sprintf("%064x", i)
					d.set(engineContainer{ID: id, Names: []string{fmt.Sprint("/web-", i)}, Labels: map[string]string{"team": "pay"}})
					n.mkdir("/docker/" + id)
				}
				n.start()
			},
			"meta_files": func(n *node) {
				n.addMany("/s.slice/w%d.service", size)
				for i := range size {
					n.write(fmt.Sprintf("/meta/%d.json", i), fmt.Sprintf(`{"id": "%d", "kind": "process", "cgroup": "/sys/fs/cgroup/s.slice/w%[1]d.service"}`, i))
				}
			},
		} {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				n := newNode(b)
				fill(n)
				equal(b, "targets", len(n.step().Targets), size)
				for b.Loop() {
					n.Discover()
				}
			})
		}
	}
}
