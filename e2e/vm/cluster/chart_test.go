//go:build guest

package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

const mib = 1 << 20

// The workloads all start at once, so the parts of this test wait for them side by side.
//
//guest:full
func TestTheChartAgreesWithTheAPI(t *testing.T) {
	startCluster(t)
	prometheus := harness.StartPrometheus(t, fmt.Sprintf(`
global: {scrape_interval: 15s, scrape_timeout: 15s, evaluation_interval: 15s}
rule_files: [/job/chart/files/alerts.yml]
scrape_configs:
  - {job_name: workload_exporter, params: {"collect[]": [lifecycle, state]}, static_configs: [{targets: [%q]}]}`, chart.Address))

	var parts sync.WaitGroup
	for name, part := range map[string]func(*testing.T){
		"NamesAndLimits": namesAndLimits, "Traffic": traffic, "Resize": resize,
		"CrashLoop": crashLoop, "FailedProbe": failedProbe, "OOMKill": oomKill, "Eviction": eviction,
		"Rollouts": rollouts, "JobWithASidecar": jobWithASidecar, "FailedJob": failedJob,
	} {
		parts.Go(func() { progress(fmt.Sprintf("%s passed: %t", name, t.Run(name, part))) })
	}
	parts.Wait()
	for _, e := range []*exporter{chart, withLinks, withSocket} {
		e.keepOutput()
		if err := countsOnlyContainers(e.Scrape(t)); err != nil {
			t.Errorf("%s: %v", e.name, err)
		}
	}
	t.Run("Secrets", secrets)
	t.Run("Check", check)
	t.Run("Alerts", func(t *testing.T) { alerts(t, prometheus) })
	harness.Must(t, prometheus.Stop())
	t.Run("Upgrade", upgrade)
}

func namesAndLimits(t *testing.T) {
	db, namesake := awaitRunning(t, "shop", "db", "server"), awaitRunning(t, "faults", "db", "hog")
	static := awaitRunning(t, "kube-system", "proxy", "proxy")
	server := app{"shop", "db", "server"}.labels("pod", "db-0", "containerID", db.id("server"))
	chart.await(t, func(s harness.Samples) error {
		group := s.Select("", "namespace", "shop", "pod", "db-0")
		return errors.Join(
			s.Select("", server...).Equal(1, "workload_info", "owner_kind", "StatefulSet", "image", busybox),
			s.Equal(64*mib, "workload_memory_limit_bytes", server...),
			s.Equal(32*mib, "workload_memory_request_bytes", server...),
			s.Equal(0.5, "workload_cpu_limit_cores", server...),
			s.Equal(32*mib, "workload_memory_limit_bytes", app{"faults", "db", "hog"}.labels("pod", namesake.Metadata.Name)...),
			s.Equal(0.2, "workload_cpu_request_cores", app{"kube-system", "proxy-node", "proxy"}.labels("containerID", static.id("proxy"))...),
			s.Equal(1, "workload_info", app{exporterNamespace, release, release}.labels("owner_kind", "DaemonSet")...),
			group.Between(mib/2, 64*mib, "workload_group_memory_working_set_bytes"),
			s.Equal(1, "workload_info", "containerID", "kubelet.service"))
	})
	for e, image := range map[*exporter]string{withLinks: "", withSocket: busybox} {
		e.await(t, func(s harness.Samples) error {
			return s.Equal(1, "workload_info", app{"shop", "db-0", "server"}.labels("pod", "db-0", "image", image, "owner_kind", "")...)
		})
	}
}

func traffic(t *testing.T) {
	const sent = "workload_network_transmit_bytes_total"
	db := awaitRunning(t, "shop", "db", "server")
	sandbox := db.sandbox(t)
	await(t, clusterWaitLimit, func() error {
		_, err := harness.Endpoint{Address: db.Status.PodIP + ":8080"}.Fetch("/file")
		return err
	})
	chart.await(t, func(s harness.Samples) error {
		return errors.Join(
			s.Between(mib, 1.2*mib, sent, "namespace", "shop", "appname", "db"),
			s.Equal(1, "workload_info", app{"shop", "db", "POD"}.labels("containerID", sandbox, "network", "own")...),
			s.Equal(1, "workload_info", app{"shop", "db", "server"}.labels("network", sandbox)...),
			s.Equal(1, "workload_info", app{"kube-system", "proxy-node", "proxy"}.labels("network", "host")...),
			s.Absent(sent, "namespace", "kube-system"))
	})
}

func resize(t *testing.T) {
	hasRequest := func(cores float64) func(harness.Samples) error {
		return func(s harness.Samples) error {
			return s.Equal(cores, "workload_cpu_request_cores", app{"shop", "db", "server"}.labels()...)
		}
	}
	awaitRunning(t, "shop", "db", "server")
	chart.await(t, hasRequest(0.1))
	api.change(t, "PATCH", "/api/v1/namespaces/shop/pods/db-0/resize", `{"spec": {"containers": [{"name": "server", "resources": {"requests": {"cpu": "150m"}}}]}}`)
	chart.await(t, hasRequest(0.15))
}

func check(t *testing.T) {
	self := awaitRunning(t, exporterNamespace, release, release)
	report := inguest.ExpectCheck(t, []string{
		"ctr", ctrTimeout, "--namespace=k8s.io", "task", "exec", "--exec-id=check", self.id(release),
		"/workload_exporter", "check", "--kubernetes.node=" + nodeName, "--kubernetes.api=" + apiURL,
	}, 0, "processes    visible", "up: kubernetes, kubernetes-api")
	if strings.Contains(report, "down:") {
		t.Error("it finds a source down")
	}
	status := inguest.Sh(t, `cat /proc/$(cat $(find /sys/fs/cgroup/kubepods.slice -path '*`+self.id(release)+`.scope/cgroup.procs') | head -n 1)/status`)
	if !strings.Contains(status, "Uid:\t65534\t65534") || !strings.Contains(status, "CapBnd:\t0000000000000000") {
		t.Errorf("it is not nobody, or has a capability:\n%s", status)
	}
}

func secrets(t *testing.T) {
	for _, route := range []string{"/metrics", "/state", "/runs", "/incidents"} {
		if body := string(chart.Get(t, route)); strings.Contains(body, "hunter2") || strings.Contains(body, "/nope") {
			t.Errorf("%s has a pod's secret or command", route)
		}
	}
}

// An alert shows as pending from the moment at which its condition holds.
func alerts(t *testing.T, prometheus *harness.Prometheus) {
	const raised = `count by (alertname, namespace, appname) (max_over_time(ALERTS{namespace!=""}[1h]))`
	want := []string{"WorkloadContainerFailed faults/filler", "WorkloadJobFailed faults/backup", "WorkloadOOMKilled faults/db", "WorkloadRestartLoop faults/loop"}
	awaitPod(t, "faults", "loop", func(p pod) bool { return p.status("crash").RestartCount >= 4 })
	await(t, 2*exporterWaitLimit, func() error {
		var got []string
		for _, alert := range prometheus.Query(t, raised) {
			got = append(got, alert.Labels["alertname"]+" "+alert.Labels["namespace"]+"/"+alert.Labels["appname"])
		}
		slices.Sort(got)
		if slices.ContainsFunc(got, func(alert string) bool { return !slices.Contains(want, alert) }) {
			t.Fatalf("the alerts are %q, want %q", got, want)
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the alerts are %q, want %q", got, want)
		}
		return nil
	})
}

func upgrade(t *testing.T) {
	old, counted, incidents := awaitRunning(t, exporterNamespace, release, release), chart.Scrape(t), chart.records(t, "/incidents")
	helm(t, "upgrade", "--set=containerd.enabled=true,disk.enabled=true,cadvisor.enabled=true",
		`--set-json=extraArgs=["--kubernetes.api=`+apiURL+`", "--metrics.step=10s", "--workload.include=kubepods", "--collector.disk.budget=100%"]`)
	chart.follow(t, awaitPod(t, exporterNamespace, release, func(p pod) bool { return p.runs(release) && p.Metadata.UID != old.Metadata.UID }))
	progress("the new exporter is up")
	chart.collectors = append(chart.collectors, "cadvisor")

	first := chart.Scrape(t)
	for _, name := range []string{"workload_starts_total", "workload_exits_by_cause_total", "workload_oom_kills_total"} {
		for _, before := range slices.Concat(counted.Select(name, "namespace", "shop"), counted.Select(name, "namespace", "faults")) {
			i := slices.IndexFunc(first, func(after harness.Sample) bool { return after.Name == name && after.Series() == before.Series() })
			// Only the loop goes on.
			if before.Value > 0 && (i < 0 || first[i].Value < before.Value || first[i].Value > before.Value && before.Labels["appname"] != "loop") {
				t.Errorf("%v has become %v", before, first.Select(name, "appname", before.Labels["appname"]))
			}
		}
	}
	kept := chart.records(t, "/incidents")
	for _, before := range incidents {
		if !slices.ContainsFunc(kept, func(after record) bool { return after.Appname == before.Appname && after.Cause == before.Cause }) {
			t.Errorf("the incident %+v is lost", before)
		}
	}
	if len(incidents) == 0 {
		t.Error("there was no incident to keep")
	}

	server := []string{"namespace", "shop", "pod", "db-0", "container", "server"}
	chart.await(t, func(s harness.Samples) error {
		return errors.Join(
			s.Equal(1, "workload_exporter_source_up", "source", "containerd"),
			s.Between(mib, 2*mib, "container_fs_usage_bytes", server...),
			s.Between(1<<30, 1<<34, "container_fs_limit_bytes", "id", "/", "device", "/dev/vda"),
			s.Between(1, 1<<30, "container_fs_inodes_free", "id", "/", "device", "/dev/vda"),
			s.Equal(1, "workload_info", app{"shop", "db", "server"}.labels()...),
			app{"faults", "backup", "main"}.hasState(s, "failed"))
	})
}
