//go:build guest

// Package cluster runs the exporter, installed by Helm, in a real Kubernetes cluster of one node.
//
// cluster_test.go starts the cluster, api_test.go talks to it and keeps its word on every pod, and exporters_test.go has
// the three exporters that watch the node. The other files are tests, of the workloads in workloads/.
package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"embed"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

const (
	nodeName    = "node"
	nodeAddress = "10.88.0.1"
	apiURL      = "https://" + nodeAddress + ":6443"
	busybox     = "docker.io/library/busybox:1"

	configDir   = "/etc/kubernetes"
	certificate = configDir + "/cluster.crt"
	privateKey  = configDir + "/cluster.key"
	kubeconfig  = "--kubeconfig=" + configDir + "/node/admin.conf"

	// clusterWaitLimit is for what the cluster does, and exporterWaitLimit for what an exporter makes of that.
	clusterWaitLimit  = 10 * time.Minute
	exporterWaitLimit = 3 * time.Minute
	ctrTimeout        = "--connect-timeout=10m"
)

//go:embed node static workloads
var files embed.FS

var cluster struct {
	start   sync.Once
	started bool
}

// TestMain shows what the node has logged if a test fails.
func TestMain(m *testing.M) {
	if m.Run() != 0 {
		logs, _ := harness.Output("sh", "-c", `{
			journalctl -o cat -u containerd | grep level=error | tail -n 10
			for unit in kube-apiserver kube-controller-manager kube-scheduler kubelet; do
				journalctl -o cat -u $unit | grep -E '^(E|F|Error)' | grep -v Housekeeping | tail -n 10
			done
			journalctl -o cat -n 40 -u links-exporter -u socket-exporter
			tail -n 40 /var/log/containers/workload-exporter*
		} | cut -c -500`)
		fmt.Println(logs)
	}
}

// progress says how far the suite has come, also while a test's own log is held back.
func progress(what string) {
	fmt.Printf("%4.0f s: %s\n", time.Since(suiteBegan).Seconds(), what)
	syscall.Sync() // What is in /job/out then outlasts a machine that runs out of time.
}

var suiteBegan = time.Now()

// startCluster starts the cluster, the exporters and then the workloads, unless that is done. They outlive the test.
func startCluster(t *testing.T) {
	t.Helper()
	cluster.start.Do(func() {
		harness.Must(t, os.CopyFS(configDir, files))
		writeCredentials(t)
		// The guest has no network card, so the pods' bridge holds the node's address.
		inguest.Sh(t, `cd `+configDir+`/node
			install -D containerd.toml /etc/containerd/config.toml
			install -D pods.conflist /etc/cni/net.d/10-pods.conflist
			ip link add cni0 address 02:00:00:00:00:01 up type bridge
			ip address add `+nodeAddress+`/24 dev cni0
			mkdir -p /var/log/containers
			systemctl set-environment GOGC=400 GODEBUG=cpu.all=off # Garbage collection and vector instructions are slow to emulate.`)
		startAPIServer(t)
		importImages(t)
		await(t, clusterWaitLimit, func() error { return api.call("GET", "/readyz", "", nil) })
		progress("the API server is ready")
		startNode(t)
		go ledger.follow()
		for _, namespace := range []string{"shop", "faults", exporterNamespace} {
			api.create(t, "{apiVersion: v1, kind: Namespace, metadata: {name: "+namespace+"}}")
		}
		startExporters(t)
		startWorkloads(t)
		cluster.started = true
	})
	if !cluster.started {
		t.Fatal("the cluster did not start; an earlier test says why")
	}
}

func startUnit(t *testing.T, name string, command ...string) {
	t.Helper()
	harness.Run(t, "systemd-run", append([]string{"--quiet", "--unit=" + name}, command...)...)
}

// startComponent has it started again if it gives up on another that is slow.
func startComponent(t *testing.T, program string, args ...string) {
	t.Helper()
	startUnit(t, program, append([]string{"--property=Restart=always", "/job/bin/" + program}, args...)...)
}

func startAPIServer(t *testing.T) {
	t.Helper()
	const etcd = "http://127.0.0.1:2379"
	startComponent(t, "etcd", "--data-dir=/run/etcd", "--log-level=warn", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd)
	startComponent(t, "kube-apiserver", "--etcd-servers="+etcd, "--bind-address="+nodeAddress, "--advertise-address="+nodeAddress,
		"--tls-cert-file="+certificate, "--tls-private-key-file="+privateKey, "--token-auth-file="+configDir+"/tokens.csv",
		"--authorization-mode=RBAC", "--service-account-issuer="+apiURL, "--service-account-key-file="+certificate,
		"--service-account-signing-key-file="+privateKey, "--service-cluster-ip-range=10.96.0.0/24", "--enable-priority-and-fairness=false")
}

func startNode(t *testing.T) {
	t.Helper()
	startComponent(t, "kubelet", kubeconfig, "--config="+configDir+"/node/kubelet.yaml", "--hostname-override="+nodeName, "--node-ip="+nodeAddress)
	startComponent(t, "kube-controller-manager", kubeconfig, "--leader-elect=false", "--secure-port=0", "--root-ca-file="+certificate,
		"--node-monitor-grace-period=30m",
		"--controllers=deployment,replicaset,statefulset,daemonset,job,nodelifecycle,serviceaccount,root-ca-cert-publisher")
	startComponent(t, "kube-scheduler", kubeconfig, "--leader-elect=false", "--secure-port=0")
}

func importImages(t *testing.T) {
	t.Helper()
	harness.Eventually(t, func() error {
		_, err := harness.Output("systemctl", "start", "containerd")
		return err
	})
	inguest.ImportPodImage(t, busybox, inguest.BusyboxTar(t), inguest.ImageConfig{Env: []string{"PATH=/bin"}})
	inguest.ImportPodImage(t, "docker.io/library/pause:1", inguest.BusyboxTar(t),
		inguest.ImageConfig{User: "65535:65535", Entrypoint: []string{"/bin/sleep", "2147483647"}})
	layer := t.TempDir() + "/exporter.tar"
	harness.Run(t, "tar", "-cf", layer, "-C", "/job/bin", "workload_exporter")
	// This is the Dockerfile's last stage.
	inguest.ImportPodImage(t, "docker.io/library/workload_exporter:latest", layer,
		inguest.ImageConfig{User: "65534:65534", Entrypoint: []string{"/workload_exporter"}})
}

// writeCredentials makes the administrator's token, and one key pair that serves the API and the kubelet, and signs tokens.
func writeCredentials(t *testing.T) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "cluster"}, IPAddresses: []net.IP{net.ParseIP(nodeAddress)}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(1, 0, 0),
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	harness.Must(t, err)
	encodedKey, err := x509.MarshalECPrivateKey(key)
	harness.Must(t, err)
	authority, token := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), rand.Text()
	inguest.WriteFile(t, certificate, string(authority))
	inguest.WriteFile(t, privateKey, string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encodedKey})))
	inguest.WriteFile(t, configDir+"/token", token)
	inguest.WriteFile(t, configDir+"/tokens.csv", token+",admin,admin,system:masters\n")
	api = newAPIClient(authority, token)
}

func await(t *testing.T, limit time.Duration, check func() error) {
	t.Helper()
	harness.Slowly(t, limit, check)
}
