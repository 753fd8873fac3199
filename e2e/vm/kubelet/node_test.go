//go:build guest

// Package kubelet runs the exporter beside a real kubelet, which has static pods and no API server.
//
// node_test.go starts the node, with the pods of pods/, which all tests share and none may change. pod_test.go finds
// a pod and adds one. exporters_test.go has the three exporters that watch the node. The other files are tests.
package kubelet

import (
	"embed"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

const (
	// nodeName is also what the kubelet adds to a static pod's name, after a dash.
	nodeName  = "node"
	busybox   = "docker.io/library/busybox:1"
	manifests = "/etc/kubernetes/manifests"
	// podPatience is for what takes the kubelet several rounds, or an exporter several of its default steps.
	podPatience = 8 * time.Minute
)

// kubeletAPI serves /pods and /metrics/cadvisor.
var kubeletAPI = harness.Endpoint{Address: "127.0.0.1:10255"}

//go:embed node pods
var files embed.FS

var node struct {
	start   sync.Once
	started bool
}

// TestMain shows what the node has logged if a test fails.
func TestMain(m *testing.M) {
	status := m.Run()
	if status != 0 {
		logs, _ := harness.Output("sh", "-c", `{
			journalctl -o cat -u containerd | grep level=error | tail -n 10
			journalctl -o cat -u kubelet | grep ^E | grep -v Housekeeping | tail -n 10
			journalctl -o cat -n 10 -u root-exporter
			tail -n 5 /var/log/containers/workload-exporter*
		} | cut -c -500`)
		fmt.Println(logs)
	}
}

// startNode starts containerd, the kubelet and the exporters, unless that is done. They outlive the test.
func startNode(t *testing.T) {
	t.Helper()
	node.start.Do(func() {
		harness.Must(t, os.CopyFS("/etc/kubernetes", files))
		// The guest has no network card, so the pods' bridge holds the node's address.
		inguest.Sh(t, `cd /etc/kubernetes && mv pods `+manifests+`
			install -D node/containerd.toml /etc/containerd/config.toml
			install -D node/pods.conflist /etc/cni/net.d/10-pods.conflist
			ip link add cni0 address 02:00:00:00:00:01 up type bridge
			ip address add 10.88.0.1/24 dev cni0
			systemctl set-environment GOGC=800 # Collecting garbage is much of an emulated Go program's time.
			systemctl start containerd`)
		inguest.ImportPodImage(t, busybox, inguest.BusyboxTar(t), inguest.ImageConfig{Env: []string{"PATH=/bin"}})
		inguest.ImportPodImage(t, "docker.io/library/pause:1", inguest.BusyboxTar(t),
			inguest.ImageConfig{User: "65535:65535", Entrypoint: []string{"/bin/sleep", "2147483647"}})
		startExporters(t)
		harness.Run(t, "systemd-run", "--quiet", "--unit=kubelet", "/job/bin/kubelet", "--config=/etc/kubernetes/node/kubelet.yaml",
			"--hostname-override="+nodeName, "--node-ip=10.88.0.1")
		node.started = true
	})
	if !node.started {
		t.Fatal("the node did not start; an earlier test says why")
	}
}
