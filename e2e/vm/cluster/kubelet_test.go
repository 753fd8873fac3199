//go:build guest

package cluster

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/sidebyside"
)

//guest:full
func TestDashboardsGetTheSameAnswersAsFromTheKubelet(t *testing.T) {
	startCluster(t)
	pods := []string{
		awaitRunning(t, "shop", "db", "server").Metadata.UID,
		awaitRunning(t, "kube-system", "proxy", "proxy").Metadata.Annotations["kubernetes.io/config.mirror"],
	}
	ids := strings.ReplaceAll(strings.Join(pods, "|"), "-", "_")
	e := harness.StartExporter(t, sidebyside.Flags...)
	comparison := sidebyside.Start(t, sidebyside.Peer{
		Address: "127.0.0.1:10255", Path: "/metrics/cadvisor", Kubelet: true,
		IDs: "/|/kubepods.slice(/kubepods-(burstable|besteffort).slice)?|.*-pod(" + ids + ").*",
	}, e.Address)

	comparison.ExpectSameSeries(t, 59)
	const byContainer, byPod = "sum by (namespace, pod, container) ", "sum by (namespace, pod) "
	comparison.ExpectSameAnswers(t, []sidebyside.Query{
		{Text: byContainer + `(container_memory_rss{$job,image!=""})`},
		{Text: `count by (name, image) (container_memory_working_set_bytes{$job,container!="",container!="POD"})`},
		{Text: `count by (id, namespace, pod) (container_memory_working_set_bytes{$job,container="",pod!=""})`},
		{Text: byPod + `(container_cpu_usage_seconds_total{$job,container="",image="",pod!=""})`},
		{Text: byPod + `(container_network_receive_bytes_total{$job,namespace="shop"})`},
		{Text: `sum(rate(container_cpu_usage_seconds_total{$job,id="/"}[1m])) / sum(machine_cpu_cores{$job})`, Within: 0.15},
		{Text: `sum(container_memory_working_set_bytes{$job,id="/"}) / sum(machine_memory_bytes{$job})`, Within: 0.05},
		{Text: byContainer + `(container_memory_working_set_bytes{$job,container!=""}) / ` + byContainer + `(container_spec_memory_limit_bytes{$job} > 0)`, Within: 0.05},
		{Text: byContainer + `(container_cpu_cfs_throttled_periods_total{$job,container!=""}) / ` + byContainer + `(container_cpu_cfs_periods_total{$job})`},
		{Text: `count by (pod, container) (time() - container_last_seen{$job,container!=""} < 60)`},
		{Text: `absent(container_last_seen{$job,container="db"}) unless on () absent(container_last_seen{$job,container="server"})`},
	}...)
}

//guest:full
func TestLinksNameAPodWithALongName(t *testing.T) {
	const server = "a-server-with-a-long-name"
	name := strings.Repeat("long-", 34) + "pod"
	startCluster(t)
	api.create(t, `{apiVersion: v1, kind: Pod, metadata: {name: `+name+`, namespace: shop}, `+
		`spec: {hostNetwork: true, containers: [{name: `+server+`, image: "busybox:1", command: [sleep, "86400"]}]}}`)
	id := awaitRunning(t, "shop", name, server).id(server)
	links, err := filepath.Glob("/var/log/containers/*_shop_" + server + "-*")
	if err != nil || len(links) != 1 || strings.Contains(links[0], id) {
		t.Fatalf("want one link that is cut, got %q, %v", links, err)
	}
	withLinks.await(t, func(s harness.Samples) error {
		return errors.Join(s.Equal(1, "workload_info", app{"shop", name, server}.labels("containerID", id)...),
			s.Equal(1, "workload_info", app{"shop", name, "POD"}.labels()...))
	})
}
