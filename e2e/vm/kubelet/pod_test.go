//go:build guest

package kubelet

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// A pod is what the kubelet says of one.
type pod struct {
	Metadata struct{ Name, Namespace, UID string }
	Spec     struct{ HostNetwork bool }
	Status   struct {
		PodIP                                    string
		InitContainerStatuses, ContainerStatuses []containerStatus
	}
}

type containerStatus struct {
	Name, ContainerID string
	RestartCount      int
	State             struct{ Running *struct{} }
}

// A container is one run of a pod's container, or its sandbox.
type container struct {
	pod      pod
	name, id string
}

// labels select the container's series.
func (c container) labels(more ...string) []string {
	return append([]string{"containerID", c.id, "appname", c.pod.Metadata.Name, "entrypoint", c.name}, more...)
}

// hasNames returns an error unless the container is measured under its names, and its workload_info has those labels.
func (c container) hasNames(s harness.Samples, info ...string) error {
	if err := s.Equal(1, "workload_info", append(c.labels("orchestrator", "kubernetes", "namespace", c.pod.Metadata.Namespace), info...)...); err != nil {
		return fmt.Errorf("%w; there is %v", err, s.Select("workload_info", "containerID", c.id))
	}
	return s.Between(1, 1<<32, "mem_usage", c.labels()...)
}

// awaitContainer starts the node, and waits until the container runs. podName is as in the manifest.
func awaitContainer(t *testing.T, namespace, podName, name string) container {
	t.Helper()
	return awaitRestart(t, namespace, podName, name, 0)
}

// awaitRestart is awaitContainer for a container that has been restarted at least that often.
func awaitRestart(t *testing.T, namespace, podName, name string, restarts int) (found container) {
	t.Helper()
	startNode(t)
	harness.Slowly(t, podPatience, func() error {
		p, err := findPod(namespace, podName)
		if err != nil {
			return err
		}
		// With no API server, the kubelet gives a pod on the host's network no address.
		hasNetwork := p.Status.PodIP != "" || p.Spec.HostNetwork
		for _, status := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
			if status.Name == name && status.State.Running != nil && status.RestartCount >= restarts && hasNetwork {
				found = container{pod: p, name: name, id: strings.TrimPrefix(status.ContainerID, "containerd://")}
				return nil
			}
		}
		return fmt.Errorf("%s does not run in %+v", name, p)
	})
	return found
}

func findPod(namespace, name string) (pod, error) {
	body, err := kubeletAPI.Fetch("/pods")
	if err != nil {
		return pod{}, err
	}
	var list struct{ Items []pod }
	if err := json.Unmarshal(body, &list); err != nil {
		return pod{}, err
	}
	for _, p := range list.Items {
		if p.Metadata.Namespace == namespace && p.Metadata.Name == name+"-"+nodeName {
			return p, nil
		}
	}
	return pod{}, fmt.Errorf("the kubelet has no pod %s/%s", namespace, name)
}

// sandbox asks containerd, since the kubelet does not tell.
func (p pod) sandbox(t *testing.T) container {
	t.Helper()
	id := harness.Run(t, "ctr", "--namespace=k8s.io", "containers", "list", "--quiet",
		`labels."io.cri-containerd.kind"==sandbox,labels."io.kubernetes.pod.uid"==`+p.Metadata.UID)
	if len(id) != 64 {
		t.Fatalf("the sandboxes of %s are %q, want one", p.Metadata.Name, id)
	}
	return container{pod: p, name: "POD", id: id}
}

// command returns the command line that runs another in the container, as its user.
func (c container) command(args ...string) []string {
	return append([]string{"ctr", "--namespace=k8s.io", "task", "exec", "--exec-id=test", c.id}, args...)
}

// runPod gives the kubelet a pod until the test ends. spec is its YAML, on one line or indented by spaces.
func runPod(t *testing.T, namespace, name, spec string) {
	t.Helper()
	startNode(t)
	t.Cleanup(func() { _ = os.Remove(manifestPath(namespace, name)) })
	writePod(t, namespace, name, spec)
}

func manifestPath(namespace, name string) string {
	return manifests + "/" + namespace + "_" + name + ".yaml"
}

func writePod(t *testing.T, namespace, name, spec string) {
	t.Helper()
	// The kubelet must not see half a file, and it skips those whose names start with a dot.
	draft := manifests + "/." + namespace + "_" + name
	inguest.WriteFile(t, draft, fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {name: %s, namespace: %s}\nspec: %s\n", name, namespace, spec))
	harness.Must(t, os.Rename(draft, manifestPath(namespace, name)))
}

// A gate is the path of a FIFO. A container that mounts it waits in `read line <FIFO` until the test opens it.
type gate string

func newGate(t *testing.T) gate {
	t.Helper()
	path := filepath.Join(t.TempDir(), "gate")
	harness.Must(t, syscall.Mkfifo(path, 0o666))
	return gate(path)
}

// open lets one waiting container go on.
func (g gate) open(t *testing.T) {
	t.Helper()
	harness.Eventually(t, func() error {
		// This fails until there is a reader.
		fifo, err := os.OpenFile(string(g), os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		return fifo.Close()
	})
}
