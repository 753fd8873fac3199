package collector

import (
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/workload"
)

// cadvisorLine returns what follows the name in the one series that a workload has of a family, or nothing.
func cadvisorLine(t *testing.T, name string, w workload.Workload, sources ...workload.SourceStatus) string {
	t.Helper()
	s := &workload.Snapshot{Time: time.Now(), Step: time.Hour, Workloads: []workload.Workload{w}, Sources: sources}
	_, line, _ := strings.Cut(scrape(t, of(s, workload.CAdvisorSignal)), "\n"+name)
	line, _, _ = strings.Cut(line, "\n")
	return line
}

func cadvisorValue(t *testing.T, name string, w workload.Workload, sources ...workload.SourceStatus) string {
	t.Helper()
	_, value, _ := strings.Cut(cadvisorLine(t, name, w, sources...), "} ")
	return value
}

func TestAPodsContainersHaveTheKubeletsLabels(t *testing.T) {
	inPod := func(pod, namespace, container string) workload.Target {
		return workload.Target{
			App: workload.App{Appname: "owner", Entrypoint: container, Orchestrator: kubernetes},
			ID:  "d1", Kind: workload.Container, Cgroup: "/c", Name: container, Namespace: namespace, Pod: pod,
		}
	}
	app, sandbox := inPod("web", "shop", "app"), inPod("web", "shop", "POD")
	app.Image, sandbox.Sandbox = "nginx:1", true
	for want, target := range map[string]workload.Target{
		`{container="app",id="/c",image="nginx:1",name="d1",namespace="shop",pod="web"} 1`: app,
		`{container="",id="/c",image="unknown",name="d1",namespace="shop",pod="web"} 1`:    sandbox,
		`{container="",id="/c",image="unknown",name="d1",namespace="",pod=""} 1`:           inPod("", "", ""),
		`{id="/c",image="",name="d1"} 1`:                                                   {ID: "d1", Kind: workload.Container, Cgroup: "/c"},
	} {
		if got := cadvisorLine(t, "container_threads", workload.Workload{Target: &target, PIDs: workload.PIDs{Current: n(1)}}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNoCheckIsToldFromUnknownHealth(t *testing.T) {
	container := func(name, health string) workload.Target {
		return workload.Target{Kind: workload.Container, Name: name, Health: health}
	}
	for _, c := range []struct {
		target workload.Target
		docker workload.SourceState
		want   string
	}{
		{container("web", "healthy"), workload.SourceUp, "1"},
		{container("web", "starting"), workload.SourceUp, "0"},
		{container("web", "unhealthy"), workload.SourceUp, "0"},
		{container("web", ""), workload.SourceUp, "-1"},
		{container("web", ""), workload.SourceDown, ""},
		{container("", ""), workload.SourceAbsent, ""},
		{workload.Target{Kind: workload.Process}, workload.SourceDown, "-1"},
	} {
		if got := cadvisorValue(t, "container_health_state", workload.Workload{Target: &c.target}, workload.SourceStatus{Name: "docker", State: c.docker}); got != c.want {
			t.Errorf("%+v while Docker is %s: got %q, want %q", c.target, c.docker, got, c.want)
		}
	}
}

func TestOnlyWhatCannotRestartWasCreatedAtItsStart(t *testing.T) {
	for want, target := range map[string]workload.Target{
		"5": {Kind: workload.Container, Created: time.Unix(5, 0)},
		"":  {Kind: workload.Container},
		"9": {Kind: workload.Container, App: workload.App{Orchestrator: kubernetes}},
	} {
		if got := cadvisorValue(t, "container_creation_time_seconds", workload.Workload{Target: &target, StartTime: f(9)}); got != want {
			t.Errorf("%+v: got %q, want %q", target, got, want)
		}
	}
}

func TestWeightsBecomeShares(t *testing.T) {
	for weight, want := range map[uint64]string{0: "", 1: "2", 39: "998", 100: "2597", 10_000: "262144"} {
		if got := cadvisorValue(t, "container_spec_cpu_shares", workload.Workload{Target: &workload.Target{}, CPU: workload.CPU{Weight: n(weight)}}); got != want {
			t.Errorf("a weight of %d gave %q, want %q", weight, got, want)
		}
	}
}

func TestSharesAreTheRuntimesWhileTheyExplainTheWeight(t *testing.T) {
	for _, c := range []struct {
		recorded, weight uint64
		want             string
	}{{1024, 100, "1024"}, {1024, 39, "1024"}, {512, 59, "512"}, {2, 1, "2"}, {262_144, 10_000, "262144"}, {1024, 500, "13084"}} {
		w := workload.Workload{Target: &workload.Target{CPUShares: c.recorded}, CPU: workload.CPU{Weight: n(c.weight)}}
		if got := cadvisorValue(t, "container_spec_cpu_shares", w); got != c.want {
			t.Errorf("%d shares and a weight of %d gave %q, want %q", c.recorded, c.weight, got, c.want)
		}
	}
}

func TestAReservationIsEitherKindOfProtection(t *testing.T) {
	for _, c := range []struct {
		low, min uint64
		want     string
	}{{192 << 10, 0, "196608"}, {0, 100, "100"}, {300, 100, "300"}, {0, 0, "0"}} {
		w := workload.Workload{Target: &workload.Target{}, Memory: workload.Memory{Low: n(c.low), Min: n(c.min)}}
		if got := cadvisorValue(t, "container_spec_memory_reservation_limit_bytes", w); got != c.want {
			t.Errorf("a memory.low of %d and a memory.min of %d gave %q, want %q", c.low, c.min, got, c.want)
		}
	}
}
