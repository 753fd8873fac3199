package kubernetes_test

import (
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/internal/source/kubernetes"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A podRuntime reports on a pod's containers as containerd does.
type podRuntime struct{ queued []adapter.Report }

func (r *podRuntime) report(container, id string, report runs.Report) {
	target := workload.Target{ID: id}
	kubelet.Member{Pod: "api", Namespace: "shop", Container: container}.Name(&target)
	report.Who, report.Source, report.Run, report.At = target.Who(), "containerd", id, time.Now()
	r.queued = append(r.queued, adapter.Report{Report: report})
}

func (r *podRuntime) facts() (facts adapter.Facts) {
	facts.Reports, r.queued = r.queued, nil
	return facts
}

// watchWithRuntime returns a pod whose container app runs.
func watchWithRuntime(t *testing.T) (*watchedPod, *podRuntime) {
	r := new(podRuntime)
	node := sourcetest.NewNodeOf(t, []adapter.Runtime{kubernetes.Runtime, {
		Name: "runtime", Orchestrators: kubernetes.Runtime.Orchestrators,
		New: func(*adapter.Env) adapter.Adapter { return adapter.Adapter{Facts: r.facts} },
	}})
	node.WriteFile(linkDir+"/stray.log", "")
	w := watch(podNode{node, "api", scope})
	w.fill(first)
	w.link("app", first, 0)
	w.wantCounts("api/app 1/0")
	return w, r
}

func (w *watchedPod) exit(r *podRuntime, code int, ago time.Duration) {
	w.empty(first)
	r.report("app", first, runs.Report{Ended: time.Now().Add(-ago), ExitCode: procfs.Some(code), Stop: runs.StopPossible})
}

func TestAPodThatIsSlowToStopHasNotGoneOn(t *testing.T) {
	for name, stop := range map[string]func(*watchedPod, *podRuntime){
		"its runtime is busy": func(w *watchedPod, r *podRuntime) { w.exit(r, 1, 40*time.Second) },
		"another container takes its time": func(w *watchedPod, r *podRuntime) {
			w.fill(second)
			w.exit(r, 1, 55*time.Second)
			w.steps(3)
			w.empty(second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, r := watchWithRuntime(t)
			stop(w, r)
			sourcetest.Equal(t, "while the sandbox runs", w.steps(3).Counts(), "")
			w.empty(sandbox)
			w.Until("the exit", func(s sourcetest.Seen) bool { return s.Counts() == "api unknown 1" })
		})
	}
}

func TestWithOnlyItsRuntimeAnExitIsACrashIfThePodGoesOn(t *testing.T) {
	starts := func(container string) func(*watchedPod, *podRuntime) {
		return func(_ *watchedPod, r *podRuntime) { r.report(container, second, runs.Report{Started: time.Now()}) }
	}
	for name, c := range map[string]struct {
		code  int
		ago   time.Duration
		then  func(*watchedPod, *podRuntime)
		count string
	}{
		"its pod ends":            {1, 0, func(w *watchedPod, _ *podRuntime) { w.empty(sandbox) }, "api unknown 1"},
		"it starts again":         {1, 0, starts("app"), "api error 1"},
		"it is left to back off":  {1, 55 * time.Second, func(*watchedPod, *podRuntime) {}, "api error 1"},
		"its next start is slow":  {1, 48 * time.Second, func(w *watchedPod, _ *podRuntime) { w.steps(1); w.fill(second) }, "api error 1"},
		"it may have been probed": {0, 0, starts("app"), "api unknown 1"},
		"it was an init":          {0, 0, starts("next"), "api completed 1"},
	} {
		t.Run(name, func(t *testing.T) {
			w, r := watchWithRuntime(t)
			w.exit(r, c.code, c.ago)
			sourcetest.Equal(t, "at once", w.steps(1).Counts(), "")
			c.then(w, r)
			w.Until(c.count, func(s sourcetest.Seen) bool { return s.Counts() == c.count })
		})
	}
}
