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
		"it is left to back off":  {1, 25 * time.Second, func(*watchedPod, *podRuntime) {}, "api error 1"},
		"it may have been probed": {0, 0, starts("app"), "api unknown 1"},
		"it was an init":          {0, 0, starts("next"), "api completed 1"},
	} {
		t.Run(name, func(t *testing.T) {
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
			w.empty(first)
			r.report("app", first, runs.Report{Ended: time.Now().Add(-c.ago), ExitCode: procfs.Some(c.code), Stop: runs.StopPossible})
			sourcetest.Equal(t, "at once", w.steps(1).Counts(), "")
			c.then(w, r)
			w.Until(c.count, func(s sourcetest.Seen) bool { return s.Counts() == c.count })
		})
	}
}
