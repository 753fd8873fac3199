//go:build guest

package kubelet

import (
	"os"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// An exporter is one of the ways to run the exporter on a Kubernetes node.
type exporter struct {
	// name is its pod's, or its unit's.
	name string
	// manifest has its DaemonSet. It is empty for the one that is not in a pod.
	manifest  string
	hasSocket bool
}

var (
	// The two pods are as shipped, so their step is 15 s, and a new app's counters stay at 0 for 65 s.
	inPod           = exporter{name: "workload-exporter", manifest: "/job/daemonset.yaml"}
	inPodWithSocket = exporter{name: "workload-exporter-containerd", manifest: "/job/daemonset-containerd.yaml", hasSocket: true}
	asRoot          = exporter{name: "root-exporter", hasSocket: true}

	exporters = []exporter{inPod, inPodWithSocket, asRoot}
)

const exporterNamespace = "workload-exporter"

func startExporters(t *testing.T) {
	t.Helper()
	layer := t.TempDir() + "/exporter.tar"
	harness.Run(t, "tar", "-cf", layer, "-C", "/job/bin", "workload_exporter")
	// This is the Dockerfile's last stage.
	inguest.ImportPodImage(t, "docker.io/library/workload_exporter:latest", layer,
		inguest.ImageConfig{User: "65534:65534", Entrypoint: []string{"/workload_exporter"}})
	for _, e := range []exporter{inPod, inPodWithSocket} {
		writePod(t, exporterNamespace, e.name, podSpecOf(t, e.manifest))
	}
	harness.Run(t, "systemd-run", "--quiet", "--unit="+asRoot.name, "--setenv=GOGC=", harness.Binary(t),
		"--web.listen-address=127.0.0.1:9753", "--metrics.step=3s", "--collector.lifecycle.hold=3s")
}

// podSpecOf returns the spec of the pods that the file's DaemonSet makes, as runPod takes it.
func podSpecOf(t *testing.T, manifest string) string {
	t.Helper()
	file, err := os.Open(manifest)
	harness.Must(t, err)
	defer file.Close()
	var object struct {
		Kind string
		Spec struct{ Template struct{ Spec yaml.Node } }
	}
	for documents := yaml.NewDecoder(file); object.Kind != "DaemonSet"; {
		harness.Must(t, documents.Decode(&object))
	}
	spec, err := yaml.Marshal(&object.Spec.Template.Spec)
	harness.Must(t, err)
	return strings.ReplaceAll("\n"+string(spec), "\n", "\n  ")
}

func (e exporter) container(t *testing.T) container {
	t.Helper()
	return awaitContainer(t, exporterNamespace, e.name, "workload-exporter")
}

func (e exporter) endpoint(t *testing.T) harness.Endpoint {
	t.Helper()
	startNode(t)
	if e == asRoot {
		return harness.Endpoint{Address: "127.0.0.1:9753"}
	}
	return harness.Endpoint{Address: e.container(t).pod.Status.PodIP + ":9753"}
}

// await scrapes until check returns nil.
func (e exporter) await(t *testing.T, check func(harness.Samples) error) {
	t.Helper()
	t.Logf("Waiting for %s, at %s", e.name, time.Now().Format(time.TimeOnly))
	e.endpoint(t).AwaitScrape(t, podPatience, check)
}

// awaitAll waits for each of the exporters in turn.
func awaitAll(t *testing.T, check func(exporter, harness.Samples) error) {
	t.Helper()
	for _, e := range exporters {
		e.await(t, func(s harness.Samples) error { return check(e, s) })
	}
}

// image is the label that the exporter must give a busybox. The log links do not have it.
func (e exporter) image() string {
	if e.hasSocket {
		return busybox
	}
	return ""
}
