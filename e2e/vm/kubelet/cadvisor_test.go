//go:build guest

package kubelet

import (
	"errors"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/sidebyside"
)

func TestDashboardsGetTheSameAnswersAsFromTheKubelet(t *testing.T) {
	t.Parallel()
	var pods []string
	for _, c := range [][3]string{{"shop", "web", "server"}, {"shop", "web", "sidecar"}, {"staging", "web", "server"}, {"kube-system", "proxy", "proxy"}} {
		pods = append(pods, awaitContainer(t, c[0], c[1], c[2]).pod.Metadata.UID)
	}
	e := harness.StartExporter(t, sidebyside.Flags...)
	comparison := sidebyside.Start(t, sidebyside.Peer{
		Address: kubeletAPI.Address, Path: "/metrics/cadvisor", Kubelet: true,
		IDs: "/|/kubepods.slice(/kubepods-(burstable|besteffort).slice)?|.*-pod(" + strings.Join(pods, "|") + ").*",
	}, e.Address)

	comparison.ExpectSameSeries(t, 59)
	const byContainer, byPod = "sum by (namespace, pod, container) ", "sum by (namespace, pod) "
	comparison.ExpectSameAnswers(t, []sidebyside.Query{
		{Text: byContainer + `(container_memory_rss{$job,image!=""})`},
		{Text: `count by (name, image) (container_memory_working_set_bytes{$job,container!="",container!="POD"})`},
		{Text: `count by (id, namespace, pod) (container_memory_working_set_bytes{$job,container="",pod!=""})`},
		{Text: byPod + `(container_cpu_usage_seconds_total{$job,container="",image="",pod!=""})`},
		{Text: byPod + `(container_network_receive_bytes_total{$job,namespace=~"shop|staging"})`},
		{Text: `sum(rate(container_cpu_usage_seconds_total{$job,id="/"}[1m])) / sum(machine_cpu_cores{$job})`, Within: 0.15},
		{Text: `sum(container_memory_working_set_bytes{$job,id="/"}) / sum(machine_memory_bytes{$job})`, Within: 0.05},
		{Text: byContainer + `(container_memory_working_set_bytes{$job,container!=""}) / ` + byContainer + `(container_spec_memory_limit_bytes{$job} > 0)`, Within: 0.05},
		{Text: byContainer + `(container_cpu_cfs_throttled_periods_total{$job,container!=""}) / ` + byContainer + `(container_cpu_cfs_periods_total{$job})`},
		{Text: `count by (pod, container) (time() - container_last_seen{$job,container!=""} < 60)`},
		{Text: `absent(container_last_seen{$job,container="db"}) unless on () absent(container_last_seen{$job,container="sidecar"})`},
	}...)
}

// The shipped DaemonSet has no socket, and so knows no image.
//
//guest:full
func TestTheKubeletsSelectorsWorkWithoutASocket(t *testing.T) {
	t.Parallel()
	server := awaitContainer(t, "shop", "web", "server")
	sandbox := server.pod.sandbox(t)
	e := harness.StartExporter(t, "--collector.cadvisor", "--collector.cadvisor.parents", "--containerd.socket=", "--metrics.step=5s")
	e.AwaitScrape(t, podPatience, func(s harness.Samples) error {
		ofPod := s.Select("container_memory_working_set_bytes", "namespace", "shop", "pod", server.pod.Metadata.Name)
		has := func(labels ...string) error { return ofPod.Between(1, 1<<30, "", labels...) }
		return errors.Join(
			has("container", "server", "image", "unknown", "name", server.id),
			has("container", "sidecar", "image", "unknown"),
			has("container", "", "image", "unknown", "name", sandbox.id),
			has("container", "", "image", "", "name", ""),
			harness.Near("the pod's series", float64(len(ofPod)), 4, 0))
	})
}
