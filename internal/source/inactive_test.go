package source_test

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A scriptedNode has one more runtime, which says what the test has put in its fields.
type scriptedNode struct {
	*sourcetest.Node
	inactive []*workload.Inactive
	facts    adapter.Facts
}

func newScriptedNode(tb testing.TB, adjust ...func(*adapter.Config)) *scriptedNode {
	n := &scriptedNode{}
	scripted := adapter.Runtime{Name: "scripted", Orchestrators: []string{"systemd", "docker"}, New: func(*adapter.Env) adapter.Adapter {
		return adapter.Adapter{
			Inactive: func() []*workload.Inactive { return n.inactive },
			Facts: func() (facts adapter.Facts) {
				facts, n.facts = n.facts, adapter.Facts{}
				return facts
			},
		}
	}}
	n.Node = sourcetest.NewNodeOf(tb, append(source.Runtimes(), scripted), adjust...)
	return n
}

func (n *scriptedNode) list(orchestrator string, kind workload.Kind, id, cgroup string) {
	target := &workload.Target{App: workload.App{Orchestrator: orchestrator}, ID: id, Kind: kind, Cgroup: cgroup}
	n.inactive = append(n.inactive, &workload.Inactive{Target: target, State: runs.FailedState})
}

func (n *scriptedNode) inactiveIDs() (ids []string) {
	for _, w := range n.Step().Inactive {
		ids = append(ids, w.ID)
	}
	return ids
}

func TestFiltersApplyToWhatIsNotRunning(t *testing.T) {
	for name, test := range map[string]struct {
		adjust func(*adapter.Config)
		want   []string
	}{
		"none":    {func(*adapter.Config) {}, []string{"a.service", "box"}},
		"sources": {func(c *adapter.Config) { c.Sources = []string{"docker"} }, []string{"box"}},
		"include": {func(c *adapter.Config) { c.Include = regexp.MustCompile(`^/docker/`) }, []string{"box"}},
		"exclude": {func(c *adapter.Config) { c.Exclude = regexp.MustCompile(`^/docker/`) }, []string{"a.service"}},
	} {
		t.Run(name, func(t *testing.T) {
			n := newScriptedNode(t, test.adjust)
			n.list("docker", workload.Container, "box", "/docker/box")
			n.list("systemd", workload.Process, "a.service", "/system.slice/a.service")
			sourcetest.Equal(t, "listed", n.inactiveIDs(), test.want)
			n.inactive = nil
			sourcetest.Equal(t, "once the runtime is down", n.inactiveIDs(), nil)
		})
	}
}

func TestInactiveHaveTheIDsTheyWouldRunWith(t *testing.T) {
	n := newScriptedNode(t)
	n.Mkdir("/other/a.service", "/system.slice/empty.service", "/docker/"+sourcetest.IDA)
	n.list("systemd", workload.Process, "a.service", "/system.slice/a.service")
	n.list("docker", workload.Container, sourcetest.IDA, "/guessed/wrong")
	n.list("systemd", workload.Process, "empty.service", "/system.slice/empty.service")
	n.list("docker", workload.Container, "twin", "/two/twin")
	n.list("docker", workload.Container, "twin", "/one/twin")
	want := []string{source.WithSuffix("a.service", "/system.slice/a.service"), sourcetest.IDA, "empty.service", "twin", source.WithSuffix("twin", "/two/twin")}
	sourcetest.Equal(t, "ids", n.inactiveIDs(), want)

	before := slices.Clone(n.Step().Inactive)
	n.Mkdir("/new.service")
	slices.Reverse(n.inactive)
	sourcetest.Equal(t, "the same pointers", slices.Equal(n.Step().Inactive, before), true)

	n.Rmdir("/other")
	n.Step()
	sourcetest.Equal(t, "once the namesake has left", n.inactiveIDs()[0], "a.service")
}

func TestUnchangedInactiveCostNoAllocation(t *testing.T) {
	allocations := func(count int) float64 {
		n := newScriptedNode(t)
		for i := range count {
			n.list("docker", workload.Container, fmt.Sprint(i), fmt.Sprint("/docker/", i))
		}
		sourcetest.Equal(t, "listed", len(n.inactiveIDs()), count)
		return testing.AllocsPerRun(20, func() { n.Discover() })
	}
	if none, many := allocations(0), allocations(1000); many > none+2 {
		t.Errorf("%v allocations with none, and %v with 1000", none, many)
	}
}
