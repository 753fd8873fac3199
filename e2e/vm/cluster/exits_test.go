//go:build guest

package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func crashLoop(t *testing.T) {
	// From here on the kubelet waits 40 s and more, in which the counts stand still.
	name := awaitPod(t, "faults", "loop", func(p pod) bool { return p.status("crash").RestartCount >= 3 }).Metadata.Name
	agrees := func(a app, cause string) func(harness.Samples) error {
		return func(s harness.Samples) error {
			restarts := float64(ledger.of("faults", "loop")[0].status("crash").RestartCount)
			return errors.Join(
				a.hasExits(s, causes{cause: restarts + 1}), a.hasState(s, "restarting"),
				s.Equal(restarts+1, "workload_starts_total", a.labels()...),
				s.Equal(restarts, "workload_restarts_total", a.labels("pod", name)...))
		}
	}
	loop := app{"faults", "loop", "crash"}
	s := chart.await(t, agrees(loop, "error"))
	harness.Must(t, s.Equal(1, "workload_last_exit_code", loop.labels()...))
	withLinks.await(t, agrees(app{"faults", name, "crash"}, "unknown"))
	withSocket.await(t, agrees(app{"faults", name, "crash"}, "error"))
}

func awaitRestarted(t *testing.T, container string) (restarts float64) {
	t.Helper()
	p := awaitPod(t, "faults", "db", func(p pod) bool { return p.status(container).RestartCount > 0 && p.runs(container) })
	return float64(p.status(container).RestartCount)
}

func failedProbe(t *testing.T) {
	restarts := awaitRestarted(t, "probed")
	chart.await(t, func(s harness.Samples) error {
		return app{"faults", "db", "probed"}.hasExits(s, causes{"unhealthy": restarts})
	})
}

// The container has two processes, so the kernel counts more kills than there are exits.
func oomKill(t *testing.T) {
	awaitRestarted(t, "hog")
	for e, hog := range map[*exporter]app{chart: {"faults", "db", "hog"}, withSocket: {"faults", "db-0", "hog"}} {
		e.await(t, func(s harness.Samples) error {
			return errors.Join(hog.hasExits(s, causes{"oom_own_limit": 1}), s.Equal(2, "workload_starts_total", hog.labels()...),
				s.Between(2, 3, "workload_oom_kills_total", hog.labels()...))
		})
	}
}

func hasEnded(p pod) bool { return p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" }

func eviction(t *testing.T) {
	awaitPod(t, "faults", "filler", hasEnded)
	filler := app{"faults", "filler", "main"}
	chart.await(t, func(s harness.Samples) error {
		return errors.Join(filler.hasExits(s, causes{"evicted": 1}), filler.hasState(s, "failed"))
	})
	if found := chart.records(t, "/runs?appname=filler"); len(found) != 1 || !strings.Contains(strings.Join(found[0].Evidence, " "), "emptyDir") {
		t.Errorf("the runs are %+v, want one that names the volume", found)
	}
}

// The first pod exits 1 when it is told to stop, the second ignores that, and the others exit 0.
func rollouts(t *testing.T) {
	const deployment = "/apis/apps/v1/namespaces/shop/deployments/web"
	var pods []pod
	next := func() pod {
		p := awaitPod(t, "shop", "web", func(p pod) bool {
			return p.runs("server") && !slices.ContainsFunc(pods, func(old pod) bool { return old.Metadata.UID == p.Metadata.UID })
		})
		pods = append(pods, p)
		return p
	}
	for _, onTerm := range []string{"", "exit 0"} {
		next()
		api.change(t, "PATCH", deployment,
			fmt.Sprintf(`{"spec": {"template": {"spec": {"containers": [{"name": "server", "env": [{"name": "ON_TERM", "value": %q}]}]}}}}`, onTerm))
	}
	drained := next().Metadata.Name
	api.change(t, "POST", "/api/v1/namespaces/shop/pods/"+drained+"/eviction", "---\n{apiVersion: policy/v1, kind: Eviction, metadata: {name: "+drained+"}}")
	next()
	api.change(t, "PATCH", deployment, `{"spec": {"replicas": 0}}`)
	for _, p := range pods {
		awaitPod(t, "shop", p.Metadata.Name, func(p pod) bool { return p.Deleted })
	}

	web := app{"shop", "web", "server"}
	chart.await(t, func(s harness.Samples) error {
		return errors.Join(web.hasExits(s, causes{"stopped": 4}), s.Equal(4, "workload_starts_total", web.labels()...), s.Absent("workload_state", web.labels()...))
	})
	withSocket.await(t, func(s harness.Samples) error {
		return app{"shop", pods[0].Metadata.Name, "server"}.hasExits(s, causes{"unknown": 1})
	})
	hasNoIncident(t, "web")
}

func hasNoIncident(t *testing.T, appname string) {
	t.Helper()
	for _, incident := range chart.records(t, "/incidents") {
		if incident.Appname == appname {
			t.Errorf("there is the incident %+v", incident)
		}
	}
}

func jobWithASidecar(t *testing.T) {
	awaitPod(t, "shop", "report", func(p pod) bool { return hasEnded(p) && p.status("proxy").State.Terminated != nil })
	main, sidecar := app{"shop", "report", "main"}, app{"shop", "report", "proxy"}
	chart.await(t, func(s harness.Samples) error {
		return errors.Join(main.hasExits(s, causes{"completed": 1}), sidecar.hasExits(s, causes{"stopped": 1}), main.hasState(s, "stopped"))
	})
	hasNoIncident(t, "report")
}

func failedJob(t *testing.T) {
	awaitPod(t, "faults", "backup", hasEnded)
	backup := app{"faults", "backup", "main"}
	chart.await(t, func(s harness.Samples) error {
		return errors.Join(backup.hasExits(s, causes{"start_failed": 1}), s.Equal(1, "workload_state", backup.labels("state", "failed", "owner_kind", "CronJob")...))
	})
}
