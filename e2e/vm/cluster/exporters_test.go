//go:build guest

package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

const (
	exporterNamespace = "workload-exporter"
	// release is also the name of the DaemonSet and of its container.
	release = "workload-exporter"
)

// An exporter is scraped once for all the tests that wait for it.
type exporter struct {
	name string
	harness.Endpoint
	// collectors are those that the tests look at. A whole scrape is slow to parse in the emulator.
	collectors []string

	mu        sync.Mutex
	scrapedAt time.Time
	samples   harness.Samples
	err       error
}

var (
	// The chart's has the API and no socket.
	chart = &exporter{name: "chart", collectors: []string{"info", "cpu", "memory", "network", "groups", "lifecycle", "state", "exporter"}}
	// These two run beside the cluster, and know only the kubelet's links, or only those and containerd's socket.
	withLinks  = &exporter{name: "links-exporter", Endpoint: harness.Endpoint{Address: "127.0.0.1:9754"}}
	withSocket = &exporter{name: "socket-exporter", Endpoint: harness.Endpoint{Address: "127.0.0.1:9755"}}
)

func helm(t *testing.T, command string, args ...string) {
	t.Helper()
	harness.Run(t, "env", append([]string{"GOGC=400", "GODEBUG=cpu.all=off", "helm", command, release, "/job/chart", kubeconfig,
		"--namespace=" + exporterNamespace, "--values=" + configDir + "/node/values.yaml", "--disable-openapi-validation"}, args...)...)
	progress("helm " + command + " is done")
}

func startExporters(t *testing.T) {
	t.Helper()
	helm(t, "install")
	for e, socket := range map[*exporter]string{withLinks: "", withSocket: "/run/containerd/containerd.sock"} {
		e.collectors = []string{"info", "lifecycle", "state", "exporter"}
		startUnit(t, e.name, harness.Binary(t), "--web.listen-address="+e.Address, "--containerd.socket="+socket,
			"--workload.sources=kubernetes", "--no-collector.eru", "--no-collector.rest", "--no-collector.network", "--metrics.step=10s", "--collector.lifecycle.hold=5s",
			"--debug.record-facts=/job/out/"+e.name+".facts")
	}
	chart.follow(t, awaitRunning(t, exporterNamespace, release, release))
	for e, source := range map[*exporter]string{chart: "kubernetes-api", withLinks: "kubernetes", withSocket: "containerd"} {
		e.await(t, func(s harness.Samples) error { return s.Equal(1, "workload_exporter_source_up", "source", source) })
	}
	progress("the exporters are up")
}

// follow turns to the exporter in a pod, once that serves.
func (e *exporter) follow(t *testing.T, p pod) {
	t.Helper()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.Address, e.scrapedAt = p.Status.PodIP+":9753", time.Time{}
	await(t, clusterWaitLimit, func() error {
		_, err := e.Fetch("/-/ready")
		return err
	})
}

func (e *exporter) scrape() (harness.Samples, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Since(e.scrapedAt) > 9*time.Second {
		e.samples, e.err = e.TryScrape(e.collectors...)
		e.scrapedAt = time.Now()
	}
	return e.samples, e.err
}

// await scrapes until check returns nil.
func (e *exporter) await(t *testing.T, check func(harness.Samples) error) (passed harness.Samples) {
	t.Helper()
	await(t, exporterWaitLimit, func() (err error) {
		passed, err = e.scrape()
		if err == nil {
			err = check(passed)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
		return nil
	})
	return passed
}

// keepOutput leaves what the exporter serves in /job/out.
func (e *exporter) keepOutput() {
	for _, route := range []string{"metrics", "runs", "incidents"} {
		body, _ := e.Fetch("/" + route) // What is missing is for the tests to find.
		_ = os.WriteFile("/job/out/"+e.name+"."+route, body, 0o644)
	}
}

// A record is an entry of /runs or /incidents.
type record struct {
	ID, Appname, Entrypoint, Namespace, Cause string
	Evidence                                  []string
}

func (e *exporter) records(t *testing.T, route string) []record {
	t.Helper()
	var reply struct{ Runs, Incidents []record }
	harness.Must(t, json.Unmarshal(e.Get(t, route), &reply))
	return append(reply.Runs, reply.Incidents...)
}

// An app is one container of an owner's pods.
type app struct{ namespace, appname, entrypoint string }

func (a app) labels(more ...string) []string {
	return append([]string{"namespace", a.namespace, "appname", a.appname, "entrypoint", a.entrypoint}, more...)
}

type causes map[string]float64

// hasExits returns an error unless the app has had exactly these.
func (a app) hasExits(s harness.Samples, want causes) error {
	got := causes{}
	for _, sample := range s.Select("workload_exits_by_cause_total", a.labels()...) {
		got[sample.Labels["cause"]] = sample.Value
	}
	if !maps.Equal(got, want) {
		return fmt.Errorf("the exits of %v are %v, want %v", a, got, want)
	}
	return nil
}

func (a app) hasState(s harness.Samples, state string) error {
	found, err := s.Find("workload_state", a.labels()...)
	if err == nil && found.Labels["state"] != state {
		return fmt.Errorf("the state is %v, want %s", found, state)
	}
	return err
}

// countsOnlyContainers returns an error if a sandbox, or anything without a container's name, has had a start, exit or kill.
func countsOnlyContainers(s harness.Samples) (err error) {
	for _, name := range []string{"workload_starts_total", "workload_exits_total", "workload_oom_kills_total"} {
		for _, sample := range s.Select(name, "orchestrator", "kubernetes") {
			if sample.Value > 0 && strings.TrimPrefix(sample.Labels["entrypoint"], "POD") == "" {
				err = errors.Join(err, fmt.Errorf("there is %v", sample))
			}
		}
	}
	return err
}
