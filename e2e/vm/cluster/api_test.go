//go:build guest

package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// An apiClient takes the place of kubectl, which needs many seconds to start in the emulator.
type apiClient struct {
	http  http.Client
	token string
}

var api *apiClient

var errExists = errors.New("it exists")

func newAPIClient(authority []byte, token string) *apiClient {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	return &apiClient{http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}, token}
}

func (c *apiClient) open(method, path, body string) (io.ReadCloser, error) {
	request, err := http.NewRequest(method, apiURL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", map[string]string{"POST": "application/yaml", "PATCH": "application/strategic-merge-patch+json"}[method])
	reply, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode < http.StatusMultipleChoices {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	if method == "POST" && reply.StatusCode == http.StatusConflict {
		return nil, errExists
	}
	text, _ := io.ReadAll(reply.Body)
	return nil, fmt.Errorf("%s %s: %s: %s", method, path, reply.Status, text)
}

// call decodes the reply into result, unless that is nil.
func (c *apiClient) call(method, path, body string, result any) error {
	reply, err := c.open(method, path, body)
	if err != nil {
		return err
	}
	defer reply.Close()
	if result == nil {
		return nil
	}
	return json.NewDecoder(reply).Decode(result)
}

// change goes on trying, since a starved server times out, and a new namespace has no service account yet.
func (c *apiClient) change(t *testing.T, method, path, body string) {
	t.Helper()
	await(t, clusterWaitLimit, func() error {
		if err := c.call(method, path, body, nil); !errors.Is(err, errExists) {
			return err
		}
		return nil
	})
}

// create takes YAML documents.
func (c *apiClient) create(t *testing.T, manifests string) {
	t.Helper()
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		var object struct {
			APIVersion string `yaml:"apiVersion"`
			Kind       string
			Metadata   struct{ Namespace string }
		}
		harness.Must(t, yaml.Unmarshal([]byte(document), &object))
		path := "/apis/" + object.APIVersion
		if object.APIVersion == "v1" {
			path = "/api/v1"
		}
		if object.Metadata.Namespace != "" {
			path += "/namespaces/" + object.Metadata.Namespace
		}
		c.change(t, "POST", path+"/"+strings.ToLower(object.Kind)+"s", "---\n"+document)
	}
}

func startWorkloads(t *testing.T) {
	t.Helper()
	for _, name := range []string{"faults", "shop"} {
		api.create(t, inguest.ReadFile(t, configDir+"/workloads/"+name+".yaml"))
	}
	var cronJob struct {
		Metadata struct{ UID string }
		Spec     struct {
			JobTemplate struct{ Spec json.RawMessage }
		}
	}
	await(t, clusterWaitLimit, func() error { return api.call("GET", "/apis/batch/v1/namespaces/faults/cronjobs/backup", "", &cronJob) })
	api.create(t, fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, spec: %s, metadata: {name: backup-29000000, namespace: faults, `+
		`ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: backup, uid: %s, controller: true}]}}`, cronJob.Spec.JobTemplate.Spec, cronJob.Metadata.UID))
	progress("the workloads are applied")
}

// A pod is what the API last said of one.
type pod struct {
	Metadata struct {
		Name, Namespace, UID, DeletionTimestamp string
		Annotations                             map[string]string
	}
	Status struct {
		Phase, PodIP                             string
		InitContainerStatuses, ContainerStatuses []containerStatus
	}
	// Deleted says that the API no longer has it.
	Deleted bool
}

type containerStatus struct {
	Name, ContainerID string
	RestartCount      int
	State             struct {
		Running    *struct{}
		Terminated *struct{ ExitCode int }
	}
}

func (p pod) status(name string) (found containerStatus) {
	for _, status := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		if status.Name == name {
			found = status
		}
	}
	return found
}

func (p pod) id(container string) string {
	return strings.TrimPrefix(p.status(container).ContainerID, "containerd://")
}

func (p pod) runs(container string) bool {
	return p.Metadata.DeletionTimestamp == "" && p.status(container).State.Running != nil && p.Status.PodIP != ""
}

// sandbox asks containerd, since the API does not tell.
func (p pod) sandbox(t *testing.T) string {
	t.Helper()
	id := harness.Run(t, "ctr", ctrTimeout, "--namespace=k8s.io", "containers", "list", "--quiet",
		`labels."io.cri-containerd.kind"==sandbox,labels."io.kubernetes.pod.uid"==`+p.Metadata.UID)
	if len(id) != 64 {
		t.Fatalf("the sandboxes of %s are %q, want one", p.Metadata.Name, id)
	}
	return id
}

// A podLedger has every pod that there has been, oldest first. The tests compare the exporters with it.
type podLedger struct {
	mu   sync.Mutex
	pods []pod
}

var ledger podLedger

// follow also leaves what it hears in /job/out/pods.jsonl.
func (l *podLedger) follow() {
	record, _ := os.Create("/job/out/pods.jsonl") // Without it, writes fail and the tests go on.
	for ; ; time.Sleep(time.Second) {
		stream, err := api.open("GET", "/api/v1/pods?watch=true&timeoutSeconds=3600", "")
		if err != nil {
			continue
		}
		for changes := json.NewDecoder(io.TeeReader(stream, record)); ; {
			var change struct {
				Type   string
				Object pod
			}
			if changes.Decode(&change) != nil {
				break
			}
			change.Object.Deleted = change.Type == "DELETED"
			l.put(change.Object)
		}
		_ = stream.Close()
	}
}

func (l *podLedger) put(p pod) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.pods, func(known pod) bool { return known.Metadata.UID == p.Metadata.UID }); i >= 0 {
		l.pods[i] = p
	} else {
		l.pods = append(l.pods, p)
	}
}

// of returns the pods whose names begin with an owner's.
func (l *podLedger) of(namespace, owner string) []pod {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.pods), func(p pod) bool {
		return p.Metadata.Namespace != namespace || !strings.HasPrefix(p.Metadata.Name, owner)
	})
}

// awaitPod waits until one of an owner's pods fits.
func awaitPod(t *testing.T, namespace, owner string, fits func(pod) bool) (found pod) {
	t.Helper()
	harness.Within(t, clusterWaitLimit, func() error {
		pods := ledger.of(namespace, owner)
		i := slices.IndexFunc(pods, fits)
		if i < 0 {
			text, _ := json.Marshal(pods)
			return fmt.Errorf("no pod of %s/%s has come that far: %s", namespace, owner, text)
		}
		found = pods[i]
		return nil
	})
	return found
}

func awaitRunning(t *testing.T, namespace, owner, container string) pod {
	t.Helper()
	return awaitPod(t, namespace, owner, func(p pod) bool { return p.runs(container) })
}
