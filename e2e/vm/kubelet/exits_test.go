//go:build guest

package kubelet

import (
	"errors"
	"fmt"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// The container has two processes, so the kernel counts more kills than there are exits.
//
//guest:full
func TestACrashLoopAtTheMemoryLimit(t *testing.T) {
	t.Parallel()
	for _, e := range exporters {
		e.await(t, func(s harness.Samples) error { return s.Between(1, 1<<32, harness.LastStep) })
	}
	// The kubelet waits longer before each restart, so the third run stays.
	const crashes = 2
	runPod(t, "batch", "hungry", fmt.Sprintf(`
  volumes: [{name: runs, emptyDir: {}}]
  containers:
    - name: hog
      image: busybox:1
      command: [sh, -c, "echo >>/runs/all; [ $(wc -l </runs/all) -le %d ] || exec sleep 9999; sleep 9999 & exec tail /dev/zero"]
      volumeMounts: [{name: runs, mountPath: /runs}]
      resources: {limits: {memory: 32Mi}}`, crashes))
	pod := awaitRestart(t, "batch", "hungry", "hog", crashes).pod

	awaitAll(t, func(_ exporter, s harness.Samples) error {
		own := s.Select("", "appname", pod.Metadata.Name, "namespace", "batch")
		causes := own.Select("workload_exits_by_cause_total")
		err := errors.Join(
			own.Equal(crashes+1, "workload_starts_total", "entrypoint", "hog"),
			causes.Equal(crashes, "", "entrypoint", "hog", "cause", "oom_own_limit"),
			harness.Near("all its exits", causes.Sum(), crashes, 0),
			harness.Between("its kills", own.Select("workload_oom_kills_total").Sum(), 2*crashes, 3*crashes),
		)
		if err != nil {
			return fmt.Errorf("%w; there are %v and %v", err, causes, s.Select("workload_oom_kills_total", "orchestrator", "kubernetes"))
		}
		return nil
	})
}
