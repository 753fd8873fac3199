//go:build guest && cadvisor

package core

import (
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
	"github.com/workloadexporter/workload_exporter/e2e/sidebyside"
)

// In shopStack, db and cache work once and then rest, and worker is throttled for good.
const shopStack = `name: shop
x-common: &common
  image: busybox
  stop_grace_period: 0s
  command:
    - sh
    - -c
    - dd if=/dev/zero of=/direct bs=256k count=16 oflag=direct; dd if=/direct of=/dev/null bs=256k count=8 iflag=direct;
      dd if=/dev/zero of=/cached bs=1M count=40 conv=fsync; cat /cached >/dev/null; ping -c 3 -i 0.1 db; touch /done; exec httpd -f
services:
  db:
    <<: *common
    labels: {team: pay}
    cpus: 0.5
    cpu_shares: 512
    mem_limit: 24m
    memswap_limit: 48m
    pids_limit: 50
    ulimits: {nofile: 2048}
    healthcheck: {test: [CMD, test, -e, /done], interval: 1h, start_period: 1h, start_interval: 2s}
  cache:
    <<: *common
    labels: {team: pay}
  worker:
    <<: *common
    labels: {team: mail}
    cpus: 0.1
    command: [sh, -c, "while :; do :; done"]
`

func TestDashboardsGetTheSameAnswersAsFromCAdvisor(t *testing.T) {
	inguest.SkipOnDebian12(t, "Compose")
	inguest.StartDocker(t)
	file := filepath.Join(t.TempDir(), "compose.yaml")
	inguest.WriteFile(t, file, shopStack)
	inguest.Undo(t, "docker", "compose", "--file="+file, "down")
	inguest.Docker(t, "compose", "--file="+file, "up", "--detach", "--wait")
	containers := strings.Fields(inguest.Docker(t, "compose", "--file="+file, "ps", "--quiet"))
	unit := inguest.RunService(t, "plain", append([]string{"--slice=shop.slice", "--property=MemoryMin=1M", "--property=CPUWeight=200"}, sleepForever...)...)
	inguest.Undo(t, "systemctl", "stop", "shop.slice")

	peer := sidebyside.Peer{
		Address: harness.FreeAddress(t), Path: "/metrics",
		IDs: "/|/system.slice|/shop.slice|/shop.slice/" + unit + "|.*(" + strings.Join(containers, "|") + ").scope",
	}
	host, port, err := net.SplitHostPort(peer.Address)
	harness.Must(t, err)
	// These are its default metrics, and those of processes and TCP.
	harness.Start(t, exec.Command("cadvisor", "-listen_ip="+host, "-port="+port, "-housekeeping_interval=5s", "-allow_dynamic_housekeeping=false",
		"-disable_metrics=advtcp,cpu_topology,cpuset,hugetlb,memory_numa,referenced_memory,resctrl,sched,udp")).AwaitListening(t, peer.Address)
	e := harness.StartExporter(t, append([]string{"--workload.label-include=.*", "--workload.label-exclude=^$"}, sidebyside.Flags...)...)

	comparison := sidebyside.Start(t, peer, e.Address)
	comparison.ExpectSameSeries(t, 75)
	comparison.ExpectSameAnswers(t, []sidebyside.Query{
		{Text: `sum by (name) (container_memory_rss{$job,name=~".+"})`},
		{Text: `sum by (name) (rate(container_cpu_usage_seconds_total{$job,name="shop-worker-1"}[1m]))`, Within: 0.1},
		{Text: `sum by (name) (container_network_transmit_bytes_total{$job,image!=""})`},
		{Text: `sum by (container_label_com_docker_compose_service) (container_fs_writes_bytes_total{$job,container_label_team="pay"})`},
		{Text: `count by (image) (container_last_seen{$job,image!=""})`},
		{Text: `sum(rate(container_cpu_usage_seconds_total{$job,id="/"}[1m])) / sum(machine_cpu_cores{$job})`, Within: 0.15},
		{Text: `sum(container_memory_working_set_bytes{$job,id="/"}) / sum(machine_memory_bytes{$job})`, Within: 0.05},
		{Text: `sum by (name) (container_memory_working_set_bytes{$job,name!=""}) / sum by (name) (container_spec_memory_limit_bytes{$job} > 0)`, Within: 0.05},
		{Text: `sum by (name) (container_spec_cpu_quota{$job}) / sum by (name) (container_spec_cpu_period{$job})`},
		{Text: `sum by (name) (increase(container_cpu_cfs_throttled_periods_total{$job}[1m])) / sum by (name) (increase(container_cpu_cfs_periods_total{$job}[1m])) > 0.25`, Within: 0.15},
		{Text: `sum by (name) (container_health_state{$job} == 1)`},
		{Text: `absent(container_last_seen{$job,name="shop-mail-1"}) unless on () absent(container_last_seen{$job,name="shop-db-1"})`},
	}...)

	inguest.Docker(t, "rm", "--force", "shop-cache-1")
	comparison.ExpectSameAnswers(t, sidebyside.Query{Text: `count by (name) (time() - container_last_seen{$job,name!=""} > 30)`})
}
