//go:build guest

package kubelet

import (
	"errors"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func TestTrafficIsThePodsOnce(t *testing.T) {
	t.Parallel()
	const sent, fileBytes = "workload_network_transmit_bytes_total", 1 << 20
	server, sidecar := awaitContainer(t, "shop", "web", "server"), awaitContainer(t, "shop", "web", "sidecar")
	busy, idle := server.pod.sandbox(t), awaitContainer(t, "staging", "web", "server").pod.sandbox(t)
	proxy := awaitContainer(t, "kube-system", "proxy", "proxy")
	onHost := proxy.pod.sandbox(t)
	harness.Eventually(t, func() error {
		_, err := harness.Endpoint{Address: server.pod.Status.PodIP + ":8080"}.Fetch("/file")
		return err
	})

	awaitAll(t, func(_ exporter, s harness.Samples) error {
		return errors.Join(
			busy.hasNames(s, "network", "own"),
			server.hasNames(s, "network", busy.id),
			sidecar.hasNames(s, "network", busy.id),
			s.Between(fileBytes, 1.2*fileBytes, sent, busy.labels("nic", "eth0")...),
			s.Absent(sent, server.labels()...),
			s.Absent(sent, sidecar.labels()...),

			idle.hasNames(s, "network", "own"),
			s.Between(0, fileBytes/10, sent, idle.labels("nic", "eth0")...),

			onHost.hasNames(s, "network", "host"),
			proxy.hasNames(s, "network", "host"),
			s.Absent(sent, "appname", proxy.pod.Metadata.Name))
	})
}
